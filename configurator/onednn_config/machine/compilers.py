"""Find the compiler, the linker and binutils for a target."""

import os
import platform
import re
import shlex
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from onednn_config.machine import linkers, openmp, sycl
from onednn_config.machine.linkers import Linker
from onednn_config.machine.target import Target
from onednn_config.machine.toolchain import Toolchain
from onednn_config.util import process
from onednn_config.util.errors import InputError

MEMORY_PER_JOB = 3 * 10**9
_VARIABLES = (
    *("CFLAGS", "CXXFLAGS", "LDFLAGS", "ASM", "ASMFLAGS"),
    *("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_RUN_PATH"),
    *("COMPILER_PATH", "GCC_EXEC_PREFIX", "CMAKE_PREFIX_PATH", "CMAKE_TOOLCHAIN_FILE"),
    *("OPENCLROOT", "TBBROOT", "ACL_ROOT_DIR"),
)
_CHOOSE_A_LINKER = ("-fuse-ld=", "--ld-path=")
_NO_LINKER_SCRIPTS = ("-fno-link-libatomic", "-shared-libgcc")
"""gcc 16 links these two through scripts that mold 2.40 cannot read."""
_COMPLAINT = re.compile("error|fatal")
_NO_ROOM = re.compile("No space left|File size limit|File too large|quota exceeded")
_C_NAMES = {"clang++": "clang", "g++": "gcc", "icpx": "icx"}
WAY_OUT = "oneDNN's own CMake takes `resolve --format cmake` anywhere."


def missing(what: str, debian: str, fedora: str) -> InputError:
    return InputError(
        f"{what} is missing",
        f"Install it with `sudo apt-get install {debian}` (Fedora: `sudo dnf install {fedora}`).",
    )


def _words(variable: str, text: str | None = None) -> list[str]:
    try:
        return shlex.split(os.environ.get(variable, "") if text is None else text)
    except ValueError as error:
        raise InputError(f"{variable} cannot be read: {error}", "Check its quotes.") from None


def accepts(compiler: tuple[str, ...], code: str, *flags: str) -> bool:
    command = [*compiler, *_words("CXXFLAGS"), "-x", "c++", "-", *flags]
    return process.run(command, text=code).returncode == 0


def _require_sycl(compiler: tuple[str, ...]) -> None:
    header = sycl.beside(compiler[0], "include/sycl/sycl.hpp")
    if not (header and accepts(compiler, "", "-E", sycl.DEVICE_PASS)):
        state = "cannot compile SYCL" if shutil.which(compiler[0]) else "is missing"
        raise InputError(f"--gpu-runtime sycl needs DPC++, and {compiler[0]} {state}", sycl.INSTALL)


def _chosen(variable: str, default: str) -> str:
    """The compiler in `variable`. Another name for the default one would miss the object cache."""
    name = os.environ.get(variable, "").strip() or default
    given, usual = shutil.which(name), shutil.which(default)
    return default if given and usual and Path(given).samefile(usual) else name


def _linker(
    compiler: tuple[str, ...], preferred: tuple[str, ...], environment: Mapping[str, str]
) -> tuple[Linker, tuple[str, ...], str]:
    """The user's linker or the best one installed, the flags that choose it, and its version."""
    given = list(compiler)
    for name in ("CXXFLAGS", "LDFLAGS"):
        given += _words(name, environment.get(name, ""))
    chosen = [word for word in given if word.startswith(_CHOOSE_A_LINKER)]
    ours = [] if chosen else [(f"-fuse-ld={name}",) for name in preferred]
    with tempfile.TemporaryDirectory(prefix="onednn-config-") as scratch:
        for flags in (*ours, (), _NO_LINKER_SCRIPTS):
            command = [*given, *flags, "-Wl,-v", "-x", "c++", "-"]
            done = process.run(command, text="int main() {}", cwd=Path(scratch))
            if not done.returncode and (linker := linkers.identify(done.stdout)):
                return linker, flags, done.stdout.partition("\n")[0]
            if not flags:
                complaints = (line for line in done.stderr.splitlines() if _COMPLAINT.search(line))
                said = next(complaints, "it is not a known one")[:300]
    if _NO_ROOM.search(said):
        raise InputError(
            f"there is no room to link a test program in {tempfile.gettempdir()}: {said}",
            "Free some space, raise `ulimit -f`, or set TMPDIR.",
        )
    raise InputError(
        f"the linker {chosen[-1] if chosen else f'of {compiler[0]}'} cannot be used: {said}",
        "Install it, or give LDFLAGS one of -fuse-ld=bfd, gold, lld and mold.",
    )


def _program(compiler: tuple[str, ...], name: str) -> str:
    """The compiler's own copy of one of binutils, or else the one on PATH."""
    found = process.run([*compiler, f"-print-prog-name={name}"]).stdout.strip() or name
    if not (path := shutil.which(found)):
        raise missing(name, "binutils", "binutils")
    return str(Path(path).absolute())


