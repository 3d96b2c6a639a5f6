"""What an export does with each option of stock oneDNN that its parent project may set.

Most options chose the files, and so are settled. A switch only defines a macro, and stays the
parent's. The CMake functions that `calls` names are in cmake/export/dnnl_options.cmake.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from onednn_config.plan.commands import TREE
from onednn_config.plan.plan import Plan
from onednn_config.selection.model import Resolution, is_true


@dataclass(frozen=True)
class Switch:
    """An option that only defines `macro`. A test holds each switch to upstream's CMake."""

    macro: str
    is_defined_when_on: bool = True
    needs_one_of: tuple[str, ...] = ()
    """Its sources are in the export only if one of these options was on."""

    def has_its_sources(self, values: Mapping[str, str]) -> bool:
        return not self.needs_one_of or any(is_true(values.get(n, "")) for n in self.needs_one_of)

    def flag(self, is_on: bool) -> str:
        is_defined = is_on == self.is_defined_when_on
        return f"-D{self.macro}" if is_defined else f"-U{self.macro.partition('=')[0]}"


_ITT, _JIT = "ENABLE_ITT_TASKS", "ENABLE_JIT_PROFILING"
SWITCHES = {
    "VERBOSE": Switch("DISABLE_VERBOSE", is_defined_when_on=False),
    "ENABLE_CONCURRENT_EXEC": Switch("DNNL_ENABLE_CONCURRENT_EXEC"),
    "ENABLE_PRIMITIVE_CACHE": Switch("DNNL_DISABLE_PRIMITIVE_CACHE", is_defined_when_on=False),
    "ENABLE_MAX_CPU_ISA": Switch("DNNL_ENABLE_MAX_CPU_ISA"),
    "ENABLE_CPU_ISA_HINTS": Switch("DNNL_ENABLE_CPU_ISA_HINTS"),
    _ITT: Switch("DNNL_ENABLE_ITT_TASKS", needs_one_of=(_ITT, _JIT)),
    _JIT: Switch("DNNL_ENABLE_JIT_PROFILING=0", is_defined_when_on=False, needs_one_of=(_JIT,)),
}
_HONOURED = ("LIBRARY_TYPE", "LIBRARY_NAME", "ARCH_OPT_FLAGS", "DPCPP_HOST_COMPILER")
_NOT_THE_LIBRARYS = re.compile(r"BUILD_(?!GRAPH)\w+|\w*TEST\w*|INSTALL_MODE|WERROR|\w*CLANG\w*")
_OF_THE_CPU = ("ENABLE_PRIMITIVE_CPU_ISA", "ENABLE_GEMM_KERNELS_ISA", _ITT, _JIT)
_OF_THE_GPU = ("ENABLE_PRIMITIVE_GPU_ISA", "GPU_VENDOR", "DISABLE_GPU_REF_KERNELS")
_LESSER = {("ENABLE_WORKLOAD", "TRAINING"): "INFERENCE", ("BUILD_GRAPH", "ON"): "OFF"}
"""A value that asks for a part of what the export holds, and is therefore served."""
_RUNTIME = re.compile(
    r"^#define (DNNL_(?:CPU_THREADING_RUNTIME|[CG]PU_RUNTIME|GPU_VENDOR)) DNNL_[A-Z]+_(\w+)", re.M
)


def _values(plan: Plan, resolution: Resolution) -> dict[str, str]:
    values = {n.removeprefix("ONEDNN_"): v for n, v in (plan.options | resolution.cmake).items()}
    values.pop("DNNL_TARGET_ARCH", None)
    return values | {"BUILD_GRAPH": "ON" if resolution.graph else "OFF"}


def unread(plan: Plan, resolution: Resolution) -> list[str]:
    """The options for tests and tools, and those whose value is a folder of the tree."""
    values = _values(plan, resolution)
    return sorted(n for n in values if _NOT_THE_LIBRARYS.fullmatch(n) or values[n].startswith(TREE))


def calls(plan: Plan, resolution: Resolution) -> Iterator[tuple[str, ...]]:
    """For each option that has an effect on this library, a CMake function and its arguments."""
    values = _values(plan, resolution)
    idle = {*unread(plan, resolution), *_HONOURED}
    idle.update(
        () if resolution.has_cpu else _OF_THE_CPU, () if resolution.has_gpu else _OF_THE_GPU
    )
    idle.update(() if resolution.graph else ["ENABLE_GRAPH_DUMP"])
    for name in sorted(values.keys() - idle):
        value, switch = values[name], SWITCHES.get(name)
        if switch and switch.has_its_sources(values):
            yield "dnnl_switch", name, value, switch.flag(not is_true(value))
        else:
            yield "dnnl_settled", name, value, *filter(None, [_LESSER.get((name, value))])


def package_variables(plan: Plan, resolution: Resolution) -> dict[str, str]:
    """What `find_package(dnnl)` sets with stock oneDNN."""
    found = dict(_RUNTIME.findall(plan.headers["dnnl_config.h"]))
    found.setdefault("DNNL_GPU_VENDOR", "INTEL" if resolution.has_gpu else "NONE")
    found["DNNL_BLAS_VENDOR"] = _values(plan, resolution).get("BLAS_VENDOR", "NONE")
    if "sycl" in resolution.optional_apis:
        found["DNNL_COMPILE_FLAGS"] = "-fsycl"
    elif any("OpenCL" in library for library in plan.libraries):
        found["DNNL_COMPILE_FLAGS"] = "-DCL_TARGET_OPENCL_VERSION=220"
    return found
