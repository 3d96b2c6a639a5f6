"""The one table of compiler and linker flags, from which the CMake and Bazel files are written.

Of two rows for one role, the later wins. The rows marked as upstream's repeat what oneDNN's own
CMake passes, and a test holds them to it. Macros and include folders come from the plan.
"""

from collections.abc import Callable
from dataclasses import dataclass

from onednn_config.machine.target import X86_64
from onednn_config.plan.unity.roles import FAST, MIXED, SMALL, TABLE
from onednn_config.selection.model import Resolution

GCC, CLANG, MSVC, INTEL = ("gcc",), ("clang",), ("msvc",), ("intel",)
"""Intel's compiler also takes clang's rows."""
_EXACT_MATH = "-ffp-model=precise -fno-reciprocal-math"


@dataclass(frozen=True)
class Row:
    flags: str
    compilers: tuple[str, ...] = GCC + CLANG
    roles: tuple[str, ...] = ()
    """Empty for every role."""
    since: int = 0
    """The first major version of the compiler that has the flags."""
    cxx_only: bool = False
    optimised: bool = False
    """A Debug build goes without."""
    unless: str = ""
    """The row yields to a parent project whose own flags hold this text."""
    for_users: bool = False
    """A linker flag that a program needs too, when it links the static library."""
    applies: Callable[[Resolution], bool] = lambda resolution: True


def _is_elf(resolution: Resolution) -> bool:
    return resolution.target.is_elf


def _is_windows(resolution: Resolution) -> bool:
    return not resolution.target.is_elf


def _is_x86(resolution: Resolution) -> bool:
    return resolution.target.architecture is X86_64


def _is_sycl(resolution: Resolution) -> bool:
    return "sycl" in resolution.optional_apis


def _is_listed_dll(resolution: Resolution) -> bool:
    return _is_windows(resolution) and resolution.selection.exports == "public"


COMPILING = (
    # Upstream's. MinGW gets no hardening, which would need one more DLL.
    Row("-fPIC", applies=_is_elf),
    Row("-fvisibility=internal"),
    Row("-fvisibility-inlines-hidden", cxx_only=True),
    Row("-fno-omit-frame-pointer -mno-omit-leaf-frame-pointer", applies=_is_x86),
    Row("-fstack-protector-strong", GCC, applies=_is_elf),
    Row("-fstack-protector-all", CLANG, applies=_is_elf),
    Row("-fcf-protection=full", GCC, applies=lambda r: _is_elf(r) and _is_x86(r)),
    Row(
        "-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2",
        optimised=True,
        unless="_FORTIFY_SOURCE",
        applies=_is_elf,
    ),
    # By default these compilers reorder floating-point arithmetic.
    Row(_EXACT_MATH, INTEL, applies=lambda resolution: not _is_sycl(resolution)),
    Row(_EXACT_MATH, CLANG, applies=_is_sycl),
    Row("-DNDEBUG", GCC + CLANG + MSVC, optimised=True),
    Row("/w /bigobj /Gy /Gw /GS /EHsc /DNOMINMAX /D_WIN", MSVC, applies=_is_windows),
    # The linker can drop only what has a section of its own.
    Row("-ffunction-sections -fdata-sections"),
    Row("-pipe"),
    # The library is C++14 where upstream's is C++11, and must not need that standard's `delete`.
    Row("-fno-sized-deallocation", cxx_only=True),
    # libstdc++ then keeps no type name for a lambda in a std::function. dynamic_cast still works.
    Row("-U__cpp_rtti", cxx_only=True),
    # A parent's warnings are for its own code. There is no -w: a macro that one source of a unity
    # group redefines for another must be seen.
    Row("-Wno-error -Wno-all -Wno-extra"),
    Row("-Wno-subobject-linkage", GCC, cxx_only=True),
    Row("-Wno-stringop-overflow", GCC),
    Row("-Wno-pass-failed", CLANG),
    # Without this, a precompiled header is refused once its inputs have been copied.
    Row("-Xclang -fno-pch-timestamp", CLANG, cxx_only=True),
    Row("-Wa,-mbig-obj", applies=_is_windows),
    # Upstream marks internal functions for export too, and no list can take that back.
    Row("-Ddllexport=", applies=_is_listed_dll),
    # Each role's optimisation. `plan.unity.roles` says why they differ.
    Row("-O3", roles=(FAST,), optimised=True),
    Row("-O2", roles=(MIXED,), optimised=True),
    # Loops and functions stay aligned. The targets of other jumps need no padding.
    Row("-falign-jumps=1", GCC, (FAST, MIXED), optimised=True),
    Row("-Os", GCC, (SMALL,), optimised=True),
    Row("-Oz", GCC, (SMALL,), since=12, optimised=True),
    Row("-O1 -fno-inline", GCC, (TABLE,), optimised=True),
    # clang's -Os still inlines much that gcc's does not.
    Row("-Oz", CLANG, (SMALL, TABLE), optimised=True),
    Row("/O2", MSVC, (FAST, MIXED), optimised=True, applies=_is_windows),
    Row("/O1", MSVC, (SMALL, TABLE), optimised=True, applies=_is_windows),
    # gcc 12 drops a store to a bit field before a call that sets its neighbours. Upstream's -O3
    # inlines those calls. Without inlining, GPU instructions lose their destination.
    Row("-fno-ipa-modref", GCC, (MIXED, SMALL, TABLE), since=11, optimised=True),
)

DEVICE_CODE = ("-fsycl", "-fno-sycl-id-queries-fit-in-int")
"""Upstream's, for the sources that hold SYCL kernels."""

LINKING = (
    Row("-Wl,-z,noexecstack,-z,relro,-z,now", applies=_is_elf),  # Upstream's.
    Row("-Wl,--gc-sections", for_users=True),
    Row("/OPT:REF", MSVC, for_users=True, applies=_is_windows),
    Row("-Wl,-O2,--as-needed"),
    # A source that the plan missed must fail the link, and not the program that loads the library.
    # clang leaves a sanitizer's functions to that program.
    Row("-Wl,-z,defs", unless="-fsanitize", applies=_is_elf),
    Row("-Wl,--no-insert-timestamp", applies=_is_windows),
    # The export list filters only what this flag exports.
    Row("-Wl,--export-all-symbols", applies=_is_listed_dll),
)

LINK_FLAG_OF = {
    "Threads": "-pthread",
    "OpenMP": "-fopenmp",
    "TBB": "-ltbb",
    "ACL": "-larm_compute",
    "OpenCL": "-lOpenCL",
    "SYCL": "-fsycl",
}
"""For Bazel and pkg-config, which do not search for a package as CMake does."""

BLAS_VENDORS = {
    "MKL": ("Intel10_64_dyn", "mkl_cblas.h", "-lmkl_rt"),
    "OPENBLAS": ("OpenBLAS", "cblas.h", "-lopenblas"),
    "ARMPL": ("Arm_mp", "armpl.h", "-larmpl_mp"),
    "ANY": ("All", "cblas.h", "-lblas"),
}
"""For each value of ONEDNN_BLAS_VENDOR, its name in CMake's FindBLAS, its header and its flag."""
