"""The system and architecture that a library is for. No other module knows one by name."""

import platform
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from onednn_config.upstream import catalog

OPENMP_LIBRARY = re.compile(r"lib[gi]?omp5?(-[\w-]{1,40})?\.so(\.[\d.]{1,20})?", re.ASCII)
"""GNU's, Intel's or LLVM's. A wheel puts a hash into the name of the copy that it brings."""

REFERENCE_LOOP, PLAIN_CODE, GENERATED_KERNEL = range(3)
"""The classes of implementation, slowest first."""

_REFERENCE_WORDS, _PLAIN_WORDS = SLOW_WORDS = {"ref"}, {"simple", "ncsp", "nspc"}
"""The words in the names of reference loops, then of plain C++ implementations."""
_OTHER_ARCHITECTURES = ("DNNL_PPC64", "DNNL_S390X", "DNNL_RV64")
_OTHER_FOLDERS = ("ppc64", "s390x", "rv64", "nvidia", "amd")


def speed_class(implementation: str) -> int | None:
    """A name such as conv:any+ref:any is as slow as its slowest part."""
    ranks = []
    for part in implementation.split("+"):
        words = part.replace("_", ":").split(":")
        if "acl" in words:
            ranks.append(GENERATED_KERNEL)
        elif _REFERENCE_WORDS & {*words}:
            ranks.append(REFERENCE_LOOP)
        elif _PLAIN_WORDS & {*words} or ("gemm" in words and words[0] != "jit"):
            ranks.append(PLAIN_CODE)
        elif any(word.startswith(("jit", "brg")) for word in words):
            ranks.append(GENERATED_KERNEL)
    # A wrapper called ref does its work in the parts that follow it.
    return min(ranks[1:] if ranks[1:] and ranks[0] == REFERENCE_LOOP else ranks, default=None)


@dataclass(frozen=True, kw_only=True)
class Architecture:
    title: str
    machines: tuple[str, ...]
    """What platform.machine() and CMake call it. The first is given to CMake."""
    upstream_name: str
    """Its value of DNNL_TARGET_ARCH."""
    macro: str
    """Its compilers define it."""
    cpu_isas: tuple[catalog.Isa, ...]
    """A ladder: each step includes those before it."""
    isa_masks: tuple[int, ...]
    """For each step, the bits that dnnl_get_effective_cpu_isa then has."""
    isa_limits: tuple[str, ...]
    """For each step, a value of ONEDNN_MAX_CPU_ISA that allows no more."""
    vector_bytes: Mapping[str, int] = field(default_factory=dict, hash=False)
    """For the steps whose kernels are right only on a CPU with vectors of exactly this width."""
    has_isa_options: bool
    """Upstream's options for CPU and GEMM ISAs apply, and it has GEMM generators."""
    kernel_folder: str
    assembler_folders: tuple[str, ...] = ()
    """Of an assembler that has sources. They are not in oneDNN's style, and cannot be read."""
    generator_words: str
    """A pattern for the words that mark a source which generates kernels."""
    baseline_flags: tuple[str, ...]
    """Upstream's default for ONEDNN_ARCH_OPT_FLAGS."""

    @property
    def ladder(self) -> list[str]:
        return [isa.name for isa in self.cpu_isas]

    @property
    def heavy_headers(self) -> tuple[str, ...]:
        """What most CPU sources include, and is worth precompiling."""
        return f"{self.kernel_folder}jit_generator.hpp", "src/common/primitive.hpp"


X86_64 = Architecture(
    title="x86-64",
    machines=("x86_64", "AMD64", "amd64"),
    upstream_name="X64",
    macro="__x86_64__",
    cpu_isas=catalog.CPU_ISAS,
    isa_masks=(0x1, 0x7, 0x27, 0xFEF),
    isa_limits=("SSE41", "AVX2", "AVX512_CORE", "AVX512_CORE_AMX"),
    has_isa_options=True,
    kernel_folder="src/cpu/x64/",
    generator_words="Xbyak|generate|Xmm|Vmm|Zmm",
    baseline_flags=("-msse4.1",),
)
AARCH64 = Architecture(
    title="AArch64",
    machines=("aarch64", "arm64"),
    upstream_name="AARCH64",
    macro="__aarch64__",
    cpu_isas=catalog.ARM_ISAS,
    isa_masks=(0x1, 0x3, 0x7, 0x27),
    # 3.7 misspells the names of the SVE widths, and so reads none of them.
    isa_limits=("ADVANCED_SIMD",) * 4,
    vector_bytes={"sve128": 16, "sve256": 32, "sve512": 64},
    has_isa_options=False,
    kernel_folder="src/cpu/aarch64/",
    assembler_folders=("/xbyak_aarch64/",),
    generator_words="Xbyak_aarch64|generate|[XZV]Reg|TReg",
    baseline_flags=(),
)


