"""Generated copies of a few sources, which cut what keeps dead weight alive."""

import re
from pathlib import Path

from onednn_config.check import ImplList
from onednn_config.model import Resolution
from onednn_config.plan import scan
from onednn_config.plan.index import Index

_BLAS = "src/common/gemm.cpp"
_ZERO_PAD = "src/common/memory_zero_pad.cpp"
_SAME_ZERO = {"f16": "bf16", "s32": "f32"} | dict.fromkeys(
    ("s8", "f8_e5m2", "f8_e4m3", "e8m0", "f4_e2m1", "f4_e3m0"), "u8"
)
"""Types whose zero has the same bytes as another's."""

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]+"([^"\n]+)".*\n', re.M)
_USING = re.compile(r"using\s+namespace\s+(dnnl(?:::\w+)+)\s*;")
_DECLARES_PD = re.compile(r"DECLARE_\w+_PD_[Tt]")
_BLAS_FUNCTION = re.compile(r"^(\w[^\n;(]*\bdnnl_\w*gemm\w*\([^{};]*\))\s*\{.*?^\}", re.M | re.S)


def core_rewrites(root: Path, resolution: Resolution) -> dict[str, str]:
    """Texts by path. A file that lacks what a rewrite looks for comes out as it was."""
    texts = {_ZERO_PAD: _zero_pad((root / _ZERO_PAD).read_text())}
    if not resolution.blas:
        texts[_BLAS] = _without_blas((root / _BLAS).read_text())
    return texts


def _without_blas(text: str) -> str:
    """Keep each public function, with a body that only says `unimplemented`."""
    return _BLAS_FUNCTION.sub(r"\1 { return dnnl_unimplemented; }", text)


def _zero_pad(text: str) -> str:
    """Upstream instantiates its padding loops for every type, though zero is only bytes.

    Every type keeps its case whatever is selected: an f32 pooling pads a u8 workspace.
    """

    def case(match: re.Match[str]) -> str:
        stand_in = _SAME_ZERO.get(match[2], match[2])
        return f"case {match[1]}: return typed_zero_pad<{stand_in}>{match[3]}"

    return re.sub(r"case (\w+): return typed_zero_pad<(\w+)>(.*;)", case, text)


def class_names(impl_list: ImplList) -> set[str]:
    return {scan.without_templates(e.cls).split("::")[-1].strip() for e in impl_list.entries}


def without_unused_includes(index: Index, impl_list: ImplList) -> str:
    """A list's text without the headers of the implementations that it lost."""
    wanted = {header for header, _ in index.visible(class_names(impl_list), impl_list.path)}
    indirect = wanted - index.includes(impl_list.path)

    def keep(match: re.Match[str]) -> str:
        header = index.locate(impl_list.path, match[1])
        if header is None or header in wanted or indirect & index.closure(header):
            return match[0]
        return "\n" if any(map(_DECLARES_PD.fullmatch, index.facts(header).words)) else match[0]

    namespaces = (
        "".join(f"namespace {name} {{ " for name in path.split("::")) + "}" * (path.count("::") + 1)
        for path in _USING.findall(impl_list.text)
    )
    return " ".join(namespaces) + "\n" + _INCLUDE.sub(keep, impl_list.text)
