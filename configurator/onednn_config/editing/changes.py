"""What turning one row on or off does to a selection."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from onednn_config import catalog, choices, target
from onednn_config.editing.marks import asked_dtypes, dtypes_kept_with, foreign_to, mark_of
from onednn_config.editing.rows import ALL, CARRIED, ONE_OF, Row
from onednn_config.errors import InputError
from onednn_config.model import Resolution, Selection
from onednn_config.resolve import absence, resolve

LEAST_PRIMITIVES = ("reorder",)
"""What is left when 'every primitive' goes off: a selection cannot be empty."""


class Refused(InputError):
    """A change that would leave a selection that does not resolve."""


class NeedsRelease(Refused):
    """The row is in another release, which the user may be offered."""

    def __init__(self, row: Row, current: str) -> None:
        self.release = row.choice.pinned_release()
        super().__init__(absence(row.choice, row.title, current))


def availability(row: Row, release: str) -> str:
    """When a choice that `release` lacks came or went."""
    if row.choice.until and catalog.parse_version(release) >= row.choice.until:
        return f"dropped in {catalog.show_version(row.choice.until)}"
    return f"arrives in {catalog.show_version(row.choice.since)}"


def turned(resolution: Resolution, row: Row, on: bool) -> Resolution:
    """The resolution with `row` on or off. Turning on what is forced or implied chooses it."""
    mark = mark_of(row, resolution)
    if mark.state == "missing" and on:
        raise NeedsRelease(row, resolution.onednn)
    if on and (why := foreign_to(resolution, row)):
        raise Refused(f"{row.title} is {why}: choose another target first")
    if mark.state == "forced" and not on:
        cause = mark.causes[0]
        others = f" (and by {', '.join(mark.by[1:])})" if mark.by[1:] else ""
        raise Refused(f"{row.title} is forced by {cause.by}{others}: {cause.reason}")
    can_be_pinned = mark.state != "chosen" and row.kind in ("primitives", "feature")
    if mark.is_on == on and not (on and can_be_pinned):
        return resolution
    if row.kind in ONE_OF and not on:
        raise Refused(f"One {row.section} row is always on: choose another instead")
    return _settled(_edited(resolution, row, on))


def in_release(resolution: Resolution, release: str) -> Selection:
    """The selection moved to `release`, less what that release lacks."""
    selection = resolution.selection
    primitives = selection.primitives and tuple(
        name for name in selection.primitives if catalog.PRIMITIVE[name].in_release(release)
    )
    gpu_isa = tuple(
        name
        for name in selection.gpu_isa
        if name == ALL or catalog.GPU_ISA[name].in_release(release)
    )
    return replace(selection, onednn=release, primitives=primitives, gpu_isa=gpu_isa)


def switched(resolution: Resolution, row: Row, release: str) -> Resolution:
    """The resolution in `release`, with `row`, which only that release has, turned on."""
    moved = in_release(resolution, release)
    if row.kind == "gpu_isa":
        return _settled(choices.apply(moved, {"gpu_isa": [*moved.gpu_isa, row.name]}))
    return _settled(choices.apply(moved, {"with": row.name}))


def _set(selection: Selection, field: str, value: Any) -> Selection:
    return replace(selection, **{field: value})


def _edited(resolution: Resolution, row: Row, on: bool) -> Selection:
    selection, name = resolution.selection, row.name
    if row.kind in CARRIED:
        kept = [item for item in getattr(selection, row.kind) if item[0] != name]
        return _set(selection, row.kind, tuple(sorted([*kept, (name, row.value)] if on else kept)))
    match row.kind:
        case "onednn":
            return in_release(resolution, name)
        case "target":
            return _for_target(resolution, target.named(name))
        case "pass":
            raise Refused("Backward data comes with training, or with deconvolution")
        case "engine":
            return choices.apply(selection, {f"{name}_isa": ALL if on else "none"})
        case "primitives":
            return _with_primitive(selection, name, on)
        case "feature":
            return _with_feature(resolution, row, on)
        case "gpu_isa":
            return _with_gpu_isa(resolution, name, on)
        case "stubs":
            others = [each for each in selection.stubs if each != name]
            return choices.apply(selection, {"stubs": [*others, name] if on else others})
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
    return selection if wanted.is_elf else replace(selection, soname=usual.soname)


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
    return barred if name in _settled(replace(dropped, options=())).primitives else dropped


def _with_feature(resolution: Resolution, row: Row, on: bool) -> Selection:
    selection = resolution.selection
    if row.choice is catalog.BLAS and not resolution.has_cpu:
        raise Refused("blas needs the CPU engine")
    if mark_of(row, resolution).is_on != on:
        automatic = _set(selection, row.name, None)
        if mark_of(row, _settled(replace(automatic, options=()))).is_on == on:
            return automatic
    asked = _set(selection, row.name, on)
    if on and not mark_of(row, settled := _settled(replace(asked, options=()))).is_on:
        raise Refused(settled.notes[0])  # It says why this release cannot have the Graph API.
    return asked


def _with_gpu_isa(resolution: Resolution, name: str, on: bool) -> Selection:
    if name == ALL:
        return replace(resolution.selection, gpu_isa=(ALL,) if on else ())
    names = {*resolution.gpu_isa, name} if on else set(resolution.gpu_isa) - {name}
    if names >= {isa.name for isa in catalog.GPU_ISAS if isa.in_release(resolution.onednn)}:
        names = {ALL}
    return choices.apply(resolution.selection, {"gpu_isa": list(names)})


def _with_dtype(selection: Selection, name: str, on: bool) -> Selection:
    asked: Iterable[str]
    if name == ALL:
        asked = [ALL] if on else []
    elif on:
        asked = {*asked_dtypes(selection), name}
        if len(dtypes_kept_with().union(*map(dtypes_kept_with, asked))) == len(catalog.DTYPES):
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


def _settled(selection: Selection) -> Resolution:
    """Resolve, taking back any earlier 'off' that the change has overruled by forcing it."""
    try:
        return resolve(selection)
    except InputError:
        pass
    release = selection.onednn or catalog.DEFAULT_RELEASE
    asked = selection.primitives
    if asked is None:
        asked = tuple(p.name for p in catalog.PRIMITIVES if p.in_release(release))
    chosen = tuple(name for name in asked if name not in selection.without)
    probe = replace(selection, primitives=chosen, without=(), options=())
    try:
        resolve(probe)
        free = tuple(n for n in selection.without if _resolves(replace(probe, without=(n,))))
        return resolve(replace(selection, without=free))
    except InputError as error:
        # The resolver's hints name flags, which are of no use in a menu.
        raise Refused(f"Not changed, because then {error.cause}") from error
