"""The programs that make a library, and the environment in which they do."""

import shlex
from dataclasses import dataclass

from onednn_config.machine.linkers import Linker

PORTABLE_GLIBC = (2, 28)
"""That of manylinux_2_28, RHEL 8 and Debian 10."""


@dataclass(frozen=True, kw_only=True)
class Toolchain:
    compiler: tuple[str, ...]
    c_compiler: str
    is_clang: bool
    version: str
    linker: Linker
    linker_flags: tuple[str, ...]
    """What chooses the linker, unless the user's flags do, and makes it work."""
    linker_version: str
    binutils: dict[str, str]
    """The paths of nm, strip, objcopy, ar and GNU ld, by those names."""
    binutils_version: str
    environment: dict[str, str]
    """The variables through which users change what is found and passed."""
    openmp_library: str
    """The path of the OpenMP runtime to link to, if the selection names one."""
    glibc: tuple[int, ...]
    """The release that it builds against. Empty for another C library."""

    @property
    def has_old_glibc(self) -> bool:
        return () < self.glibc <= PORTABLE_GLIBC

    @property
    def variables(self) -> dict[str, str]:
        """The environment that makes CMake use this toolchain."""
        linking = " ".join([self.environment.get("LDFLAGS", ""), *self.linker_flags]).strip()
        chosen = {"CC": self.c_compiler, "CXX": shlex.join(self.compiler), "LDFLAGS": linking}
        # CMake would also compile its own probes through these, and fail if a launcher is down.
        no_launchers = {f"CMAKE_{name}_COMPILER_LAUNCHER": "" for name in ("C", "CXX")}
        return self.environment | chosen | no_launchers
