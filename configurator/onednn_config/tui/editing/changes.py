"""What turning one row on or off does to a selection."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from onednn_config.machine import target
from onednn_config.selection import choices
from onednn_config.selection.model import Resolution, Selection
from onednn_config.selection.resolver import resolve
from onednn_config.tui.editing.marks import Mark, asked_dtypes, dtypes_kept_with, mark_of
from onednn_config.tui.editing.relevance import foreign_to
from onednn_config.tui.editing.rows import ALL, BLAS_VALUES, CARRIED, ONE_OF, TYPED, Row
from onednn_config.upstream import catalog, post_ops, releases
from onednn_config.upstream.releases import Release
from onednn_config.util.errors import InputError

LEAST_PRIMITIVES = ("reorder",)
"""What is left when 'every primitive' goes off: a selection cannot be empty."""


class Refused(InputError):
    """A change that would leave a selection that does not resolve."""


def can_be_chosen(row: Row, mark: Mark) -> bool:
    """Whether `row` is on only for another's sake, and could be on for its own."""
    if row.kind == "dtypes" and row.name in dtypes_kept_with():
        return False
    is_brought = mark.state in ("forced", "implied") and not mark.is_also_chosen
    return is_brought and row.kind in ("primitives", "graph", "dtypes")


def _forced(row: Row, mark: Mark) -> Refused:
    cause = mark.causes[0]
    by = "the GPU engine" if cause.by == "gpu" else cause.by
    others = f" (and by {', '.join(mark.by[1:])})" if mark.by[1:] else ""
    return Refused(f"{row.title} is forced by {by}{others}: {cause.reason}")


def turned(resolution: Resolution, row: Row, on: bool) -> Resolution:
    """The resolution with `row` on or off.

    Turning on what is forced or implied chooses it, and turning on what the release lacks moves
    to a release that has it.
    """
    mark = mark_of(row, resolution)
    if row.kind in TYPED:
        raise Refused(f"{row.title} is typed, and has no on or off")
    if mark.state == "missing" and on:
        return _in_its_release(resolution, row)
    if on and (why := foreign_to(resolution, row)):
        raise Refused(f"{row.title} is {why}: choose another target first, under Packaging")
    if mark.state == "forced" and not on:
        raise _forced(row, mark)
    if mark.is_on == on and not (on and can_be_chosen(row, mark)):
        return resolution
    if row.kind in ONE_OF and not on:
        raise Refused(f"{row.title} goes off when you choose another row of its section")
    return settled(_edited(resolution, row, on))


def off_with_causes(resolution: Resolution, row: Row, rows: Sequence[Row]) -> Resolution:
    """The resolution with `row` off, and with it every one of `rows` that forces it."""
    while (mark := mark_of(row, resolution)).state == "forced":
        keys = (f"{row.kind}:{mark.by[0]}", f"graph:{mark.by[0]}")
        if not (cause := next((other for other in rows if other.key in keys), None)):
            raise _forced(row, mark)
        resolution = off_with_causes(resolution, cause, rows)
    return turned(resolution, row, False)


