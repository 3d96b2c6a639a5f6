"""What each submenu holds now, in a few words for the first screen."""

from collections.abc import Iterator

from onednn_config.selection.model import Selection
from onednn_config.tui.editing.editor import Editor
from onednn_config.tui.editing.rows import ALL, CARRIED, ONE_OF, Row
from onednn_config.tui.editing.submenus import Submenu
from onednn_config.upstream.source import VENDORED

_NOUNS = {"options": "option", "implementations": "trim", "gpu_implementations": "GPU trim"}
_NOUNS |= {"picks": "asked CPU"}


def source_name(editor: Editor) -> str:
    return str(editor.source.path or VENDORED) if editor.source else "download"


def typed_value(editor: Editor, row: Row) -> str:
    """The value of the Source row or the Jobs row."""
    return str(editor.jobs or "automatic") if row.kind == "jobs" else source_name(editor)


def _on(editor: Editor, kind: str) -> list[Row]:
    rows = (row for row in editor.rows if row.kind == kind and row.name != ALL)
    return [row for row in rows if editor.mark(row).is_on]


def _primitives(editor: Editor) -> list[str]:
    members, selection = editor.resolution.primitives, editor.selection
    if editor.resolution.all_primitives:
        return [f"all {len(members)}"]
    if selection.primitives is None and selection.without:
        return [f"all but {selection.without[0]}", *selection.without[1:]]
    names = [row.name for row in _on(editor, "primitives")]
    return sorted(names, key=lambda name: members[name].state != "chosen")


def _cpu(editor: Editor) -> list[str]:
    resolution = editor.resolution
    if not resolution.has_cpu:
        return ["off"]
    steps = [f"up to {row.title}" for row in _on(editor, "cpu_isa")]
    steps += [f"from {row.title}" for row in _on(editor, "min_cpu_isa") if resolution.cpu_floor]
    acl = ["acl"] if editor.selection.compute_library == "acl" else []
    return [*(steps or ["every ISA"]), editor.selection.threading, *acl]


def _apis(editor: Editor) -> Iterator[str]:
    resolution = editor.resolution
    if resolution.graph:
        yield "Graph"
    if resolution.has_cpu:
        speed = "fast" if resolution.blas else "working"
        yield "BLAS stubs" if resolution.blas_stubs else f"{speed} BLAS"
    yield from (row.name for row in _on(editor, "switch"))
    yield from (f"{name} stubs" for name in editor.selection.stubs)


def _departures(editor: Editor, submenu: Submenu) -> Iterator[str]:
    """What differs from the defaults, with a preset's own options and trims first."""
    selection, usual = editor.selection, Selection()
    for kind in CARRIED:
        if count := len(getattr(selection, kind)):
            yield f"{count} {_NOUNS[kind]}{'s' * (count > 1)}"
    for kind in dict.fromkeys(row.kind for row in editor.rows if row.submenu is submenu):
        if kind in ONE_OF and (value := getattr(selection, kind)) != getattr(usual, kind):
            yield f"{kind.replace('_', ' ')} {value}"


def value_of(editor: Editor, submenu: Submenu) -> list[str]:
    """Phrases to join with commas. The first tell the most, since a narrow screen cuts the rest."""
    resolution = editor.resolution
    match submenu.name:
        case "workload":
            return [resolution.workload]
        case "primitives":
            return _primitives(editor)
        case "gpu" if editor.selection.gpu_isa == (ALL,):
            return [f"all {len(resolution.gpu_isa)}"]
        case "gpu":
            return [row.title for row in _on(editor, "gpu_isa")] or ["none"]
        case "release":
            return [resolution.onednn]
        case "cpu":
            return _cpu(editor)
        case "dtypes":
            return list(resolution.dtypes or [ALL])
        case "apis":
            return list(_apis(editor)) or ["none"]
        case "packaging":
            is_renamed = resolution.soname != resolution.target.shared_name
            return [resolution.target.name, *[resolution.soname] * is_renamed]
        case "build":
            jobs = [f"{editor.jobs} job{'s' * (editor.jobs > 1)}"] if editor.jobs else []
            return [source_name(editor), *jobs]
    return list(_departures(editor, submenu)) or ["defaults"]
