"""The programs and packages that a build needs, checked before any long work."""

import os
import platform
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import psutil

from onednn_config import catalog, process
from onednn_config.errors import InputError
from onednn_config.model import Resolution

MEMORY_PER_JOB = 3 * 10**9
_FLAG_VARIABLES = ("CFLAGS", "CXXFLAGS", "LDFLAGS")


@dataclass(frozen=True)
class Toolchain:
    compiler: tuple[str, ...]
    c_compiler: str
    version: str
    is_clang: bool
    has_gold: bool
    environment: tuple[str, ...]
    """The variables through which users change what CMake finds and passes."""

    @property
    def variables(self) -> dict[str, str]:
        """Set for every child, or scikit-build-core would choose the compiler that built Python."""
        return {"CC": self.c_compiler, "CXX": shlex.join(self.compiler)}

    @property
    def macros(self) -> dict[str, str]:
        """The compiler's own macros that the implementation lists read."""
        return {"__clang__": "1"} if self.is_clang else {}


def missing(what: str, debian: str, fedora: str) -> InputError:
    return InputError(
        f"{what} is missing",
        f"Install it with `sudo apt-get install {debian}` (Fedora: `sudo dnf install {fedora}`).",
    )


def _accepts(compiler: tuple[str, ...], code: str, *flags: str) -> bool:
    command = [*compiler, *shlex.split(os.environ.get("CXXFLAGS", "")), "-x", "c++", "-", *flags]
    return subprocess.run(command, input=code.encode(), capture_output=True).returncode == 0


def _check_packages(compiler: tuple[str, ...], resolution: Resolution) -> None:
    def has_header(name: str, *flags: str) -> bool:
        return _accepts(compiler, f"#if !__has_include(<{name}>)\n#error\n#endif", "-E", *flags)

    options = dict(resolution.selection.options)
    if resolution.has_gpu and catalog.parse_version(resolution.onednn) < (3, 13):
        elsewhere = "OPENCLROOT" in os.environ
        if not elsewhere and not has_header("CL/cl.h"):
            raise missing("OpenCL's development package", "ocl-icd-opencl-dev", "ocl-icd-devel")
    threading = resolution.selection.threading if resolution.has_cpu else None
    if threading == "openmp" and not has_header("omp.h", "-fopenmp"):
        raise missing("The compiler's OpenMP runtime", "libomp-dev", "libomp-devel")
    if threading == "tbb" and "TBBROOT" not in os.environ | options and not has_header("tbb/tbb.h"):
        raise missing("oneTBB", "libtbb-dev", "tbb-devel")


def _chosen(variable: str, default: str) -> str:
    """The compiler in `variable`. Another name for the default one would miss the object cache."""
    name = os.environ.get(variable, "").strip() or default
    given, usual = shutil.which(name), shutil.which(default)
    return default if given and usual and Path(given).samefile(usual) else name


def find(resolution: Resolution) -> Toolchain:
    """The compiler that CXX names, or the system's, with all that `resolution` needs."""
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise InputError(
            "building needs Linux on x86-64",
            "Elsewhere, give `resolve --format cmake` to oneDNN's own CMake.",
        )
    c_default, default = ("gcc", "g++") if shutil.which("g++") else ("cc", "c++")
    compiler = tuple(shlex.split(_chosen("CXX", default)))
    if not shutil.which(compiler[0]):
        raise missing(f"The C++ compiler ({compiler[0]})", "g++", "gcc-c++")
    for tool, debian in (("cmake", "cmake"), ("ninja", "ninja-build"), ("nm", "binutils")):
        if not shutil.which(tool, path=process.search_path()):
            raise missing(tool, debian, debian)
    if not _accepts(compiler, "", "-E"):
        raise missing(f"A C++ compiler that works ({compiler[0]} does not)", "g++", "gcc-c++")
    _check_packages(compiler, resolution)
    version = subprocess.run([*compiler, "--version"], capture_output=True, text=True).stdout
    return Toolchain(
        compiler=compiler,
        c_compiler=_chosen("CC", c_default),
        version=version.partition("\n")[0],
        is_clang="clang" in version.lower(),
        has_gold=shutil.which("ld.gold") is not None,
        environment=tuple(os.environ.get(name, "") for name in _FLAG_VARIABLES),
    )


def default_jobs() -> int:
    """One job a core, as far as the memory goes. A container's limits count."""
    cores, memory = len(os.sched_getaffinity(0)), psutil.virtual_memory().available
    cgroup = Path("/sys/fs/cgroup")
    if (file := cgroup / "memory.max").is_file() and (limit := file.read_text().strip()).isdigit():
        memory = min(memory, int(limit))
    if (file := cgroup / "cpu.max").is_file() and (share := file.read_text().split())[0].isdigit():
        cores = min(cores, -(-int(share[0]) // int(share[1])))
    return max(1, min(cores, memory // MEMORY_PER_JOB))
