"""What a selection may ask of its target."""

from collections.abc import Iterator

from onednn_config.machine import target as targets
from onednn_config.machine.target import Target
from onednn_config.selection.model import Selection
from onednn_config.util.errors import InputError

_USUAL = Selection()


def _require_step(flag: str, step: str, target: Target) -> None:
    ladder = target.architecture.ladder
    if step not in ladder:
        other = next(
            (t for t in targets.TARGETS.values() if step in t.architecture.ladder),
            targets.LINUX_X86_64,
        )
        raise InputError(
            f"{target.title} has no {step}",
            f"Give {flag} one of {', '.join(ladder)}, or add --target {other.name}.",
        )


def require_possible(selection: Selection, target: Target) -> None:
    ladder = target.architecture.ladder
    is_offered = (
        target.architecture.has_isa_options and selection.cpu_isa in selection.release.cpu_isas
    )
    if selection.cpu_isa not in ("all", "none") and not is_offered:
        _require_step("--cpu-isa", selection.cpu_isa, target)
    if selection.min_cpu_isa != _USUAL.min_cpu_isa:
        _require_step("--min-cpu-isa", selection.min_cpu_isa, target)
        if selection.cpu_isa in ladder[: ladder.index(selection.min_cpu_isa)]:
            raise InputError(
                f"the minimum CPU ISA, {selection.min_cpu_isa}, is above the highest that is "
                f"built, {selection.cpu_isa}",
                "Raise --cpu-isa, or lower --min-cpu-isa.",
            )
    if selection.compute_library == "acl" and target.architecture is not targets.AARCH64:
        raise InputError(
            f"the Arm Compute Library does not run on {target.title}",
            f"Add --target {targets.LINUX_AARCH64.name}, or --compute-library none.",
        )
    if selection.soname != _USUAL.soname and not target.is_elf:
        raise InputError(
            f"a library for {target.title} is called {target.shared_name}, not {selection.soname}",
            f"Give --soname its default, {_USUAL.soname}, or leave it out.",
        )
    if selection.openmp_runtime != _USUAL.openmp_runtime and not target.is_elf:
        raise InputError(
            f"a library for {target.title} cannot link to {selection.openmp_runtime}",
            "Add --openmp-runtime auto.",
        )


def notes(selection: Selection, target: Target) -> Iterator[str]:
    if selection.gemm != _USUAL.gemm and not target.architecture.has_isa_options:
        yield f"--gemm has no effect: oneDNN has no GEMM kernels for {target.architecture.title}."
    if selection.gpu_isa and not target.has_gpu_engine:
        yield f"Only stock oneDNN's CMake can build the GPU engine for {target.title}."
