"""Whether a row is on, and what holds it there."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

from onednn_config import catalog
from onednn_config.editing.rows import ALL, CARRIED, ONE_OF, Row
from onednn_config.model import Cause, Member, Resolution, Selection
from onednn_config.resolve import resolve

BACKWARD_DATA_MACRO = "REG_BWD_D_PK"


@dataclass(frozen=True)
class Mark:
    state: Literal["off", "chosen", "forced", "implied", "missing"]
    """'missing' is a choice that the release lacks. As in Kconfig, 'forced' wins over 'chosen'."""
    causes: tuple[Cause, ...] = ()
    caveat: str = ""
    """Why the row has less effect than its state suggests."""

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
    return selection.dtypes or tuple(dtype.name for dtype in catalog.DTYPES)


def _plain(on: object, caveat: str = "") -> Mark:
    return Mark("chosen", caveat=caveat) if on else Mark("off")


def _of_member(member: Member | None, caveat: str = "") -> Mark:
    if member is None:
        return Mark("off")
    if forcing := tuple(cause for cause in member.causes if cause.forced):
        return Mark("forced", forcing, caveat)
    return Mark(member.state, member.causes if member.state == "implied" else (), caveat)


def _of_dtype(name: str, selection: Selection) -> Mark:
    if name in dtypes_kept_with():
        return Mark("forced", (Cause("every build", True, "scales and sums are in it"),))
    asked = asked_dtypes(selection)
    causes = tuple(
        Cause(other, True, "integer kernels mix them in one problem")
        for other in asked
        if name in dtypes_kept_with(other)
        # Two chosen types that keep each other go off together, or neither ever could.
        and not (name in asked and other in dtypes_kept_with(name))
    )
    return Mark("forced", causes) if causes else _plain(name in asked)


def _of_backward_data(resolution: Resolution) -> Mark:
    if not resolution.macros[BACKWARD_DATA_MACRO]:
        return Mark("off")
    if resolution.workload == "training":
        return Mark("forced", (Cause("training", True, "it keeps every backward pass"),))
    reason = "it runs as a backward-data convolution"
    return Mark("forced", (Cause("deconvolution", True, reason),))


def foreign_to(resolution: Resolution, row: Row) -> str:
    """Why the target has no such CPU ISA, or ''."""
    architecture = resolution.target.architecture
    if row.kind in ("cpu_isa", "min_cpu_isa") and row.name not in (ALL, *architecture.ladder):
        return f"not on {architecture.title}"
    return ""


def mark_of(row: Row, resolution: Resolution) -> Mark:
    selection, name = resolution.selection, row.name
    if not row.choice.in_release(resolution.onednn):
        return Mark("missing")
    if row.kind in CARRIED:
        idle = row.kind != "options" and name not in resolution.primitives
        return _plain(name in dict(getattr(selection, row.kind)), f"{name} is off" if idle else "")
    if row.kind == "onednn":
        return _plain(name == resolution.onednn)
    if row.kind == "target":
        return _plain(name == resolution.target.name)
    if why := foreign_to(resolution, row):
        return Mark("off", caveat=why)
    if row.kind == "min_cpu_isa" and name == resolution.target.architecture.ladder[0]:
        is_lowest = selection.min_cpu_isa in (name, Selection().min_cpu_isa)
        return _plain(is_lowest, "" if resolution.has_cpu else "no CPU engine")
    if row.kind == "gpu_runtime":
        return _plain(name == selection.gpu_runtime, "" if resolution.has_gpu else "no GPU engine")
    if row.kind in ONE_OF:
        idle = row.kind in ("min_cpu_isa", "gemm", "threading") and not resolution.has_cpu
        return _plain(name == getattr(selection, row.kind), "no CPU engine" if idle else "")
    match row.kind:
        case "pass":
            return _of_backward_data(resolution)
        case "engine":
            return _plain(resolution.has_cpu if name == "cpu" else resolution.has_gpu)
        case "feature" if row.choice is catalog.GRAPH:
            return _of_member(resolution.graph)
        case "feature":
            return _plain(resolution.blas)
        case "gpu_isa":
            return _plain(name in (*selection.gpu_isa, *resolution.gpu_isa))
        case "stubs":
            is_built = name in resolution.optional_apis
            return _plain(name in selection.stubs, "it is really built" if is_built else "")
        case "dtypes":
            return _plain(selection.dtypes is None) if name == ALL else _of_dtype(name, selection)
    if name == ALL:
        return _plain(resolution.all_primitives)
    unreachable = catalog.PRIMITIVE[name].graph_only and resolution.graph is None
    caveat = "no public API without graph" if unreachable else ""
    return _of_member(resolution.primitives.get(name), caveat)
