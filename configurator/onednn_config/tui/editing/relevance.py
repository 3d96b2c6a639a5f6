"""Which rows can apply to a selection. The menu hides the others, and search still finds them."""

from onednn_config.machine import target
from onednn_config.selection.model import UNKNOWN, Resolution, Selection
from onednn_config.tui.editing.rows import ALL, Row
from onednn_config.upstream.releases import arrives_in

_OF_THE_CPU = (
    *("cpu_isa", "min_cpu_isa", "gemm", "compute_library"),
    *("threading", "openmp_runtime", "blas"),
)
_USUAL = Selection()


def foreign_to(resolution: Resolution, row: Row) -> str:
    """Why the target has no such CPU ISA, or ''."""
    architecture = resolution.target.architecture
    steps = (ALL, UNKNOWN, *architecture.ladder, *resolution.ladder)
    if row.kind in ("cpu_isa", "min_cpu_isa", "recorded_on") and row.name not in steps:
        return f"not on {architecture.title}"
    return ""


def _idle_section(kind: str, resolution: Resolution) -> str:
    selection, system = resolution.selection, resolution.target
    if kind in _OF_THE_CPU and not resolution.has_cpu:
        return "no CPU engine"
    match kind:
        case "gpu_runtime" if not resolution.has_gpu:
            return "no GPU engine"
        case "gemm" if not system.architecture.has_isa_options:
            return f"not on {system.architecture.title}"
        case "compute_library" if system.architecture is not target.AARCH64:
            return f"not on {system.architecture.title}"
        case "soname" | "openmp_runtime" if not system.is_elf:
            return f"not on {system.system}"
        case "openmp_runtime" if selection.threading != "openmp":
            return "threading is not OpenMP"
        case "fallback" if not (selection.implementations or selection.gpu_implementations):
            return "nothing is trimmed"
        case "post_ops":
            return resolution.needs_every_post_op
        case "callable" if selection.unseen == "refuse":
            return "unseen work is refused"
        case "recorded_with" | "recorded_on" if not selection.implementations:
            return "nothing is trimmed"
    return ""


def obstacle(row: Row, resolution: Resolution) -> str:
    """Why choosing `row` would do nothing or is impossible, or ''."""
    if row.kind == "stubs" and row.name in resolution.optional_apis:
        return "it is really built"
    return foreign_to(resolution, row) or _idle_section(row.kind, resolution)


def is_shown(row: Row, resolution: Resolution) -> bool:
    """What a later release brings stays in sight, since choosing it switches to that release."""
    selection = resolution.selection
    is_missing = not resolution.release.has(row.choice)
    if foreign_to(resolution, row) or (
        is_missing and not arrives_in(row.choice, resolution.onednn)
    ):
        return False
    if row.kind == "pass":  # Training has every backward pass, so there it would say nothing new.
        return selection.workload == "inference" and "deconvolution" in resolution.primitives
    if not obstacle(row, resolution):
        return True
    # What was set stays in sight while it has no effect, or it could not be set back.
    if row.kind == "stubs":
        return row.name in selection.stubs
    return row.kind != "cpu_isa" and getattr(selection, row.kind) != getattr(_USUAL, row.kind)
