"""Leave the post-ops that were not selected out of the injectors, which add them to a kernel.

No problem reaches the code that was cut, since misses.cpp refuses such a problem first. Should one
get there all the same, the assembler records an error, and oneDNN then makes no kernel.
"""

import re
from collections.abc import Iterable, Iterator, Set
from functools import partial

from onednn_config.plan.rewrites.rewrite import Original, Rewrite
from onednn_config.plan.scan.index import Index
from onednn_config.upstream import post_ops, spans
from onednn_config.upstream.catalog import OLDEST

_KERNELS, _FOLDER = "src/cpu/x64/", "src/cpu/x64/injectors/"
_FAILING = "XBYAK_THROW(Xbyak::ERR_INTERNAL)"
_ELTWISE_BODY = r"^void \w+<[^<>]*>::compute_body\("
_BINARY_BODY = r"^void \w+<[^<>]*>::compute_vector_range\(\s*const injector_utils::vmm_index_set_t"
_CASES = re.compile(r"((?:case eltwise_\w+:\s*)+)(.*?)(?=break;)", re.S)
_MAKES_A_BINARY_POST_OP = {"append_binary", "append_prelu", "jit_uni_binary_injector_t"}


def used_by(files: Iterable[str], index: Index) -> set[str]:
    """The post-ops that the kernels in `files` ask for themselves, as softmax does for `exp`."""
    found = set()
    for path in files:
        if path.startswith("src/cpu/") and not path.startswith(_FOLDER):
            words = index.facts(path).words
            found |= {post_ops.BINARY} if words & _MAKES_A_BINARY_POST_OP else set()
            # The reference loops name every algorithm, and use no injector.
            if path.startswith(_KERNELS) or "append_eltwise" in words:
                found |= {post_ops.name_of(word) for word in words if word.startswith("eltwise_")}
    return found


def _without_algorithms(cut: Set[str], file: Original) -> dict[str, str] | None:
    """Fail in each case of the eltwise injector that only algorithms in `cut` lead to.

    Before:  case eltwise_tanh: write_tanh(); break;
    After:   case eltwise_tanh: FAIL break;
    """

    def emptied(cases: re.Match[str]) -> str:
        names = map(post_ops.name_of, re.findall(r"eltwise_\w+", cases[1]))
        return cases[1] + _FAILING + "\n" * cases[2].count("\n") if cut >= {*names} else cases[0]

    bodies = list(spans.statements(file.text, _ELTWISE_BODY))
    if len(bodies) != 1 or not _CASES.search(bodies[0]):
        return None
    return {file.path: file.text.replace(bodies[0], _CASES.sub(emptied, bodies[0]))}


def _binary_head(file: Original) -> Iterator[str]:
    return spans.heads(file.text, _BINARY_BODY)


def _without_binary(file: Original) -> dict[str, str] | None:
    """Fail at the start of the function through which every binary post-op is written.

    Before:  void injector_t::write(registers, post_op) { BODY }
    After:   void injector_t::write(registers, post_op) { FAIL BODY }
    """
    heads = list(_binary_head(file))
    if len(heads) != 1:
        return None
    return {file.path: file.text.replace(heads[0], f"{heads[0]} {_FAILING}")}


def rewrites(cut: Set[str]) -> tuple[Rewrite, ...]:
    return (
        Rewrite(
            name="selected eltwise algorithms",
            saves="the generators of the eltwise algorithms that --post-ops refuses",
            places={OLDEST: (f"{_FOLDER}jit_uni_eltwise_injector.cpp",)},
            change=partial(_without_algorithms, cut),
            relies_on=lambda file: spans.statements(file.text, _ELTWISE_BODY),
            is_wanted=lambda resolution: bool(cut - {post_ops.BINARY}),
        ),
        Rewrite(
            name="no binary post-ops",
            saves="the generator of the binary post-ops that --post-ops refuses",
            places={OLDEST: (f"{_FOLDER}jit_uni_binary_injector.cpp",)},
            change=_without_binary,
            relies_on=_binary_head,
            is_wanted=lambda resolution: post_ops.BINARY in cut,
        ),
    )
