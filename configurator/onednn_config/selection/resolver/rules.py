"""The rules by which a selection resolves."""

from collections.abc import Iterator
from dataclasses import replace

from onednn_config.machine import target as targets
from onednn_config.selection.model import Member, Resolution, Selection
from onednn_config.selection.resolver import defines, needs, platforms
from onednn_config.upstream import catalog
from onednn_config.util.errors import InputError


def resolve(selection: Selection) -> Resolution:
    """Work out everything that follows from `selection`, or raise InputError."""
    release = selection.onednn or catalog.DEFAULT_RELEASE
    if catalog.parse_version(release) < catalog.OLDEST:
        raise InputError(
            f"oneDNN {release} is too old",
            f"Use {catalog.show_version(catalog.OLDEST)} or later, such as "
            f"{catalog.DEFAULT_RELEASE}.",
        )
    gpu_isa = _gpu_isas(selection, release)
    if selection.cpu_isa == "none" and not gpu_isa:
        raise InputError(
            "no engine is selected", "Give a CPU ISA (--cpu-isa all) or a GPU ISA (--gpu-isa xe2)."
        )
    target = targets.named(selection.target)
    platforms.require_possible(selection, target)
    available = [p.name for p in catalog.PRIMITIVES if p.in_release(release)]
    for name in selection.primitives or ():
        _require(catalog.PRIMITIVE[name], name, release)
    asked = available if selection.primitives is None else selection.primitives
    chosen = [name for name in asked if name not in selection.without]
    if not chosen:
        raise InputError(
            "no primitive is selected", "Name at least one, as in --primitives matmul,reorder."
        )
    obstacle = _graph_obstacle(selection, release)
    possible = replace(selection, graph=False) if obstacle else selection
    primitives, graph = needs.close(possible, release, chosen, available)
    everything = len(primitives) == len(available)
    blas_stubs = selection.cpu_isa == "none" or selection.blas is False
    blas = not blas_stubs and (everything or bool(selection.blas))
    subset = None if everything else list(primitives)
    wants_graph = everything if selection.graph is None else selection.graph
    lacking = [obstacle] if obstacle and wants_graph else []
    values = defines.build_defines(selection, release, subset)
    return Resolution(
        selection=selection,
        onednn=release,
        primitives=primitives,
        all_primitives=everything,
        gpu_isa=gpu_isa,
        dtypes=_dtypes(selection.dtypes),
        graph=graph,
        blas=blas,
        blas_stubs=blas_stubs,
        defines=values,
        macros=defines.registration_macros(selection, release, list(primitives), gpu_isa, target),
        cmake=defines.cmake_options(selection, release, values, graph is not None, target),
        notes=(
            *lacking,
            *_notes(selection, primitives, graph),
            *platforms.notes(selection, target),
        ),
        target=target,
    )


def absence(choice: catalog.Choice, title: str, release: str) -> str:
    """Why `release` lacks `choice`."""
    if choice.until and catalog.parse_version(release) >= choice.until:
        when = f"it was dropped in {catalog.show_version(choice.until)}"
    else:
        when = f"it arrives in {catalog.show_version(choice.since)}"
    return f"oneDNN {release} has no {title}: {when}"


def _require(choice: catalog.Choice, title: str, release: str) -> None:
    if not choice.in_release(release):
        raise InputError(
            absence(choice, title, release),
            f"Add --onednn {choice.pinned_release()}, or leave {title} out.",
        )


def _graph_obstacle(selection: Selection, release: str) -> str | None:
    """Why the CMake of `release` would refuse the Graph API."""
    with_opencl = bool(selection.gpu_isa) and selection.gpu_runtime == "opencl"
    limits = (
        (selection.workload == "inference", "in an inference build", catalog.GRAPH_IN_INFERENCE),
        (with_opencl, "beside the GPU engine", catalog.GRAPH_WITH_OPENCL),
    )
    for applies, where, since in limits:
        if applies and catalog.parse_version(release) < since:
            when = catalog.show_version(since)
            return f"The Graph API is off: oneDNN {release} has none {where}. It arrives in {when}."
    return None


def _gpu_isas(selection: Selection, release: str) -> tuple[str, ...]:
    if selection.gpu_isa == ("all",):
        return tuple(isa.name for isa in catalog.GPU_ISAS if isa.in_release(release))
    for name in selection.gpu_isa:
        _require(catalog.GPU_ISA[name], catalog.GPU_ISA[name].title, release)
    return selection.gpu_isa


def _dtypes(asked: tuple[str, ...] | None) -> tuple[str, ...] | None:
    if asked is None:
        return None
    kept = {"f32", *asked}
    while more := {c for name in kept for c in catalog.DTYPE_COMPANIONS.get(name, ())} - kept:
        kept |= more
    return tuple(dtype.name for dtype in catalog.DTYPES if dtype.name in kept)


def _notes(
    selection: Selection, primitives: dict[str, Member], graph: Member | None
) -> Iterator[str]:
    has_cpu = selection.cpu_isa != "none"
    if "deconvolution" in primitives and selection.workload == "inference":
        yield "deconvolution keeps convolution's backward-data kernels, in inference too."
    if graph is None:
        for name in primitives:
            if catalog.PRIMITIVE[name].graph_only:
                yield (
                    f"With the Graph API off, {name} cannot be reached through the public API. "
                    "Add --with graph."
                )
    if has_cpu and selection.blas is False:
        yield (
            "The BLAS functions (dnnl_sgemm and its family) are stubs that compute nothing, so a "
            "program that ignores their status gets wrong numbers. Add --with blas to keep them."
        )
    if selection.openmp_runtime != "auto" and not (has_cpu and selection.threading == "openmp"):
        yield "The OpenMP runtime has no effect, since the library does not use OpenMP."
    if selection.cpu_isa in ("sse41", "avx2") and selection.gemm == "all":
        yield (
            f"GEMM kernels above {selection.cpu_isa} can never run in this library. "
            f"--gemm {selection.cpu_isa} leaves them out."
        )
    release = selection.onednn or catalog.DEFAULT_RELEASE
    for name in primitives if selection.gpu_isa else ():
        if not catalog.PRIMITIVE[name].on_gpu(release):
            yield f"oneDNN {release} has no {name} for the GPU."
    if not selection.gpu_isa and selection.gpu_runtime != Selection().gpu_runtime:
        yield "The GPU runtime has no effect, since there is no GPU engine. Add --gpu-isa."
    if not selection.gpu_isa and selection.gpu_implementations:
        yield "The GPU implementations have no effect, since there is no GPU engine."
