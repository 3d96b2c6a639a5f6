"""Read one build file into a selection."""

import re
from collections.abc import Callable
from functools import partial

from onednn_config.selection import choices
from onednn_config.selection.importers.flags import (
    bitbake,
    cmake_code,
    configure_output,
    defines,
    names,
    option_sorter,
    options,
    python_code,
    shell,
    stock,
    tables,
)
from onednn_config.selection.importers.flags.found import Found
from onednn_config.selection.importers.flags.pieces import OtherFormatError
from onednn_config.selection.importers.imported import Imported, Request, listing
from onednn_config.selection.model import Resolution, Selection
from onednn_config.selection.presets import reader
from onednn_config.selection.resolver import resolve
from onednn_config.util.errors import InputError

_PRESET_LINE = re.compile(r"^[ \t]*+# onednn-config:([^\n]*+)", re.MULTILINE)
"""An export carries its preset in such comments, for what stock flags cannot say."""
_TYPESET_SPACE = re.compile(r"[\u00a0\u2000-\u200a\u202f\u3000]")


def _read_leniently(text: str, found: Found) -> None:
    shell.read(text, found)
    configure_output.read(text, found)


_READERS: tuple[Callable[[str, Found], None], ...] = (
    tables.read_json,
    python_code.read,
    partial(cmake_code.read, argument=shell.argument),
    tables.read_toml,
    _read_leniently,
)
"""The first that finds an option counts. All but the last read only text that is theirs whole."""


def _find(text: str) -> Found | None:
    if not (names.PREFIXED.search(text) or "BUILD_" in text or "-- Enabled " in text):
        return None
    text = _TYPESET_SPACE.sub(" ", text)
    notes: list[str] = []
    text = bitbake.with_features_chosen(text, notes)
    for read_form in _READERS:
        found = Found()
        found.notes += notes
        try:
            read_form(text, found)
        except (OtherFormatError, RecursionError):
            continue
        if found.has_options:
            return found
    return None


def read(text: str, request: Request) -> Imported | None:
    if not (found := _find(text)):
        return None
    notes = found.notes
    exported = _exported(text, notes)
    release = exported.selection.onednn if exported else None
    before: dict[str, str] = {}
    if exported:
        before = _as_substitutions(exported) if found.macros else exported.cmake
    history = options.history_of([*defines.settings(found.macros, notes), *found.settings])
    settled = options.settle(history, before, notes)
    if exported:
        said = {
            name: s.value for name, s in settled.items() if option_sorter.says_something(name, s)
        }
        if _same(said, before):
            selection = exported.selection
            return Imported(
                selection, dict.fromkeys(selection.primitives or (), "chosen in the export")
            )
        notes.append(
            "The flags were edited after the export, so they count, and the preset in the "
            "`# onednn-config:` comments does not."
        )
    given = option_sorter.taken(settled, request, notes)
    machine = option_sorter.platform(history, given, request, notes)
    known = {*history, *found.macros}
    if unread := [seen for name, seen in names.mentioned(text).items() if name not in known]:
        notes.append(
            "Mentioned but not taken, as in a comment, a test or a form that is not read: "
            f"{listing(unread)}."
        )
    release = release or defines.release(found.macros)
    return stock.selection_of(given, release, machine, request, notes)


def notes_beside_a_log(text: str) -> list[str]:
    """For a log that also shows how the library was built."""
    shown = [seen for name, seen in names.mentioned(text).items() if name != names.VERBOSE]
    if not shown:
        return []
    return [
        f"The verbose lines count, not the build options beside them: {listing(shown)}. "
        "To merge both, put the options in a file of their own."
    ]


def mentions_remark(text: str) -> str:
    """For the error on a file that sets nothing."""
    shown = listing(names.mentioned(text).values())
    return shown and f" set in a form that is read (it mentions {shown})"


def _exported(text: str, notes: list[str]) -> Resolution | None:
    """What the file's comments say it was exported from."""
    if not (lines := _PRESET_LINE.findall(text)):
        return None
    try:
        return resolve(choices.apply(Selection(), reader.parse("\n".join(lines))))
    except InputError as error:
        notes.append(f"The `# onednn-config:` comments are ignored: {error.cause}.")
        return None


def _as_substitutions(resolution: Resolution) -> dict[str, str]:
    also = (names.CPU_RUNTIME, names.GPU_RUNTIME, names.GRAPH)
    on = {name: bool(value) for name, value in resolution.defines.items()}
    return defines.as_options(on) | {name: resolution.cmake[name] for name in also}


def _same(these: dict[str, str], those: dict[str, str]) -> bool:
    these, those = ({names.GROUP_NORM: "OFF"} | each for each in (these, those))
    those = {names.canonical(n) if n.startswith("DNNL_") else n: v for n, v in those.items()}
    return these.keys() == those.keys() and all(
        options.meaning(value) == options.meaning(those[name])
        if name in names.SELECTING
        else value == those[name]
        for name, value in these.items()
    )