@dataclass(frozen=True, kw_only=True)
class Emulator:
    programs: tuple[str, ...]
    package: str
    cpus: tuple[tuple[str, str], ...] = (("", ""),)
    """The step of the ladder and QEMU's name, for each CPU that a library is run on."""


@dataclass(frozen=True, kw_only=True)
class Target:
    name: str
    aliases: tuple[str, ...]
    system: str
    """As platform.system() and CMake call it."""
    architecture: Architecture
    system_macro: str
    foreign_macros: tuple[str, ...]
    """Never defined, so that code under them needs nothing."""
    foreign_folders: tuple[str, ...]
    """The names of those that hold other architectures' and vendors' code."""
    cross_compiler: str
    cross_packages: tuple[str, str]
    """Debian's and Fedora's."""
    emulator: Emulator
    wheel_platform: str
    link_name: str = "libdnnl.so"
    """What -ldnnl finds."""
    shared_name: str = "libdnnl.so.3"
    shared_folder: str = "lib"
    static_name: str = "libdnnl.a"
    is_elf: bool = True
    has_gpu_engine: bool = False

    @property
    def title(self) -> str:
        return f"{self.system} on {self.architecture.title}"

    @property
    def compiler_macros(self) -> tuple[str, ...]:
        return self.architecture.macro, self.system_macro

    @property
    def macros(self) -> tuple[str, ...]:
        """Defined as 1 by its compilers or by oneDNN's headers."""
        return f"DNNL_{self.architecture.upstream_name}", *self.compiler_macros

    @property
    def cmake_options(self) -> dict[str, str]:
        """What tells CMake to compile for this target. A native build needs nothing."""
        machine = self.architecture.machines[0]
        options = {"CMAKE_SYSTEM_NAME": self.system, "CMAKE_SYSTEM_PROCESSOR": machine}
        return {} if self.is_native else options

    @property
    def is_native(self) -> bool:
        machines = self.architecture.machines
        return platform.system() == self.system and platform.machine() in machines


LINUX_X86_64 = Target(
    name="linux-x86_64",
    aliases=("x86_64", "x64", "amd64", "linux-x64", "linux-amd64"),
    system="Linux",
    architecture=X86_64,
    system_macro="__linux__",
    foreign_macros=("DNNL_AARCH64", *_OTHER_ARCHITECTURES, "_WIN32"),
    foreign_folders=("aarch64", "xbyak_aarch64", *_OTHER_FOLDERS),
    cross_compiler="x86_64-linux-gnu-g++",
    cross_packages=("g++-x86-64-linux-gnu", "gcc-c++-x86_64-linux-gnu"),
    emulator=Emulator(programs=("qemu-x86_64",), package="qemu-user", cpus=(("avx2", "max"),)),
    wheel_platform="linux_x86_64",
    has_gpu_engine=True,
)
LINUX_AARCH64 = Target(
    name="linux-aarch64",
    aliases=("aarch64", "arm64", "linux-arm64"),
    system="Linux",
    architecture=AARCH64,
    system_macro="__linux__",
    foreign_macros=("DNNL_X64", *_OTHER_ARCHITECTURES, "_WIN32"),
    foreign_folders=("x64", "xbyak", *_OTHER_FOLDERS),
    cross_compiler="aarch64-linux-gnu-g++",
    cross_packages=("g++-aarch64-linux-gnu", "gcc-c++-aarch64-linux-gnu"),
    emulator=Emulator(
        programs=("qemu-aarch64", "qemu-aarch64-static"),
        package="qemu-user",
        cpus=(
            ("asimd", "max,sve=off"),
            *((f"sve{bits}", f"max,sve{bits}=on") for bits in (128, 256, 512)),
        ),
    ),
    wheel_platform="linux_aarch64",
)
WINDOWS_X86_64 = replace(
    LINUX_X86_64,
    name="windows-x86_64",
    aliases=("windows", "win64", "windows-x64", "windows-amd64"),
    system="Windows",
    system_macro="_WIN32",
    foreign_macros=("DNNL_AARCH64", *_OTHER_ARCHITECTURES, "__linux__"),
    cross_compiler="x86_64-w64-mingw32-g++",
    cross_packages=("g++-mingw-w64-x86-64-posix", "mingw64-gcc-c++"),
    emulator=Emulator(programs=("wine", "wine64", "/usr/lib/wine/wine64"), package="wine64"),
    wheel_platform="win_amd64",
    link_name="libdnnl.dll.a",
    shared_name="dnnl.dll",
    shared_folder="bin",
    is_elf=False,
    has_gpu_engine=False,
)
TARGETS = {each.name: each for each in (LINUX_X86_64, LINUX_AARCH64, WINDOWS_X86_64)}
CHOICES = tuple(
    catalog.Choice(name=each.name, summary=each.title, aliases=each.aliases)
    for each in TARGETS.values()
)


def named(name: str | None) -> Target:
    """None is this machine's own, or Linux on x86-64 on a machine that is no target."""
    if name:
        return TARGETS[name]
    return next((each for each in TARGETS.values() if each.is_native), LINUX_X86_64)
