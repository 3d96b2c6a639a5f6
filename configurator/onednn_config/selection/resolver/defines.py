"""Spell a resolved selection as BUILD_* defines, REG_* macros and CMake options."""

from onednn_config.machine.target import Target
from onednn_config.selection.model import Selection
from onednn_config.upstream import catalog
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

_CMAKE_FALSE = {"", "0", "OFF", "NO", "N", "FALSE"}
_CMAKE_TRUE = {"1", "ON", "YES", "Y", "TRUE"}


def _cpu_isa(selection: Selection) -> str:
    # An engine that is off keeps upstream's default, which is what CMake writes to the header.
    # So does a step of AArch64's ladder, for which upstream has no option.
    return selection.cpu_isa if catalog.find(selection.cpu_isa, catalog.CPU_ISAS) else "all"


def build_defines(selection: Selection, release: str, subset: list[str] | None) -> dict[str, int]:
    """Every BUILD_* define of the release. `subset` is None when every primitive is in."""
    cpu_isa = _cpu_isa(selection)
    values = {
        "BUILD_TRAINING": selection.workload == "training",
        "BUILD_INFERENCE": selection.workload == "inference",
        "BUILD_PRIMITIVE_ALL": subset is None,
        **{
            primitive.define: primitive.name in (subset or ())
            for primitive in sorted(catalog.PRIMITIVES, key=lambda primitive: primitive.name)
            if primitive.in_release(release)
        },
        "BUILD_PRIMITIVE_CPU_ISA_ALL": cpu_isa == "all",
        **{isa.define: isa.name == cpu_isa for isa in catalog.CPU_ISAS},
        "BUILD_PRIMITIVE_GPU_ISA_ALL": selection.gpu_isa in ((), ("all",)),
        **{
            isa.define: isa.name in selection.gpu_isa
            for isa in catalog.GPU_ISAS
            if isa.in_release(release)
        },
        "BUILD_GEMM_KERNELS_ALL": selection.gemm == "all",
        "BUILD_GEMM_KERNELS_NONE": selection.gemm == "none",
        **{f"BUILD_GEMM_{i.name.upper()}": i.name == selection.gemm for i in catalog.GEMM_ISAS},
    }
    return {name: int(value) for name, value in values.items()}


def registration_macros(
    selection: Selection,
    release: str,
    primitives: list[str],
    gpu_isa: tuple[str, ...],
    target: Target,
) -> dict[str, bool]:
    """For every REG_* macro of the release, whether it lets its argument through."""
    training = selection.workload == "training"
    ladder = [*(isa.name for isa in catalog.CPU_ISAS), "all"]
    top = ladder.index(_cpu_isa(selection)) if target.architecture.has_isa_options else -1
    return {
        "REG_BWD_PK": training,
        "REG_BWD_D_PK": training or "deconvolution" in primitives,
        **{p.macro: p.name in primitives for p in catalog.PRIMITIVES if p.in_release(release)},
        **{isa.macro: step <= top for step, isa in enumerate(catalog.CPU_ISAS)},
        **{
            isa.macro: not gpu_isa or isa.name in gpu_isa
            for isa in catalog.GPU_ISAS
            if isa.in_release(release)
        },
    }


def cmake_options(
    selection: Selection, release: str, defines: dict[str, int], graph: bool, target: Target
) -> dict[str, str]:
    """The options that make stock oneDNN's CMake generate `defines`."""
    everything = bool(defines["BUILD_PRIMITIVE_ALL"])
    names = sorted(p.name.upper() for p in catalog.PRIMITIVES if defines.get(p.define))
    extra = {}
    if "GROUP_NORMALIZATION" in names and catalog.parse_version(release) < (3, 8):
        # These releases reject the name in the list, but their header template reads the variable.
        names.remove("GROUP_NORMALIZATION")
        extra["BUILD_GROUP_NORMALIZATION"] = "ON"
    runtime = catalog.lookup("threading runtime", selection.threading, catalog.THREADING)
    on_gpu = catalog.lookup("GPU runtime", selection.gpu_runtime, catalog.GPU_RUNTIMES)
    options = {
        "ONEDNN_ENABLE_WORKLOAD": selection.workload.upper(),
        "ONEDNN_ENABLE_PRIMITIVE": "ALL" if everything else ";".join(names),
        **extra,
        "ONEDNN_ENABLE_PRIMITIVE_CPU_ISA": _cpu_isa(selection).upper(),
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
    upper = value.upper()
    if upper in _CMAKE_TRUE | _CMAKE_FALSE:
        return {"ON" if upper in _CMAKE_TRUE else "OFF"}
    return set(upper.split(";"))
