"""What the catalog says of a row: its needs, what needs it, and its define and macro."""

from collections.abc import Iterator
from dataclasses import dataclass

from onednn_config.selection.model import Cause, Resolution
from onednn_config.tui.editing.marks import BACKWARD_DATA_MACRO
from onednn_config.tui.editing.rows import ALL, Row
from onednn_config.upstream import catalog
from onednn_config.upstream.releases import Release


@dataclass(frozen=True)
class Facts:
    needs: tuple[Cause, ...]
    """Here `by` names what is needed."""
    needed_by: tuple[Cause, ...]
    define: str | None
    macro: str | None
    option: str | None
    """The CMake option, for a row with no define."""
    remark: str
    """Goes on from the define's value, where that seems to disagree with the row's mark."""


_ALL_DEFINES = {
    "primitives": "BUILD_PRIMITIVE_ALL",
    "gpu_isa": "BUILD_PRIMITIVE_GPU_ISA_ALL",
    "cpu_isa": "BUILD_PRIMITIVE_CPU_ISA_ALL",
}
_OPTIONS = {
    "cpu": "ONEDNN_CPU_RUNTIME",
    "threading": "ONEDNN_CPU_RUNTIME",
    "gpu": "ONEDNN_GPU_RUNTIME",
    "gpu_runtime": "ONEDNN_GPU_RUNTIME",
}


def _edges(resolution: Resolution) -> Iterator[tuple[str, str, bool, str]]:
    """(who, what it needs, forced, why), for these engines, this workload and this release."""
    engines = {None: True, "cpu": resolution.has_cpu, "gpu": resolution.has_gpu}
    for need in catalog.NEEDS:
        if (
            engines[need.engine]
            and need.primitive in resolution.release.primitives
            and need.since <= catalog.parse_version(resolution.onednn)
            and not (need.training_only and resolution.workload != "training")
            and not (need.with_graph and resolution.selection.graph is False)
        ):
            for name in need.needs:
                yield need.primitive, name, need.forced, need.reason
    for primitive in catalog.PRIMITIVES:
        if primitive.graph_only and resolution.release.has(primitive):
            yield primitive.name, catalog.GRAPH.name, False, "it has no other public API"
    yield catalog.GRAPH.name, "reorder", True, catalog.GRAPH_NEEDS_REORDER


def _strongest(causes: list[Cause]) -> tuple[Cause, ...]:
    """One cause for each name, those that force first."""
    first: dict[str, Cause] = {}
    for cause in sorted(causes, key=lambda cause: not cause.forced):
        first.setdefault(cause.by, cause)
    return tuple(first.values())


def _spelling(row: Row, release: Release) -> tuple[str | None, str | None]:
    if row.kind == "gemm":
        kernels = "" if isinstance(row.choice, catalog.Isa) else "KERNELS_"
        return f"BUILD_GEMM_{kernels}{row.name.upper()}", None
    if row.kind == "min_cpu_isa" or catalog.find(row.name, catalog.ARM_ISAS):
        return None, None  # Upstream has no define for these.
    if isinstance(row.choice, catalog.Primitive | catalog.Isa):
        return row.choice.define, release.macro(row.choice)
    if row.kind == "workload":
        return f"BUILD_{row.name.upper()}", "REG_BWD_PK"
    if row.kind == "pass":
        return None, BACKWARD_DATA_MACRO
    return _ALL_DEFINES.get(row.kind) if row.name == ALL else None, None


def _remark(row: Row, resolution: Resolution, define: str | None, macro: str | None) -> str:
    if row.kind == "gpu_isa" and not resolution.has_gpu:
        return "and unused while the GPU engine is off"
    if row.kind in ("cpu_isa", "gemm") and not resolution.has_cpu:
        return "and unused while the CPU engine is off"
    is_kept = macro and resolution.macros.get(macro)
    if row.kind not in _ALL_DEFINES or not is_kept or resolution.defines.get(define or ""):
        return ""
    wider = _ALL_DEFINES[row.kind]
    if not resolution.defines[wider]:  # A later step of the CPU's ladder is chosen.
        wider = f"BUILD_{resolution.selection.cpu_isa.upper()}"
    return f"because {wider} is 1 and includes it"


def facts_of(row: Row, resolution: Resolution) -> Facts:
    edges = list(_edges(resolution)) if row.kind in ("primitives", "graph") else []
    define, macro = _spelling(row, resolution.release)
    return Facts(
        _strongest([Cause(what, hard, why) for who, what, hard, why in edges if who == row.name]),
        _strongest([Cause(who, hard, why) for who, what, hard, why in edges if what == row.name]),
        define,
        macro,
        _OPTIONS.get(row.kind),
        _remark(row, resolution, define, macro) if define in resolution.defines else "",
    )
