"""Leave brgemm's generator for depthwise convolutions out where nothing describes such a kernel.

One function makes the kernel for any brgemm descriptor, so it links both of brgemm's generators.
Only `brdgmm_desc_init` writes a descriptor that asks for the depthwise generator.
"""

import re
from collections.abc import Iterable, Iterator

from onednn_config.plan.rewrites.rewrite import Original, Rewrite, edited, has_x86_kernels
from onednn_config.plan.scan.index import Index
from onednn_config.upstream import spans
from onednn_config.upstream.catalog import OLDEST

_FOLDER = "src/cpu/x64/brgemm/"
_BRANCH = r"if \(brg\.is_dgmm\) \{"


def is_described(files: Iterable[str], index: Index) -> bool:
    """Whether any of `files`, apart from brgemm's own, describes a depthwise kernel."""
    others = (path for path in files if not path.startswith(_FOLDER))
    return any({"brdgmm_desc_init", "is_dgmm"} & index.facts(path).words for path in others)


def _relied_on(file: Original) -> Iterator[str]:
    """The branch, the head of each function that sets its flag, and of those that call that one."""
    yield from spans.heads(file.text, _BRANCH)
    for text in (file.read(f"{_FOLDER}brgemm_utils.cpp"), file.text):
        for function in spans.functions_with(text, r"is_dgmm = |init_brdgmm_conf\("):
            yield from re.findall(r"\w+\(", function)[:1]


def _refusing(file: Original) -> dict[str, str] | None:
    """Refuse a depthwise descriptor, so that the compiler drops the call of its generator.

    Before:  if (is_depthwise) { kernel = new depthwise_kernel_t(descriptor); }
    After:   if (is_depthwise) { return unimplemented; kernel = new depthwise_kernel_t(...); }
    """
    text = edited(file.text, {_BRANCH: r"\g<0> return status::unimplemented;"})
    return {file.path: text} if text else None


def rewrite(*, is_needed: bool) -> Rewrite:
    return Rewrite(
        name="no depthwise brgemm",
        saves="brgemm's generator for depthwise convolutions",
        places={OLDEST: (f"{_FOLDER}brgemm.cpp",)},
        change=_refusing,
        relies_on=_relied_on,
        is_wanted=lambda resolution: (
            has_x86_kernels(resolution) and not is_needed and resolution.selection.exports != "all"
        ),
        is_fixed=True,
    )
