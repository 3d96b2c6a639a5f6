"""In inference, drop the backward half of the kernel generators that serve both passes.

These generators choose their pass at run time, so the linker keeps both halves. Nothing can reach
the backward half in inference: upstream's `REG_BWD_PK` takes out every list entry that could ask
for it.
"""

import re
from collections.abc import Iterator

from onednn_config.plan.rewrites.rewrite import Original, Rewrite, has_x86_kernels
from onednn_config.upstream import cpp
from onednn_config.upstream.catalog import OLDEST

_BEFORE_BACKWARD = {
    "src/cpu/x64/injectors/jit_uni_eltwise_injector.cpp": (
        r"(?=\{\s*switch \(alg_\) \{[^{}]*?relu_compute_vector_bwd\()"
    ),
    "src/cpu/x64/jit_uni_batch_normalization.cpp": r"(?=\{\s*backward\(\);)",
}
"""For each source, a pattern for what follows the `else` that opens its backward branch."""


def _forward_only(file: Original) -> dict[str, str] | None:
    """Put the backward branch under a condition that the compiler knows to be false in inference.

    Testing `BUILD_TRAINING`, where the branch could have been deleted, keeps the text the same in
    every selection.

    Before:  if (is_forward) { emit_forward(); } else { emit_backward(); }
    After:   if (is_forward) { emit_forward(); } else if (BUILD_TRAINING) { emit_backward(); }
    """
    text, count = re.subn(
        rf"\belse {_BEFORE_BACKWARD[file.path]}", "else if (BUILD_TRAINING) ", file.text
    )
    return {file.path: text} if count == 1 else None


def _both_branches(file: Original) -> Iterator[str]:
    """The condition that chooses the forward branch, and the whole of the backward one."""
    code = cpp.masked(file.text)
    for other in re.finditer(rf"\}}\s*else {_BEFORE_BACKWARD[file.path]}", code):
        for test in re.finditer(r"\bif \([^{};]*\{", code[: other.start()]):
            if cpp.closing(code, test.end() - 1) == other.start():
                yield test[0]
        yield code[other.start() : cpp.closing(code, other.end())]


REWRITE = Rewrite(
    name="forward generators",
    saves="the backward generators of eltwise and batch normalization",
    places={OLDEST: tuple(_BEFORE_BACKWARD)},
    change=_forward_only,
    relies_on=_both_branches,
    is_wanted=has_x86_kernels,
    is_fixed=True,
)
