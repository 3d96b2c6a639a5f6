"""The system and architecture that a library is for. No other module knows one by name."""

import platform
from dataclasses import dataclass

from onednn_config import catalog
from onednn_config.errors import InputError

REFERENCE_LOOP, PLAIN_CODE, GENERATED_KERNEL = range(3)
"""The classes of implementation, slowest first."""


@dataclass(frozen=True, kw_only=True)
class Target:
    name: str
    title: str
    host: tuple[str, str]
    """What platform.system() and platform.machine() say where it is native."""
    macros: tuple[str, ...]
    """Defined as 1 by its compilers or by oneDNN's headers."""
    foreign_macros: tuple[str, ...]
    """Never defined, so that code under them needs nothing."""
    foreign_folders: tuple[str, ...]
    """The names of those that hold other architectures' and vendors' code."""
    cpu_isas: tuple[catalog.Isa, ...]
    """A ladder: each step includes those before it."""
    isa_constants: tuple[str, ...]
    """For each step, its name in dnnl_cpu_isa_t and in ONEDNN_MAX_CPU_ISA."""
    kernel_folder: str
    generator_words: str
    """A pattern for the words that mark a source which generates kernels."""
    heavy_headers: tuple[str, ...]
    """What most CPU sources include, and is worth precompiling."""
    link_name: str
    """What -ldnnl finds."""
    shared_name: str
    static_name: str
    slow_words: tuple[frozenset[str], ...]
    """The words in the names of reference loops, then of plain C++ implementations."""

    def isa_constant(self, step: str, offset: int = 0) -> str:
        return self.isa_constants[[isa.name for isa in self.cpu_isas].index(step) + offset]

    def speed_class(self, implementation: str) -> int | None:
        """A name such as conv:any+ref:any is as slow as its slowest part."""
        ranks = []
        loops, plain = self.slow_words
        for part in implementation.split("+"):
            words = part.replace("_", ":").split(":")
            if loops & {*words}:
                ranks.append(REFERENCE_LOOP)
            elif plain & {*words} or ("gemm" in words and words[0] != "jit"):
                ranks.append(PLAIN_CODE)
            elif any(word.startswith(("jit", "brg")) for word in words):
                ranks.append(GENERATED_KERNEL)
        # A wrapper called ref does its work in the parts that follow it.
        return min(ranks[1:] if ranks[1:] and ranks[0] == REFERENCE_LOOP else ranks, default=None)

    def require_native(self) -> None:
        """Its programs are run directly, so they are built and verified where it is native."""
        if (platform.system(), platform.machine()) != self.host:
            raise InputError(
                f"building needs {self.title}",
                "Elsewhere, give `resolve --format cmake` to oneDNN's own CMake.",
            )


LINUX_X86_64 = Target(
    name="linux-x86_64",
    title="Linux on x86-64",
    host=("Linux", "x86_64"),
    macros=("DNNL_X64", "__x86_64__", "__linux__"),
    foreign_macros=("DNNL_AARCH64", "DNNL_PPC64", "DNNL_S390X", "DNNL_RV64", "_WIN32"),
    foreign_folders=("aarch64", "xbyak_aarch64", "ppc64", "s390x", "rv64", "nvidia", "amd"),
    cpu_isas=catalog.CPU_ISAS,
    isa_constants=("sse41", "avx2", "avx512_core", "avx512_core_amx"),
    kernel_folder="src/cpu/x64/",
    generator_words="Xbyak|generate|Xmm|Vmm|Zmm",
    heavy_headers=("src/cpu/x64/jit_generator.hpp", "src/common/primitive.hpp"),
    link_name="libdnnl.so",
    shared_name="libdnnl.so.3",
    static_name="libdnnl.a",
    slow_words=(frozenset({"ref"}), frozenset({"simple", "ncsp", "nspc"})),
)
DEFAULT = LINUX_X86_64
