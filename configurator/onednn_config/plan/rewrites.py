"""Generated copies of a few sources, which cut what keeps dead weight alive."""

import re
from pathlib import Path

from onednn_config import catalog
from onednn_config.check import ImplList
from onednn_config.model import Resolution
from onednn_config.plan import scan
from onednn_config.plan.index import Index

_BLAS = "src/common/gemm.cpp"
_BINARY_FORMAT = "src/gpu/intel/jit/binary_format.cpp"
_ZERO_PAD = "src/common/memory_zero_pad.cpp"
_SAME_ZERO = {"f16": "bf16", "s32": "f32", "s8": "u8", "f8_e5m2": "u8", "f8_e4m3": "u8"}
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
    if resolution.has_gpu and (root / _BINARY_FORMAT).is_file():
        texts[_BINARY_FORMAT] = _for_selected_isas((root / _BINARY_FORMAT).read_text())
    return texts


def _for_selected_isas(text: str) -> str:
    """Upstream's trial kernel brings a whole code generator for every ISA, selected or not.

    Without one, a device is given OpenCL kernels only, and not generators that are missing.
    """

    def guarded(match: re.Match[str]) -> str:
        isa = catalog.find(match[1], catalog.GPU_ISAS)
        return f"{isa.macro}({match[0]})" if isa else match[0]

    return re.sub(r"(?<!auto )kernel = binary_format_kernel_t<HW::(\w+)>[^;]*;", guarded, text)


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
