"""Families: the implementations that do one job, whatever the ISA, the data type or the release.

A log shows what one CPU picked in one release, such as `jit_1x1:avx2`. Keeping only that entry
would leave every other CPU on a slow fallback. So a recorded name keeps its whole family: each
class whose name is the same once the words for ISA, data type and direction are taken out.
"""

import re
from dataclasses import dataclass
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


def without_isa(name: str) -> str:
    return _ISA.sub("", name)


def is_fallback(primitive: str, entry: Entry) -> bool:
    """Whether the entry is always kept, so that other shapes and layouts still work."""
    name = base_name(entry.cls)
    # Any primitive can nest a reorder, and a plain log does not show that it did.
    if primitive == "reorder":
        return not name.startswith("brgemm_matmul")
    return name.startswith("ref_")


RELATIVES = {
    # 3.8 put a matmul in front of the brgemm inner product, which prints the matmul's name.
    ("inner_product", "brgmatmul"): ("brgemm", "matmul"),
    ("inner_product", "brgemm"): ("matmul",),
    # GEMM is what runs on a CPU that is too old for brgemm to serve the problem's types.
    ("inner_product", "gemm"): ("brgemm", "matmul"),
    ("matmul", "gemm"): ("brgmatmul",),
    ("matmul", "brg"): ("brgmatmul",),
    ("matmul", "brgmatmul"): ("brg",),
    ("matmul", "matmul"): ("brgmatmul",),
    ("convolution", "brdgmmdw"): ("jitdw",),
    ("convolution", "jitdw"): ("brdgmmdw",),
    ("deconvolution", "jit"): ("jitdeconvolution",),
    ("deconvolution", "jitdeconvolution"): ("jit",),
}
"""By primitive and family, the families that stand in for it in another release or on another CPU.

They are kept along with it, since the log may come from another release or CPU than the library is
for.
"""


@dataclass(frozen=True)
class Nest:
    """A rule that the classes which match `pattern` nest `primitive`.

    To nest a primitive is to create one internally and give it the work, as a deconvolution does
    with a convolution. A log seldom shows the inner primitive, so without these rules its
    implementations would be cut.
    """

    pattern: str
    primitive: str
    families: tuple[str, ...] | None
    """The families of `primitive` that the classes need.

    None if they take whichever implementation accepts the problem first. Then all are kept, unless
    the log names the inner one, as in `conv:any+jit:avx2`.
    """


_BRGEMM_FORWARD = ("brgconv", "brgconv1x1")

NESTS = (
    Nest(r"brgemm_deconvolution_", "convolution", (*_BRGEMM_FORWARD, "brgconvstrided")),
    Nest(r"jit_\w+_1x1_deconvolution_", "convolution", ("jit1x1",)),
    Nest(r"ref_deconvolution_", "convolution", None),
    Nest(r"brgemm_convolution_bwd_t", "convolution", _BRGEMM_FORWARD),
    Nest(r"ref_fused_convolution_", "convolution", ("jit1x1", "jitdw")),
    Nest(r"jit_uni_ncsp_convolution_", "convolution", _BRGEMM_FORWARD),
    Nest(r"jit_uni_ncsp_convolution_", "matmul", ("brgmatmul",)),
    Nest(r"ip_convolution_", "inner_product", ("brgemm",)),
    Nest(r"matmul_inner_product_", "matmul", ("brgmatmul",)),
    Nest(r"ref_rnn_", "matmul", ("brgmatmul",)),
    Nest(r"brgemm_matmul_t", "reorder", ("brgemmmatmulcopyreorder",)),
)


def nests(cls: str) -> list[Nest]:
    return [nest for nest in NESTS if re.match(nest.pattern, base_name(cls))]