def _c_compiler(compiler: tuple[str, ...], default: str) -> str:
    """The C compiler beside the C++ one, since upstream gives both the flags of one family."""
    folder, slash, name = compiler[0].rpartition("/")
    beside = (
        folder + slash + re.sub("|".join(map(re.escape, _C_NAMES)), lambda m: _C_NAMES[m[0]], name)
    )
    return _chosen("CC", beside if beside != compiler[0] and shutil.which(beside) else default)


def _compiles_for(compiler: tuple[str, ...], target: Target) -> bool:
    tests = (f"#ifndef {macro}\n#error\n#endif\n" for macro in target.compiler_macros)
    return accepts(compiler, "".join(tests), "-E")


def compiler_for(target: Target, default: str = "") -> tuple[str, ...]:
    """The compiler that CXX names, or else the usual one for `target`."""
    packages = ("g++", "gcc-c++") if target.is_native else target.cross_packages
    if not target.is_native:
        # Debian's plain MinGW may have no std::mutex.
        default = next(
            filter(shutil.which, [f"{target.cross_compiler}-posix"]), target.cross_compiler
        )
    compiler = tuple(
        _words("CXX", _chosen("CXX", default or ("g++" if shutil.which("g++") else "c++")))
    )
    if not shutil.which(compiler[0]):
        raise missing(f"The C++ compiler ({compiler[0]})", *packages)
    if not accepts(compiler, "", "-E"):
        raise missing(f"A C++ compiler that works ({compiler[0]} does not)", *packages)
    if not _compiles_for(compiler, target):
        raise InputError(
            f"{compiler[0]} does not compile for {target.title}",
            f"Unset CXX, or name a compiler for it there (Debian: {packages[0]}).",
        )
    return compiler


def require_linux(work: str) -> None:
    if platform.system() != "Linux":
        raise InputError(f"{work} needs Linux, as under WSL or in a container. {WAY_OUT}")


def _glibc(compiler: tuple[str, ...]) -> tuple[int, ...]:
    asking = "#include <features.h>\nglibc __GLIBC__ __GLIBC_MINOR__\n"
    said = process.run([*compiler, "-E", "-P", "-x", "c++", "-"], text=asking).stdout
    return (
        tuple(map(int, found.groups())) if (found := re.search(r"glibc (\d+) (\d+)", said)) else ()
    )


def find(
    target: Target,
    *,
    needs_sycl: bool = False,
    openmp_runtime: str = "",
    near: Sequence[Path] = (),
    flags: Mapping[str, str] = {},
) -> Toolchain:
    """`near` are folders that may hold the `openmp_runtime`, and `flags` add to the environment."""
    if needs_sycl:
        _require_sycl(tuple(_words("CXX", _chosen("CXX", sycl.COMPILER))))
    compiler = compiler_for(target, sycl.COMPILER if needs_sycl else "")
    for tool, debian in (("cmake", "cmake"), ("ninja", "ninja-build")):
        if not shutil.which(tool, path=process.search_path()):
            raise missing(tool, debian, debian)
    is_clang = not accepts(compiler, "#ifdef __clang__\n#error\n#endif", "-E")
    runtime = openmp_runtime and openmp.require(openmp_runtime, compiler, near, is_clang=is_clang)
    environment = {
        name: value for name in _VARIABLES if (value := flags.get(name, os.getenv(name)))
    }
    preferred = linkers.FOLDING["clang" if is_clang else "gcc"] if target.is_elf else ()
    linker, linker_flags, linker_version = _linker(compiler, preferred, environment)
    binutils = {name: _program(compiler, name) for name in ("nm", "strip", "objcopy", "ar", "ld")}
    return Toolchain(
        compiler=compiler,
        c_compiler=_c_compiler(compiler, "gcc" if shutil.which("g++") else "cc"),
        is_clang=is_clang,
        version=process.run([*compiler, "--version"]).stdout.partition("\n")[0],
        linker=linker,
        linker_flags=linker_flags,
        linker_version=linker_version,
        binutils=binutils,
        binutils_version=process.run([binutils["strip"], "--version"]).stdout.partition("\n")[0],
        environment=environment,
        openmp_library=str(runtime),
        glibc=_glibc((*compiler, *_words("CXXFLAGS", environment.get("CXXFLAGS", "")))),
    )


def default_jobs() -> int:
    """One job a core, as far as the memory goes. A container's limits count."""
    import psutil  # Here, since the children that verify a library have no use for it.

    cores, memory = process.cores(), psutil.virtual_memory().available
    cgroup = Path("/sys/fs/cgroup")
    if (file := cgroup / "memory.max").is_file() and (limit := file.read_text().strip()).isdigit():
        memory = min(memory, int(limit))
    if (file := cgroup / "cpu.max").is_file() and (share := file.read_text().split())[0].isdigit():
        cores = min(cores, -(-int(share[0]) // int(share[1])))
    return max(1, min(cores, memory // MEMORY_PER_JOB))
