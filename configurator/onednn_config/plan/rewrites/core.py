"""The rewrites of every library."""

import re

from onednn_config.catalog import OLDEST
from onednn_config.plan.rewrites.rewrite import Original, Rewrite

_SAME_ZERO = {"f16": "bf16", "s32": "f32"} | dict.fromkeys(
    ("s8", "f8_e5m2", "f8_e4m3", "e8m0", "f4_e2m1", "f4_e3m0"), "u8"
)
"""Types whose zero has the same bytes as another's."""
_BLAS_FUNCTION = re.compile(r"^(\w[^\n;(]*\bdnnl_\w*gemm\w*\([^{};]*\))\s*\{.*?^\}", re.M | re.S)


def _without_blas(file: Original) -> dict[str, str] | None:
    """Keep each public function, with a body that only says `unimplemented`."""
    text, count = _BLAS_FUNCTION.subn(r"\1 { return dnnl_unimplemented; }", file.text)
    return {file.path: text} if count else None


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
