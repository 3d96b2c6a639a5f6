"""Generated copies of the GPU engine's sources that upstream builds for every ISA."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from onednn_config import catalog
from onednn_config.model import Resolution

_JIT = "src/gpu/intel/jit"
_ROW_TAGS = {"xehpg": "CE", "xehpc": "FGH"}
"""How the rows of the GEMM catalogs name the ISAs of each generation."""

_CATALOG = re.compile(r'#define _CATALOG_ (\w+)\n#include "([^"]+\.db)"\n;\n')
_ROWS = re.compile(r"^auto _CATALOG_ = kcatalog::toFlatCatalog\(\{\n(.*)^\}\);", re.M | re.S)
_MODEL = re.compile(r"^ *\{conv_gbr_kind_t::(xehp[cg])_\w+, &get_conv_model_\w+\(\)\},?$", re.M)
_WHOLE_GENERATOR = re.compile(r"^template class (\S*BinaryCodeGenerator<\S+>);$", re.M)


def generations(resolution: Resolution) -> set[str]:
    """Tuning data comes in two sets, named after the ISA that each was made for.

    An ISA borrows from others of its own generation, and never from the other one.
    """
    names = [isa.name for isa in catalog.GPU_ISAS]
    newer = names[names.index("xehpc") :]
    return {"xehpc" if name in newer else "xehpg" for name in resolution.gpu_isa}


def rewrites(root: Path, resolution: Resolution) -> dict[str, str]:
    """Texts by path. A release that lacks what a rewrite looks for goes without it."""
    kept = generations(resolution)
    changes: dict[str, Callable[[str], str]] = {
        "binary_format.cpp": _trial_for_selected_isas,
        "conv/model_bridge.cpp": lambda text: _MODEL.sub(lambda m: m[0] * (m[1] in kept), text),
        "gemm/gen_gemm_kernel.cpp": lambda text: _constant_catalogs(text, root, kept),
        "gemm/generator/microkernel_provider.cpp": lambda t: _constant_catalogs(t, root, kept),
        "ngen/ngen_register_decl.cpp": lambda text: _only_registers(text, root),
    }
    texts = {}
    for name, change in changes.items():
        file = root / _JIT / name
        if resolution.has_gpu and file.is_file():
            original = file.read_text()
            if (text := change(original)) != original:
                texts[f"{_JIT}/{name}"] = text
    return texts


def _trial_for_selected_isas(text: str) -> str:
    """Upstream's trial kernel brings a whole code generator for every ISA, selected or not.

    Without one, a device is given OpenCL kernels only, and not generators that are missing.
    """

    def guarded(match: re.Match[str]) -> str:
        isa = catalog.find(match[1], catalog.GPU_ISAS)
        return f"{isa.macro}({match[0]})" if isa else match[0]

    return re.sub(r"(?<!auto )kernel = binary_format_kernel_t<HW::(\w+)>[^;]*;", guarded, text)


def _constant_catalogs(text: str, root: Path, kept: Iterable[str]) -> str:
    """Make each catalog an array. Upstream fills it by code, which takes minutes to compile."""
    others = "".join(tags for name, tags in _ROW_TAGS.items() if name not in kept)
    unwanted = tuple(f"{{{{'{tag}'," for tag in others)

    def as_array(match: re.Match[str]) -> str:
        file = root / _JIT / "gemm" / match[2]
        if not file.is_file() or not (table := _ROWS.search(file.read_text())):
            return match[0]
        rows = table[1].splitlines()
        # An array cannot be empty, and a row of another ISA matches nothing.
        rows = [row for row in rows if not row.startswith(unwanted)] or rows[:1]
        array = f"{match[1]}_catalog_rows"
        return "\n".join(
            [
                f"static const kcatalog::Entry {array}[] = {{",
                *rows,
                "};",
                f"static const kcatalog::Catalog {match[1]} = ",
                f"{{sizeof({array}) / sizeof(*{array}), {array}}};\n",
            ]
        )

    return _CATALOG.sub(as_array, text)


def _only_registers(text: str, root: Path) -> str:
    """To define the register constants, upstream compiles every ISA's whole assembler."""
    header = root / _JIT / "ngen/ngen_register_decl.hpp"
    declarations = header.read_text() if header.is_file() else ""
    # An explicit instantiation may not say constexpr.
    members = r"#define constexpr const\nNGEN_REGISTER_DECL(\1, template)\n#undef constexpr"
    narrowed, count = _WHOLE_GENERATOR.subn(members, declarations)
    return text.replace(f'#include "{header.name}"', narrowed) if count else text
