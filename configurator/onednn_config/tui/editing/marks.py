"""Whether a row is on, and what holds it there."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

from onednn_config.selection.model import Cause, Member, Resolution, Selection
from onednn_config.selection.resolver import resolve
from onednn_config.tui.editing.relevance import obstacle
from onednn_config.tui.editing.rows import ALL, BLAS_VALUES, CARRIED, ONE_OF, TYPED, Row
from onednn_config.upstream import catalog

BACKWARD_DATA_MACRO = "REG_BWD_D_PK"


@dataclass(frozen=True)
class Mark:
    state: Literal["off", "chosen", "forced", "implied", "missing"]
    """'missing' is a choice that the release lacks. As in Kconfig, 'forced' wins over 'chosen'."""
    causes: tuple[Cause, ...] = ()
    caveat: str = ""
    """Why the row has less effect than its state suggests."""
    is_also_chosen: bool = False
    """A forced row that would stay on if nothing forced it."""

    @property
    def is_on(self) -> bool:
        return self.state not in ("off", "missing")

    @property
    def by(self) -> list[str]:
        return list(dict.fromkeys(cause.by for cause in self.causes))


@cache
def dtypes_kept_with(*names: str) -> frozenset[str]:
    """The data types that the resolver keeps when `names` are asked for."""
    return frozenset(resolve(Selection(dtypes=names)).dtypes or ())


def asked_dtypes(selection: Selection) -> tuple[str, ...]:
    return selection.dtypes or tuple(selection.release.in_order("dtypes"))


def _plain(on: object, caveat: str = "") -> Mark:
    return Mark("chosen" if on else "off", caveat=caveat)


def _of_member(member: Member | None, caveat: str = "") -> Mark:
    if member is None:
        return Mark("off")
    if forcing := tuple(cause for cause in member.causes if cause.forced):
        return Mark("forced", forcing, caveat, is_also_chosen=member.state == "chosen")
    return Mark(member.state, member.causes if member.state == "implied" else (), caveat)


def _of_dtype(name: str, selection: Selection) -> Mark:
    if name in dtypes_kept_with():
        return Mark("forced", (Cause("every build", True, "scales and sums are computed in it"),))
    asked = asked_dtypes(selection)
    causes = tuple(
        Cause(other, True, "integer kernels mix them in one problem")
        for other in asked
        if name in dtypes_kept_with(other)
        # Two chosen types that keep each other go off together, or neither ever could.
        and not (name in asked and other in dtypes_kept_with(name))
    )
    return Mark("forced", causes, is_also_chosen=name in asked) if causes else _plain(name in asked)


def _of_backward_data(resolution: Resolution) -> Mark:
    if not resolution.macros[BACKWARD_DATA_MACRO]:
        return Mark("off")
    if resolution.workload == "training":
        return Mark("forced", (Cause("training", True, "it keeps every backward pass"),))
    reason = "it runs as a backward-data convolution"
    return Mark("forced", (Cause("deconvolution", True, reason),))


def _is_the_one(row: Row, resolution: Resolution) -> bool:
    """For a section in which exactly one row is on."""
    selection = resolution.selection
    match row.kind:
        case "onednn":
            return row.name == resolution.onednn
        case "target":
            return row.name == resolution.target.name
        case "blas":
            return BLAS_VALUES[row.name] is selection.blas
        case "min_cpu_isa" if selection.min_cpu_isa == Selection().min_cpu_isa:
            return row.name == resolution.target.architecture.ladder[0]
    return bool(row.name == getattr(selection, row.kind))


def mark_of(row: Row, resolution: Resolution) -> Mark:
    selection, name = resolution.selection, row.name
    # A data type that the release lacks may be chosen all the same, and must then be seen to be on.
    is_asked = row.kind == "dtypes" and name in (selection.dtypes or ())
    if not (resolution.release.has(row.choice) or is_asked):
        return Mark("missing")
    idle = obstacle(row, resolution)
    if row.kind in CARRIED:
        idle = "" if row.kind == "options" or name in resolution.primitives else f"{name} is off"
        return _plain(name in dict(getattr(selection, row.kind)), idle)
    if row.kind in ONE_OF:
        if row.key == "blas:working" and resolution.all_primitives and not idle:
            idle = "at full speed here"
        return _plain(_is_the_one(row, resolution), idle)
    if row.kind in TYPED:
        return Mark("off")
    match row.kind:
        case "pass":
            return _of_backward_data(resolution)
        case "cpu":
            return _plain(resolution.has_cpu)
        case "gpu":
            return _plain(resolution.has_gpu)
        case "graph":
            return _of_member(resolution.graph)
        case "gpu_isa":
            return _plain(name in (*selection.gpu_isa, *resolution.gpu_isa))
        case "switch":
            return _plain(selection.is_on(row.choice.spelled))
        case "stubs":
            return _plain(name in selection.stubs, idle)
        case "callable":
            return _plain(selection.callable is None or name in selection.callable, idle)
        case "post_ops":
            return _plain(selection.post_ops is None or name in selection.post_ops, idle)
        case "dtypes":
            return _plain(selection.dtypes is None) if name == ALL else _of_dtype(name, selection)
    if name == ALL:
        return _plain(resolution.all_primitives)
    unreachable = catalog.PRIMITIVE[name].graph_only and resolution.graph is None
    caveat = "no public API without graph" if unreachable else ""
    return _of_member(resolution.primitives.get(name), caveat)
