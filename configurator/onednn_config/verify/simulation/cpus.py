"""The x86-64 CPUs that can be simulated: one for each ISA at which oneDNN's picks change.

A simulated CPU answers CPUID, so a library picks its implementations as it would there. Nothing is
computed, since the real CPU may lack those instructions.
"""

import struct
from dataclasses import dataclass

from onednn_config.selection.model import Resolution
from onednn_config.upstream import catalog
from onednn_config.verify.loader.emulation import Machine
from onednn_config.verify.loader.headers import Headers

LIMIT = "ONEDNN_MAX_CPU_ISA"
_EAX, _EBX, _ECX, _EDX = range(4)
_Features = tuple[tuple[str, int, tuple[int, ...]], ...]
"""Each is a leaf of CPUID, a register, and the bits that are set in it."""

_SSE41: _Features = (("1", _ECX, (0, 9, 19, 20, 23)), ("1", _EDX, (0, 15, 23, 25, 26)))
_AVX: _Features = (*_SSE41, ("1", _ECX, (26, 27, 28)))
_AVX2: _Features = (*_AVX, ("1", _ECX, (12, 22, 29)), ("7.0", _EBX, (3, 5, 8)))
_AVX2_VNNI: _Features = (*_AVX2, ("7.1", _EAX, (4,)))
_AVX2_VNNI_2: _Features = (*_AVX2_VNNI, ("7.1", _EDX, (4, 5)))
_AVX512: _Features = (*_AVX2, ("7.0", _EBX, (16, 17, 28, 30, 31)))
_AVX512_VNNI: _Features = (*_AVX512, ("7.0", _ECX, (11,)))
_AVX512_BF16: _Features = (*_AVX512_VNNI, ("7.1", _EAX, (5,)))
_AVX512_FP16: _Features = (*_AVX512_BF16, *_AVX2_VNNI, ("7.0", _ECX, (1, 6)), ("7.0", _EDX, (23,)))
_AMX: _Features = (*_AVX512_FP16, ("7.0", _EDX, (22, 24, 25)))
_AMX_FP16: _Features = (*_AMX, ("7.1", _EAX, (21,)))
_AVX10_2: _Features = (
    *(*_AVX512_FP16, *_AVX2_VNNI_2, ("7.1", _EAX, (31,)), ("7.1", _EDX, (10, 19, 21))),
    ("36.0", _EBX, (1, 16, 17, 18)),
)
_AMX_2: _Features = (*_AVX10_2, *_AMX_FP16, ("30.1", _EAX, tuple(range(9))))

_CORES = 32
_CACHES = ((1, 48, 1), (2, 2048, 1), (3, 61440, _CORES))
"""The level, the KiB and the cores that share it, as a recent Xeon has them."""


@dataclass(frozen=True)
class Cpu:
    name: str
    step: str
    """The lowest `--cpu-isa` that has all of its kernels."""
    upstream_name: str
    """As `dnnl_cpu_isa_t` and ONEDNN_MAX_CPU_ISA have it."""
    features: _Features

    @property
    def machine(self) -> Machine:
        """It works only with a `trapped_copy` of a library."""
        answers = _common_answers()
        for leaf, register, bits in self.features:
            answers.setdefault(leaf, [0] * 4)[register] |= sum(1 << bit for bit in bits)
        # A limit that the user has set would hide the simulated CPU.
        return Machine(self.name, self.step, variables=((LIMIT, "DEFAULT"),), cpuid=answers)

    def number_in(self, headers: Headers) -> int | None:
        """Its `dnnl_cpu_isa_t`, or None if the release does not know it."""
        return headers.constants.get(f"dnnl_cpu_isa_{self.upstream_name}")


CPUS = (
    Cpu("sse41", "sse41", "sse41", _SSE41),
    Cpu("avx", "avx2", "avx", _AVX),
    Cpu("avx2", "avx2", "avx2", _AVX2),
    Cpu("avx2-vnni", "avx2", "avx2_vnni", _AVX2_VNNI),
    Cpu("avx2-vnni-2", "avx2", "avx2_vnni_2", _AVX2_VNNI_2),
    Cpu("avx512", "avx512", "avx512_core", _AVX512),
    Cpu("avx512-vnni", "avx512", "avx512_core_vnni", _AVX512_VNNI),
    Cpu("avx512-bf16", "avx512", "avx512_core_bf16", _AVX512_BF16),
    Cpu("avx512-fp16", "avx512", "avx512_core_fp16", _AVX512_FP16),
    Cpu("avx10.2", "avx512", "avx10_2_512", _AVX10_2),
    Cpu("amx", "amx", "avx512_core_amx", _AMX),
    Cpu("amx-fp16", "amx", "avx512_core_amx_fp16", _AMX_FP16),
    Cpu("amx-2", "amx", "avx10_2_512_amx_2", _AMX_2),
)
"""Oldest first within each step. The one that has its step's name is the least of that step."""


def _common_answers() -> dict[str, list[int]]:
    """The maker, the cores, the caches and AMX's tiles, which are the same on all of them."""
    genu, inei, ntel = struct.unpack("<3I", b"GenuineIntel")
    answers = {
        "0": [36, genu, ntel, inei],
        "1": [0x806F8, 8 << 8, 0, 0],
        "7.0": [1, 0, 0, 0],
        "29.0": [1, 0, 0, 0],
        "29.1": [1024 << 16 | 8192, 8 << 16 | 64, 16, 0],
        "30.0": [1, 64 << 8 | 16, 0, 0],
    }
    for leaf in (11, 31):
        answers |= {f"{leaf}.0": [0, 1, 1 << 8, 0], f"{leaf}.1": [5, _CORES, 2 << 8 | 1, 0]}
    for index, (level, kibibytes, sharing) in enumerate(_CACHES):
        kind = 1 if level == 1 else 3  # For data, or unified.
        # It has 16 ways with lines of 64 bytes, so each set holds 1 KiB.
        eax, ebx = (sharing - 1) << 14 | level << 5 | kind, 15 << 22 | 63
        answers[f"4.{index}"] = [eax, ebx, kibibytes - 1, 0]
    return answers


def named(word: str) -> Cpu | None:
    wanted = catalog.fold(word)
    names = ((cpu, map(catalog.fold, (cpu.name, cpu.upstream_name))) for cpu in CPUS)
    return next((cpu for cpu, own in names if wanted in own), None)


def served_by(resolution: Resolution) -> list[Cpu]:
    """Those from `--min-cpu-isa` to `--cpu-isa`."""
    steps, top = [*dict.fromkeys(cpu.step for cpu in CPUS)], resolution.selection.cpu_isa
    kept = steps[: steps.index(top) + 1] if top in steps else steps
    least = next((cpu for cpu in CPUS if cpu.name == resolution.cpu_floor), CPUS[0])
    return [cpu for cpu in CPUS if cpu.step in kept and {*least.features} <= {*cpu.features}]


def step_reached(cpu: Cpu) -> str:
    """The highest `--min-cpu-isa` that lets it run."""
    steps = dict.fromkeys(each.step for each in CPUS)
    return [c.name for c in CPUS if c.name in steps and {*c.features} <= {*cpu.features}][-1]
