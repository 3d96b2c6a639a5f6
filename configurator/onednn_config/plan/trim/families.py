"""Families: the implementations that do one job, whatever the ISA or the data type.

A log names an implementation, such as `jit_1x1:avx2`, and no entry of a list. On another CPU the
program's tensors get other layouts, which other kernels of the same kind take. So a name keeps its
whole family: each class whose name is the same once the words for ISA, data type and direction are
taken out.
"""

import re
from functools import cache

from onednn_config.check import Entry
from onednn_config.plan.trim.classes import base_name, template_words

_VARIANT = re.compile(
    r"(?<![a-z0-9])"
    r"(sse41|avx\w*|asimd|sve\w*|uni|fwd|bwd(_[dw])?|int8?|[su]8|[bx]?f16|s8[su]8s32|convolution|t)"
    r"(?![a-z0-9])"
)
"""The words of a name that tell the members of one family apart."""
_ISA = re.compile(
    r"sse41|avx(2|512|10)?(_(core|common|vnni|bf16|fp16|amx|ace|512|[12]))*(?![a-z0-9])"
    r"|asimd|sve_(128|256|512)"
)
BASE_ISAS = ("sse41", "avx2", "avx512_core", "asimd", "sve_128", "sve_256", "sve_512")
"""One ISA for each generation of CPUs, which every machine of that generation has."""
BRGEMM_MATMUL = "brgemm_matmul"
"""The prefix of brgemm's matmul class, and of the large reorder that packs its weights."""


@cache
def family(name: str) -> str:
    """The family of a name from a log.

    `jit_1x1:avx2` and `jit_uni_int8_1x1:sse41` both give `jit1x1`. `x64:gemm:jit` gives `gemm`.
    """
    stem = re.split(r"[:+]", name.strip().lower().removeprefix("x64:"))[0]
    return _VARIANT.sub("", stem).replace("_", "")


@cache
def isa(entry: Entry) -> str | None:
    """The ISA that the entry's class is instantiated or named for."""
    for word in (*template_words(entry.cls), base_name(entry.cls)):
        if match := _ISA.search(word):
            return match[0].replace("avx512_common", "avx512_core")
    return None


def isa_in(name: str) -> str | None:
    """The ISA that a name from a log says its kernel was generated for."""
    return match[0] if (match := _ISA.search(name.partition("+")[0].partition(":")[2])) else None


def without_isa(name: str) -> str:
    return _ISA.sub("", name)


def is_fallback(primitive: str, entry: Entry) -> bool:
    """Whether the entry is always kept, so that other shapes and layouts still work."""
    name = base_name(entry.cls)
    # Any primitive can nest a reorder, and a plain log does not show that it did.
    if primitive == "reorder":
        return not name.startswith(BRGEMM_MATMUL)
    return name.startswith("ref_")
