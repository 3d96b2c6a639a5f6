"""oneDNN's CMake options, from release 3.3 to 3.13, by what an import does with them."""

import re

from onednn_config.upstream import catalog

WORKLOAD = "ONEDNN_ENABLE_WORKLOAD"
PRIMITIVE = "ONEDNN_ENABLE_PRIMITIVE"
CPU_ISA = "ONEDNN_ENABLE_PRIMITIVE_CPU_ISA"
GPU_ISA = "ONEDNN_ENABLE_PRIMITIVE_GPU_ISA"
GEMM = "ONEDNN_ENABLE_GEMM_KERNELS_ISA"
CPU_RUNTIME = "ONEDNN_CPU_RUNTIME"
GPU_RUNTIME = "ONEDNN_GPU_RUNTIME"
GRAPH = "ONEDNN_BUILD_GRAPH"
GROUP_NORM = catalog.PRIMITIVE["group_normalization"].define
"""Before 3.8 the list cannot name this primitive, so it is set as a variable of its own."""
GPU_VENDOR = "ONEDNN_GPU_VENDOR"
TARGET_ARCH = "ONEDNN_TARGET_ARCH"
VERBOSE = "ONEDNN_VERBOSE"
"""Also the variable that a run reads."""


def _options(words: str) -> list[str]:
    return [f"ONEDNN_{word}" for word in words.split()]


SELECTING = {
    WORKLOAD: "--workload",
    PRIMITIVE: "--primitives",
    CPU_ISA: "--cpu-isa",
    GPU_ISA: "--gpu-isa",
    GEMM: "--gemm",
    CPU_RUNTIME: "--threading",
    GPU_RUNTIME: "--gpu-isa",
    GRAPH: "--with or --without graph",
    GROUP_NORM: "--with group_normalization",
}
"""Those that become fields of the selection, with the flag that gives the same."""

DEFAULTS = {
    **dict.fromkeys(
        _options("""VERBOSE ENABLE_PRIMITIVE_CACHE ENABLE_MAX_CPU_ISA ENABLE_CPU_ISA_HINTS
            ENABLE_JIT_PROFILING ENABLE_ITT_TASKS"""),
        "ON",
    ),
    **dict.fromkeys(
        _options("""ENABLE_CONCURRENT_EXEC DISABLE_GPU_REF_KERNELS SAFE_RBP EXPERIMENTAL
            EXPERIMENTAL_SPARSE EXPERIMENTAL_UKERNEL EXPERIMENTAL_PROFILING EXPERIMENTAL_LOGGING
            EXPERIMENTAL_GROUPED_MEMORY EXPERIMENTAL_SYCL_KERNEL_COMPILER ENABLE_STACK_CHECKER
            ENABLE_MEM_DEBUG DEV_MODE"""),
        "OFF",
    ),
    "ONEDNN_ARCH_OPT_FLAGS": "HOSTOPTS",
    "ONEDNN_BLAS_VENDOR": "NONE",
}
"""Those that change the library, with the default that they have in every release."""

OTHERS = _options("""WERROR BUILD_FOR_CI TEST_SET CODE_COVERAGE USE_CLANG_SANITIZER USE_CLANG_TIDY
    ENABLE_GRAPH_DUMP DPCPP_HOST_COMPILER INTERNAL_ENABLE_GENERIC_SYCL_KERNELS
    EXPERIMENTAL_GRAPH_COMPILER_BACKEND EXPERIMENTAL_GRAPH_COMPILER_CPU_JIT
    EXPERIMENTAL_GRAPH_COMPILER_CPU_LLVM_CONFIG""")
"""Passed on if somebody chose them, which a cache does not tell."""

PLACEMENT = _options("""LIBRARY_TYPE LIBRARY_NAME BUILD_TESTS BUILD_EXAMPLES BUILD_DOC INSTALL_MODE
    DOC_VERSIONS_JSON OCL_INCLUDE_DIR ZE_INCLUDE_DIR""")
"""On how and where the library is built, which `build` decides."""

ACL, _ = FOREIGN = _options("AARCH64_USE_ACL AMD_SYCL_KERNELS_TARGET_ARCH")
PLATFORM = (TARGET_ARCH, GPU_VENDOR, *FOREIGN)

ALL = frozenset({*SELECTING, *DEFAULTS, *OTHERS, *PLACEMENT, *PLATFORM})

PREFIX = "(?:ONEDNN|DNNL|MKLDNN)_"
PREFIXED = re.compile(rf"{PREFIX}[A-Z]\w*+|{GROUP_NORM}", re.ASCII | re.IGNORECASE)


def canonical(name: str) -> str:
    """The ONEDNN_ spelling of a name that PREFIXED matches."""
    return re.sub(f"^{PREFIX}", "ONEDNN_", name.upper())


def is_option(name: str) -> bool:
    return canonical(name) in ALL


def mentioned(text: str) -> dict[str, str]:
    """The options that `text` names anywhere, each with a spelling that it has there."""
    return {
        canonical(name): name.upper()
        for name in sorted(set(PREFIXED.findall(text)))
        if is_option(name)
    }
