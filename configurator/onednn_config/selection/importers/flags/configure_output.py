"""Read what oneDNN's CMake prints while it configures."""

import re

from onednn_config.selection.importers.flags import names
from onednn_config.selection.importers.flags.found import Found

_VALUES = {
    "workload": names.WORKLOAD,
    "primitives": names.PRIMITIVE,
    "primitive CPU ISA": names.CPU_ISA,
    "primitive GPU ISA": names.GPU_ISA,
    "GeMM kernels ISA": names.GEMM,
}
_STATEMENTS = {
    "Graph component is enabled": (names.GRAPH, "ON"),
    "GPU support is enabled (OpenCL)": (names.GPU_RUNTIME, "OCL"),
    "DPC++ support is enabled": (names.GPU_RUNTIME, "SYCL"),
    "DPC++ support is enabled (CUDA)": (names.GPU_VENDOR, "NVIDIA"),
    "DPC++ support is enabled (HIP)": (names.GPU_VENDOR, "AMD"),
    "Primitive cache is disabled": ("ONEDNN_ENABLE_PRIMITIVE_CACHE", "OFF"),
    "Experimental features are enabled": ("ONEDNN_EXPERIMENTAL", "ON"),
    "Experimental functionality for sparse": ("ONEDNN_EXPERIMENTAL_SPARSE", "ON"),
    "Experimental functionality for ukernels": ("ONEDNN_EXPERIMENTAL_UKERNEL", "ON"),
    "Experimental logging": ("ONEDNN_EXPERIMENTAL_LOGGING", "ON"),
    "Experimental profiling": ("ONEDNN_EXPERIMENTAL_PROFILING", "ON"),
}
_ENABLED = re.compile(rf"-- Enabled ({'|'.join(_VALUES)}):[ \t]*+([\w;]*+)")
_COPIED = re.compile(r"-- DNNL compat: set (\w++) to \w++ with value `([^`\n]*+)`")


def read(text: str, found: Found) -> None:
    for name, value in _COPIED.findall(text):
        found.set(name, value)
    if not (enabled := _ENABLED.findall(text)):
        return
    for title, value in enabled:
        found.set(_VALUES[title], value, generated=True)
    for statement, (name, value) in _STATEMENTS.items():
        if f"-- {statement}" in text:
            found.set(name, value, generated=True)
    if all(names.canonical(each.name) != names.CPU_RUNTIME for each in found.settings):
        found.notes.append(
            f"CMake's output does not give {names.CPU_RUNTIME}. OpenMP is taken, unless "
            "--threading gives another."
        )