def in_release(resolution: Resolution, release: Release) -> Selection:
    """The selection moved to `release`, less what that release lacks."""
    selection, usual = resolution.selection, Selection()
    lost = {(c.fact, c.name) for c in selection.named_choices if not release.has(c)}

    def kept(fact: str, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(name for name in names if (fact, name) not in lost)

    def or_usual(fact: str, field: str) -> str:
        name: str = getattr(selection, field)
        return getattr(usual, field) if (fact, name) in lost else name

    return replace(
        selection,
        onednn=release.version,
        source_facts=None if release is releases.named(release.version) else release,
        primitives=selection.primitives and kept("primitives", selection.primitives),
        gpu_isa=kept("gpu_isas", selection.gpu_isa),
        dtypes=selection.dtypes and (kept("dtypes", selection.dtypes) or ("f32",)),
        cpu_isa=or_usual("cpu_isas", "cpu_isa"),
        gemm=or_usual("gemm_isas", "gemm"),
        gpu_runtime=or_usual("gpu_runtimes", "gpu_runtime"),
        options=tuple(item for item in selection.options if ("options", item[0]) not in lost),
    )


def _in_its_release(resolution: Resolution, row: Row) -> Resolution:
    if not (version := releases.best_for([row.choice])):
        raise Refused(f"No pinned release has {row.title}: give its source, under Source and jobs")
    moved = in_release(resolution, releases.named(version))
    if row.kind == "gpu_isa":
        said: dict[str, object] = {"gpu_isa": [*moved.gpu_isa, row.name]}
    elif row.kind == "dtypes":
        said = {"dtypes": moved.dtypes and [*moved.dtypes, row.name]}
    else:
        said = {row.kind if row.kind in ONE_OF else "with": row.name}
    return settled(choices.apply(moved, said))


def _set(selection: Selection, field: str, value: Any) -> Selection:
    return replace(selection, **{field: value})


def _edited(resolution: Resolution, row: Row, on: bool) -> Selection:
    selection, name = resolution.selection, row.name
    if row.kind in CARRIED:
        kept = [item for item in getattr(selection, row.kind) if item[0] != name]
        return _set(selection, row.kind, tuple(sorted([*kept, (name, row.value)] if on else kept)))
    match row.kind:
        case "onednn":
            return in_release(resolution, releases.named(name))
        case "target":
            return _for_target(resolution, target.named(name))
        case "pass":
            raise Refused("Backward data comes with training, or with deconvolution")
        case "cpu" | "gpu":
            return choices.apply(selection, {f"{row.kind}_isa": ALL if on else "none"})
        case "primitives":
            return _with_primitive(selection, name, on)
        case "graph":
            return _with_graph(resolution, on)
        case "switch":
            return choices.apply(selection, {"with" if on else "without": name})
        case "blas":
            return replace(selection, blas=BLAS_VALUES[name])
        case "gpu_isa":
            return _with_gpu_isa(resolution, name, on)
        case "stubs":
            others = [each for each in selection.stubs if each != name]
            return choices.apply(selection, {"stubs": [*others, name] if on else others})
        case "callable":
            return _with_callable(selection, name, on)
        case "post_ops":
            return _with_post_op(selection, name, on)
        case "dtypes":
            return _with_dtype(selection, name, on)
    return _set(selection, row.kind, name)


def _for_target(resolution: Resolution, wanted: target.Target) -> Selection:
    """The selection, less what only its present target has."""
    selection, usual = replace(resolution.selection, target=wanted.name), Selection()
    if wanted.architecture is not resolution.target.architecture:
        selection = replace(
            selection,
            cpu_isa=ALL if resolution.has_cpu else selection.cpu_isa,
            min_cpu_isa=usual.min_cpu_isa,
            compute_library=usual.compute_library,
        )
    if wanted.is_elf:
        return selection
    return replace(selection, soname=usual.soname, openmp_runtime=usual.openmp_runtime)


def _with_primitive(selection: Selection, name: str, on: bool) -> Selection:
    if name == ALL:
        return replace(selection, primitives=None if on else LEAST_PRIMITIVES, without=())
    if on:
        return choices.apply(selection, {"with": name})
    barred = choices.apply(selection, {"without": name})
    if selection.primitives is None:
        return barred
    # `without` is only worth recording where something would imply the primitive again.
    dropped = replace(barred, without=selection.without)
    return barred if name in settled(replace(dropped, options=())).primitives else dropped


def _with_graph(resolution: Resolution, on: bool) -> Selection:
    selection = resolution.selection

    def tried(graph: bool | None) -> Resolution:
        return settled(replace(selection, graph=graph, options=()))

    if (resolution.graph is not None) != on and (tried(None).graph is not None) == on:
        return replace(selection, graph=None)
    if on and (asked := tried(True)).graph is None:
        raise Refused(asked.notes[0])  # It says why this release cannot have the Graph API.
    return replace(selection, graph=on)


def _with_gpu_isa(resolution: Resolution, name: str, on: bool) -> Selection:
    if name == ALL:
        return replace(resolution.selection, gpu_isa=(ALL,) if on else ())
    names = {*resolution.gpu_isa, name} if on else set(resolution.gpu_isa) - {name}
    if names >= set(resolution.release.gpu_isas):
        names = {ALL}
    return choices.apply(resolution.selection, {"gpu_isa": list(names)})


def _with_callable(selection: Selection, name: str, on: bool) -> Selection:
    if name == ALL:
        return replace(selection, callable=None if on else ())
    every = [each.name for each in catalog.CALLABLE]
    others = [n for n in (every if selection.callable is None else selection.callable) if n != name]
    return choices.apply(selection, {"callable": [*others, name] if on else others})


def _with_post_op(selection: Selection, name: str, on: bool) -> Selection:
    kept = selection.post_ops or [each.name for each in post_ops.EVERY]
    others = [post_ops.RELU] if name == ALL else [each for each in kept if each != name]
    return choices.apply(selection, {"post_ops": [*others, name] if on else others})


def _with_dtype(selection: Selection, name: str, on: bool) -> Selection:
    asked: Iterable[str]
    if name == ALL:
        asked = [ALL] if on else []
    elif on:
        asked = {*asked_dtypes(selection), name}
        if dtypes_kept_with().union(*map(dtypes_kept_with, asked)) >= {*selection.release.dtypes}:
            asked = [ALL]
    else:
        asked = [other for other in asked_dtypes(selection) if name not in dtypes_kept_with(other)]
    return choices.apply(selection, {"dtypes": list(asked or dtypes_kept_with())})


def _resolves(selection: Selection) -> bool:
    try:
        resolve(selection)
    except InputError:
        return False
    return True


def settled(selection: Selection) -> Resolution:
    """Resolve, taking back any earlier 'off' that the change has overruled by forcing it."""
    try:
        return resolve(selection)
    except InputError:
        pass
    asked = selection.primitives
    if asked is None:
        asked = tuple(selection.release.in_order("primitives"))
    chosen = tuple(name for name in asked if name not in selection.without)
    probe = replace(selection, primitives=chosen, without=(), options=())
    try:
        resolve(probe)
        free = tuple(n for n in selection.without if _resolves(replace(probe, without=(n,))))
        return resolve(replace(selection, without=free))
    except InputError as error:
        # The resolver's hints name flags, which are of no use in a menu.
        raise Refused(f"Not changed, because then {error.cause}") from error
