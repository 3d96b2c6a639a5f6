"""Spell a resolved selection as BUILD_* defines, REG_* macros and CMake options."""

from onednn_config.machine.target import Target
from onednn_config.selection.model import Selection, is_false, is_true
from onednn_config.upstream import catalog
from onednn_config.upstream.releases import Release
from onednn_config.util.errors import InputError

_OWNED_OPTIONS = {
    "ONEDNN_ENABLE_WORKLOAD": "--workload",
    "ONEDNN_ENABLE_PRIMITIVE": "--primitives",
    "ONEDNN_ENABLE_PRIMITIVE_CPU_ISA": "--cpu-isa",
    "ONEDNN_ENABLE_PRIMITIVE_GPU_ISA": "--gpu-isa",
    "ONEDNN_ENABLE_GEMM_KERNELS_ISA": "--gemm",
    "ONEDNN_CPU_RUNTIME": "--threading or --cpu-isa",
    "ONEDNN_GPU_RUNTIME": "--gpu-runtime or --gpu-isa",
    "ONEDNN_BUILD_GRAPH": "--with graph or --without graph",
    "ONEDNN_AARCH64_USE_ACL": "--compute-library",
}
"""The CMake options that the selection decides, with the flag that changes each."""


def _cpu_isa(selection: Selection, release: Release) -> str:
    # An engine that is off keeps upstream's default, which is what CMake writes to the header.
    # So does a step of AArch64's ladder, for which upstream has no option.
    return selection.cpu_isa if selection.cpu_isa in release.cpu_isas else "all"


def build_defines(
    selection: Selection, release: Release, subset: list[str] | None
) -> dict[str, int]:
    """Every BUILD_* define of the release. `subset` is None when every primitive is in."""
    cpu_isa = _cpu_isa(selection, release)
    values = {
        "BUILD_TRAINING": selection.workload == "training",
        "BUILD_INFERENCE": selection.workload == "inference",
        "BUILD_PRIMITIVE_ALL": subset is None,
        **{catalog.PRIMITIVE[n].define: n in (subset or ()) for n in sorted(release.primitives)},
        "BUILD_PRIMITIVE_CPU_ISA_ALL": cpu_isa == "all",
        **{catalog.CPU_ISA[name].define: name == cpu_isa for name in release.cpu_isas},
        "BUILD_PRIMITIVE_GPU_ISA_ALL": selection.gpu_isa in ((), ("all",)),
        **{catalog.GPU_ISA[name].define: name in selection.gpu_isa for name in release.gpu_isas},
        "BUILD_GEMM_KERNELS_ALL": selection.gemm == "all",
        "BUILD_GEMM_KERNELS_NONE": selection.gemm == "none",
        **{catalog.GEMM_ISA[name].define: name == selection.gemm for name in release.gemm_isas},
    }
    return {name: int(value) for name, value in values.items()}


def registration_macros(
    selection: Selection,
    release: Release,
    primitives: list[str],
    gpu_isa: tuple[str, ...],
    target: Target,
) -> dict[str, bool]:
    """For every REG_* macro of the release, whether it lets its argument through."""
    training = selection.workload == "training"
    ladder = [*release.cpu_isas, "all"]
    top = ladder.index(_cpu_isa(selection, release)) if target.architecture.has_isa_options else -1
    passing: dict[catalog.Primitive | catalog.Isa, bool] = {
        **{catalog.PRIMITIVE[name]: name in primitives for name in release.in_order("primitives")},
        **{catalog.CPU_ISA[name]: step <= top for step, name in enumerate(release.cpu_isas)},
        **{catalog.GPU_ISA[name]: not gpu_isa or name in gpu_isa for name in release.gpu_isas},
    }
    return {
        "REG_BWD_PK": training,
        "REG_BWD_D_PK": training or "deconvolution" in primitives,
        **{macro: passing[choice] for choice in passing if (macro := release.macro(choice))},
    }


def cmake_options(
    selection: Selection, release: Release, defines: dict[str, int], graph: bool, target: Target
) -> dict[str, str]:
    """The options that make stock oneDNN's CMake generate `defines`."""
    everything = bool(defines["BUILD_PRIMITIVE_ALL"])
    inside = sorted(name for name in release.primitives if defines[catalog.PRIMITIVE[name].define])
    names = [name.upper() for name in inside if name not in release.unlisted_primitives]
    # CMake rejects these names in the list, but the header's template reads their variables.
    extra = {catalog.PRIMITIVE[n].define: "ON" for n in inside if n in release.unlisted_primitives}
    runtime = catalog.lookup("threading runtime", selection.threading, catalog.THREADING)
    on_gpu = catalog.lookup("GPU runtime", selection.gpu_runtime, catalog.GPU_RUNTIMES)
    options = {
        "ONEDNN_ENABLE_WORKLOAD": selection.workload.upper(),
        "ONEDNN_ENABLE_PRIMITIVE": "ALL" if everything else ";".join(names),
        **extra,
        "ONEDNN_ENABLE_PRIMITIVE_CPU_ISA": _cpu_isa(selection, release).upper(),
        "ONEDNN_ENABLE_PRIMITIVE_GPU_ISA": ";".join(selection.gpu_isa).upper() or "ALL",
        "ONEDNN_ENABLE_GEMM_KERNELS_ISA": selection.gemm.upper(),
        "ONEDNN_CPU_RUNTIME": "NONE" if selection.cpu_isa == "none" else runtime.cmake,
        "ONEDNN_GPU_RUNTIME": on_gpu.cmake if selection.gpu_isa else "NONE",
        "ONEDNN_BUILD_GRAPH": "ON" if graph and everything else "OFF",
    }
    if not target.architecture.has_isa_options:
        options["DNNL_TARGET_ARCH"] = target.architecture.upstream_name
        options["ONEDNN_AARCH64_USE_ACL"] = "ON" if selection.compute_library == "acl" else "OFF"
    decided = options | {"ONEDNN_BUILD_GRAPH": "ON" if graph else "OFF"}
    for name, value in selection.options:
        if name not in _OWNED_OPTIONS or name not in decided:
            options[name] = value
        elif _meaning(value) != _meaning(decided[name]):
            raise InputError(
                f"the option {name}={value} contradicts the selection, which gives {decided[name]}",
                f"Remove the option, and use {_OWNED_OPTIONS[name]} instead.",
            )
    return options


def _meaning(value: str) -> set[str]:
    if is_true(value) or is_false(value):
        return {"ON" if is_true(value) else "OFF"}
    return set(value.upper().split(";"))
