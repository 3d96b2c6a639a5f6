"""The programs that make a library, as values that know their own flags."""

import shlex
from dataclasses import dataclass

from onednn_config.machine.linkers import Linker

FAST, MIXED, SMALL, TABLE = ROLES = "fast", "mixed", "small", "table"
"""What a source's code does at run time, fastest first."""

_OPTIMISATION = {
    # Drivers and reference loops keep upstream's flags.
    FAST: (),
    # A generator and its driver in one file. The loops over data are in the generated kernel.
    MIXED: ("-O2",),
}
_IN_PLACE_OF = {"-std=c++11": ("-std=c++14", "-fno-sized-deallocation")}
"""In C++14 Xbyak's registers are constants. Before, each object has 5 kB of code to set them."""
NO_CLOSURE_NAMES = "-U__cpp_rtti"
"""libstdc++ then keeps no type name for a lambda in a std::function. dynamic_cast still works."""
KEEPS_BIT_FIELDS = "-fno-ipa-modref"
"""gcc 12 drops a store to a bit field before a call that sets its neighbours.

Upstream's -O3 inlines those calls. Without inlining, GPU instructions lose their destination.
"""
SMALLEST = "-Oz"
"""gcc has it from 12. It makes kernel generators 2% smaller than -Os does."""
PORTABLE_GLIBC = (2, 28)
"""That of manylinux_2_28, RHEL 8 and Debian 10."""
_ALWAYS = ("-pipe", "-ffunction-sections", "-fdata-sections", "-Winvalid-pch")


@dataclass(frozen=True, kw_only=True)
class Family:
    """gcc or clang."""

    name: str
    macros: tuple[tuple[str, str], ...]
    """Its own macros that the implementation lists read."""
    flags: tuple[str, ...]
    small_flags: tuple[str, ...]
    """For kernel generators and descriptors, which run once for each primitive that is created."""
    table_flags: tuple[str, ...]
    """For the machine-written GEMM generators and catalogs: straight lists, run once."""
    linkers: tuple[str, ...]
    """Best first. Only gold folds gcc's code, since lld needs clang's address tables for that."""
    has_portable_pch: bool
    """Whether a precompiled header made in one folder serves in another."""

    def optimisation(self, role: str) -> tuple[str, ...]:
        return (_OPTIMISATION | {SMALL: self.small_flags, TABLE: self.table_flags})[role]


GCC = Family(
    name="gcc",
    macros=(("__GNUC__", "12"),),
    flags=(),
    small_flags=("-Os",),
    table_flags=("-O1", "-fno-inline"),
    linkers=("gold", "mold", "lld"),
    has_portable_pch=True,
)
CLANG = Family(
    name="clang",
    macros=(("__GNUC__", "4"), ("__clang__", "1")),
    flags=("-Xclang", "-fno-pch-timestamp"),
    # Its -Os still inlines much that gcc's does not.
    small_flags=("-Oz",),
    table_flags=("-Oz",),
    linkers=("lld", "gold", "mold"),
    has_portable_pch=False,
)


@dataclass(frozen=True, kw_only=True)
class Toolchain:
    compiler: tuple[str, ...]
    c_compiler: str
    family: Family
    version: str
    linker: Linker
    linker_flags: tuple[str, ...]
    """What chooses the linker, unless the user's flags do, and makes it work."""
    nm: str = "nm"
    strip: str = "strip"
    objcopy: str = "objcopy"
    ar: str = "ar"
    ld: str = "ld"
    """GNU ld, which joins the objects of a static library."""
    environment: tuple[tuple[str, str], ...] = ()
    """The variables through which users change what is found and passed."""
    takes_users_flags: bool = True
    guard_flags: tuple[str, ...] = ()
    """Against this compiler's faults, wherever upstream's optimisation is changed."""
    has_smallest: bool = False
    include_flags: tuple[str, ...] = ()
    """For SYCL's headers, which the compiler finds by itself only when it compiles device code."""
    format_flags: tuple[str, ...] = ()
    """What the target's object format asks for."""
    openmp_library: str = ""
    """The path of the OpenMP runtime to link to, if the selection names one."""
    linker_version: str = ""
    binutils_version: str = ""
    glibc: tuple[int, ...] = ()
    """The release that it builds against. Empty for another C library."""

    @property
    def has_old_glibc(self) -> bool:
        return () < self.glibc <= PORTABLE_GLIBC

    @property
    def variables(self) -> dict[str, str]:
        """Set for every child, or scikit-build-core would choose the compiler that built Python."""
        linking = " ".join([dict(self.environment).get("LDFLAGS", ""), *self.linker_flags]).strip()
        chosen = {"CC": self.c_compiler, "CXX": shlex.join(self.compiler), "LDFLAGS": linking}
        theirs = dict(self.environment) if self.takes_users_flags else {}
        flags = {name: theirs.get(name, "") for name in ("CFLAGS", "CXXFLAGS", "ASMFLAGS")}
        # CMake compiles only its own probes, which a launcher that is down would fail.
        return chosen | flags | {f"CMAKE_{name}_COMPILER_LAUNCHER": "" for name in ("C", "CXX")}

    def compile_command(self, upstream: tuple[str, ...], role: str) -> list[str]:
        """Upstream's compiler and flags, optimised for `role`."""
        own = (SMALLEST,) if role == SMALL and self.has_smallest else self.family.optimisation(role)
        own += self.guard_flags if own else ()
        kept = (flag for flag in upstream if not (own and flag.startswith("-O")))
        modern = (each for flag in kept for each in _IN_PLACE_OF.get(flag, (flag,)))
        always = (*_ALWAYS, NO_CLOSURE_NAMES, *self.family.flags)
        return [*modern, *own, *always, *self.include_flags, *self.format_flags]
