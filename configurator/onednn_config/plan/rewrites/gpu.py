"""The rewrites of the GPU engine's sources that upstream builds for every ISA."""

import re
from pathlib import Path

from onednn_config import catalog
from onednn_config.model import Resolution
from onednn_config.plan.rewrites.rewrite import Original, Rewrite

_ROW_TAGS = {"xehpg": "9BCDE", "xehpc": "FGHI"}
"""How the rows of the GEMM catalogs name the ISAs of each generation."""

_TRIAL = re.compile(r"(?<!auto )kernel = binary_format_kernel_t<\s*HW::([^\W_]+)\w*>[^;]*;")
_CATALOG = re.compile(r'#define _CATALOG_ (\w+)\n#include "([^"]+\.db)"\n(;\n)?')
_ROW = re.compile(r"^\{\{'.*", re.M)
_REVISION = re.compile(r"^\{(\d+, \d+), \d+, \{$", re.M)
_MODEL = re.compile(r"^ *\{\w*gbr_kind_t::(xehp[cg])_\w+, &get_\w*model_\w+\(\)\},?$", re.M)
_WHOLE_GENERATOR = re.compile(r"^template class (\S*BinaryCodeGenerator<\S+>);$", re.M)
_REGISTERS = "ngen_register_decl.hpp"


def generations(resolution: Resolution) -> set[str]:
    """Tuning data comes in two sets, named after the ISA that each was made for.

    An ISA borrows from others of its own generation, and never from the other one.
    """
    names = [isa.name for isa in catalog.GPU_ISAS]
    newer = names[names.index("xehpc") :]
    return {"xehpc" if name in newer else "xehpg" for name in resolution.gpu_isa}


def _trial_for_selected_isas(file: Original) -> dict[str, str] | None:
    """Upstream's trial kernel brings a whole code generator for every ISA, selected or not.

    Without one, a device is given OpenCL kernels only, and not generators that are missing.
    """
    isas = {name: catalog.find(name, catalog.GPU_ISAS) for name in _TRIAL.findall(file.text)}
    macros = {name: isa.macro for name, isa in isas.items() if isa}
    if not isas or macros.keys() != isas.keys():
        return None
    return {file.path: _TRIAL.sub(lambda match: f"{macros[match[1]]}({match[0]})", file.text)}


def _own_cost_models(file: Original) -> dict[str, str] | None:
    kept = generations(file.resolution)
    text, count = _MODEL.subn(lambda match: match[0] * (match[1] in kept), file.text)
    return {file.path: text} if count else None


def _included(file: Original, name: str) -> str:
    """The text of a file that is named from beside the source, or from an include folder."""
    beside = Path(file.path).parent
    for folder in (beside, beside.parent, "src", "third_party/ngen"):
        if (found := file.root / folder / name).is_file():
            return found.read_text(encoding="utf-8", errors="replace")
    return ""


def _as_array(name: str, table: str, unwanted: tuple[str, ...]) -> str:
    rows = _ROW.findall(table)
    # An array cannot be empty, and a row of another ISA matches nothing.
    rows = [row for row in rows if not row.startswith(unwanted)] or rows[:1]
    lines = "\n".join(rows)
    if "toFlatCatalog" in table:
        return (
            f"static const kcatalog::Entry {name}_catalog_rows[] = {{\n{lines}\n}};\n"
            f"static const kcatalog::Catalog {name} = {{{len(rows)}, {name}_catalog_rows}};\n"
        )
    if "toArray" in table:
        return f"const std::array<kcatalog::Entry, {len(rows)}> {name} = {{{{\n{lines}\n}}}};\n"
    if revision := _REVISION.search(table):
        head = f"kcatalog::FlatCatalog<{len(rows)}> {name} {{{revision[1]}, {len(rows)}, {{"
        return f"{head}\n{lines}\n}}}};\n"
    return ""


def _constant_catalogs(file: Original) -> dict[str, str] | None:
    """Make each catalog an array. Upstream fills it by code, which takes minutes to compile."""
    kept = generations(file.resolution)
    others = "".join(tags for name, tags in _ROW_TAGS.items() if name not in kept)
    unwanted = tuple(f"{{{{'{tag}'," for tag in others)
    tables = {name: _included(file, path) for name, path, _ in _CATALOG.findall(file.text)}
    arrays = {name: _as_array(name, table, unwanted) for name, table in tables.items()}
    if not (arrays and all(arrays.values()) and all(map(_ROW.search, tables.values()))):
        return None
    return {file.path: _CATALOG.sub(lambda match: arrays[match[1]], file.text)}


def _only_registers(file: Original) -> dict[str, str] | None:
    """To define the register constants, upstream compiles every ISA's whole assembler."""
    # An explicit instantiation may not say constexpr.
    members = r"#define constexpr const\nNGEN_REGISTER_DECL(\1, template)\n#undef constexpr"
    narrowed, count = _WHOLE_GENERATOR.subn(members, _included(file, _REGISTERS))
    before, include, after = file.text.partition(f'#include "{_REGISTERS}"')
    return {file.path: before + narrowed + after} if count and include else None


def _has_gpu(resolution: Resolution) -> bool:
    return resolution.has_gpu


_OLD, _JIT, _GEMM = "src/gpu/jit", "src/gpu/intel/jit", "src/gpu/intel/gemm/jit"
_MICRO = "generator/microkernel"

REGISTERS = Rewrite(
    name="GPU registers",
    saves="an assembler for every GPU ISA",
    places={
        (3, 3): (f"{_OLD}/ngen/ngen_register_decl.cpp",),
        (3, 5): (f"{_JIT}/ngen/ngen_register_decl.cpp",),
        (3, 8): (f"{_JIT}/generator.cpp",),
    },
    change=_only_registers,
    is_wanted=_has_gpu,
)
REWRITES = (
    REGISTERS,
    Rewrite(
        name="GPU trial kernel",
        saves="a kernel generator for every GPU ISA",
        places={(3, 3): (f"{_OLD}/binary_format.cpp",), (3, 5): (f"{_JIT}/binary_format.cpp",)},
        change=_trial_for_selected_isas,
        is_wanted=_has_gpu,
    ),
    Rewrite(
        name="GPU cost models",
        saves="the convolution cost models of other GPUs",
        places={
            (3, 3): (f"{_OLD}/conv/model_bridge.cpp",),
            (3, 5): (f"{_JIT}/conv/model_bridge.cpp",),
            (3, 10): ("src/gpu/intel/conv/jit/model_bridge.cpp",),
        },
        change=_own_cost_models,
        is_wanted=lambda resolution: len(generations(resolution)) == 1,
    ),
    Rewrite(
        name="GPU GEMM catalogs",
        saves="the GEMM strategies of other GPUs",
        places={
            (3, 3): (f"{_OLD}/gemm/gen_gemm_kernel.cpp",),
            (3, 5): (f"{_JIT}/gemm/gen_gemm_kernel.cpp",),
            (3, 6): (f"{_JIT}/gemm/gen_gemm_kernel.cpp", f"{_JIT}/gemm/{_MICRO}_provider.cpp"),
            (3, 8): (f"{_JIT}/gemm/gen_gemm_kernel_db.cpp", f"{_JIT}/gemm/{_MICRO}_provider.cpp"),
            (3, 10): (f"{_GEMM}/gen_kernel_db.cpp", f"{_GEMM}/{_MICRO}_provider.cpp"),
            (3, 12): (f"{_GEMM}/gen_kernel_db.cpp", f"{_GEMM}/{_MICRO}_selector.cpp"),
        },
        change=_constant_catalogs,
        is_wanted=_has_gpu,
    ),
)
