"""The rewrites of every library."""

import re

from onednn_config import catalog
from onednn_config.catalog import OLDEST
from onednn_config.plan import misses
from onednn_config.plan.rewrites.rewrite import Original, Rewrite

_SAME_ZERO = {"f16": "bf16", "s32": "f32"} | dict.fromkeys(
    ("s8", "f8_e5m2", "f8_e4m3", "e8m0", "f4_e2m1", "f4_e3m0"), "u8"
)
"""Types whose zero has the same bytes as another's."""
_BLAS_FUNCTION = re.compile(r"^(\w[^\n;(]*\bdnnl_\w*gemm\w*\([^{};]*\))\s*\{.*?^\}", re.M | re.S)
_UNPACKED_KERNELS = (
    ("avx512", "avx512_core", "jit_avx512_common_gemm_f32"),
    ("avx2", "avx", "jit_avx_gemm_f32"),
)
"""Each with the step of --gemm that keeps it, and the ISA that it needs."""


def _without_blas(file: Original) -> dict[str, str] | None:
    """Keep each public function, with a body that only says `unimplemented`."""
    body = misses.refusal("the BLAS functions", "--with blas")
    text, count = _BLAS_FUNCTION.subn(rf"\1 {body}", file.text)
    return {file.path: misses.declaring(misses.LEFT_OUT, text)} if count else None


def _compact_gemm(file: Original) -> dict[str, str] | None:
    """Go straight to the f32 kernels that do not pack their inputs, which are a tenth the size.

    The driver would choose between them and the packing ones. Other types get the reference GEMM.
    """
    ladder = ["none", *(isa.name for isa in catalog.GEMM_ISAS), "all"]
    kept = ladder[: ladder.index(file.resolution.selection.gemm) + 1]
    arguments = "transa, transb, M, N, K, alpha, A, lda, B, ldb, beta, C, ldc, bias"
    choices = "".join(
        f"mayiuse({isa}) ? {kernel}(dnnl_get_current_num_threads(), {arguments}) : "
        for step, isa, kernel in _UNPACKED_KERNELS
        if step in kept
    )
    chosen = f"*M <= 0 || *N <= 0 ? dnnl_success : {choices}dnnl_unimplemented;"
    text, count = re.subn(r"\bgemm_driver\([^;]*force_jit_nocopy_gemm\);", chosen, file.text)
    text = re.sub(r"\bgemm_driver\([^;]*\);", "dnnl_unimplemented;", text)
    return {file.path: text} if count == 1 else None


def _zero_pad(file: Original) -> dict[str, str] | None:
    """Upstream instantiates its padding loops for every type, though zero is only bytes.

    Every type keeps its case whatever is selected: an f32 pooling pads a u8 workspace.
    """

    def case(match: re.Match[str]) -> str:
        stand_in = _SAME_ZERO.get(match[2], match[2])
        return f"case {match[1]}: return typed_zero_pad<{stand_in}>{match[3]}"

    text, count = re.subn(r"case (\w+): return typed_zero_pad<(\w+)>(.*;)", case, file.text)
    return {file.path: text} if count else None


REWRITES = (
    Rewrite(
        name="zero padding",
        saves="padding loops for every data type",
        places={OLDEST: ("src/common/memory_zero_pad.cpp",)},
        change=_zero_pad,
    ),
    Rewrite(
        name="no BLAS",
        saves="the BLAS functions",
        places={OLDEST: ("src/common/gemm.cpp",)},
        change=_without_blas,
        is_wanted=lambda resolution: not resolution.blas,
        way_out="Add --with blas, or use a pinned release.",
    ),
)
COMPACT_GEMM = Rewrite(
    name="compact GEMM",
    saves="all the GEMM generators",
    places={OLDEST: ("src/cpu/gemm/gemm.cpp",)},
    change=_compact_gemm,
)
