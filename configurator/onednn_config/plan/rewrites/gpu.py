"""The rewrites of the GPU engine, parts of which upstream builds for every ISA, selected or not."""

import re

from onednn_config.plan.rewrites import gpu_catalog_rows, gpu_catalogs, gpu_fixed_loops, gpu_models
from onednn_config.plan.rewrites.rewrite import Original, Rewrite
from onednn_config.selection.model import Resolution
from onednn_config.upstream import catalog, spans

_TRIAL = re.compile(r"(?<!auto )kernel = binary_format_kernel_t<\s*HW::([^\W_]+)\w*>[^;]*;")
_MODEL = re.compile(r"^ *\{\w*gbr_kind_t::(xehp[cg])_\w+, &get_\w*model_\w+\(\)\},?$", re.M)
_WHOLE_GENERATOR = re.compile(r"^template class (\S*BinaryCodeGenerator<\S+>);$", re.M)
_REGISTERS = "ngen_register_decl.hpp"


def generations(resolution: Resolution) -> set[str]:
    """The sets of convolution cost models that the selected GPU ISAs use.

    There are two, each named after the ISA that it was made for: "xehpc" serves XeHPC and later
    ISAs, and "xehpg" serves the earlier ones. An ISA that is not known gets both.
    """
    names = [isa.name for isa in catalog.GPU_ISAS]
    if not set(names).issuperset(resolution.gpu_isa):
        return {"xehpc", "xehpg"}
    newer = names[names.index("xehpc") :]
    return {"xehpc" if name in newer else "xehpg" for name in resolution.gpu_isa}


def _trial_for_selected_isas(file: Original) -> dict[str, str] | None:
    """Build the trial kernel only for the selected ISAs.

    oneDNN tries this kernel on a device to learn whether generated kernels work there, and each
    ISA's version brings a whole code generator. A device of another ISA now fails the trial. It is
    then given OpenCL kernels only, and is never sent to a generator that the library lacks.

    Before:  case xe2: kernel = trial_t<Xe2>::make(); break;
    After:   case xe2: REG_XE2_ISA(kernel = trial_t<Xe2>::make();) break;

    A release may still have a case for an ISA that it does not offer, as 3.14 has for XeLP. No
    macro exists for that ISA, and only `--gpu-isa all` can mean it.
    """
    release, has_all = file.resolution.release, "all" in file.resolution.selection.gpu_isa
    found = {name: catalog.find(name, catalog.GPU_ISAS) for name in _TRIAL.findall(file.text)}
    isas = {name: isa for name, isa in found.items() if isa}
    if not found or isas.keys() != found.keys():
        return None

    def guarded(trial: re.Match[str]) -> str:
        if (isa := isas[trial[1]]).name in release.gpu_isas:
            return f"{release.macro(isa)}({trial[0]})"
        return trial[0] if has_all else "\n" * trial[0].count("\n")

    return {file.path: _TRIAL.sub(guarded, file.text)}


def _own_cost_models(file: Original) -> dict[str, str] | None:
    """Drop the table's rows for the cost models that no selected ISA uses, and so their data.

    Before:  models = { {xehpc_dw, &newer_model()}, {xehpg_dw, &older_model()} };
    After:   models = { {xehpc_dw, &newer_model()}, };  // With --gpu-isa xe2.
    """
    kept = generations(file.resolution)
    text, count = _MODEL.subn(lambda match: match[0] * (match[1] in kept), file.text)
    return {file.path: text} if count else None


def _only_registers(file: Original) -> dict[str, str] | None:
    """Instantiate only the register constants of nGEN, the GPU's assembler.

    To define those static members, upstream instantiates the whole assembler class for every ISA.
    The lines that do so are in a header, so its changed text takes the place of the `#include`.

    Before:  template class assembler_t<Xe2>;
    After:   template const register_t assembler_t<Xe2>::r0;  // And so on, by upstream's macro.
    """
    # Upstream's macro says `constexpr`, which an explicit instantiation may not.
    members = r"#define constexpr const\nNGEN_REGISTER_DECL(\1, template)\n#undef constexpr"
    narrowed, count = _WHOLE_GENERATOR.subn(members, gpu_catalogs.included(file, _REGISTERS))
    before, include, after = file.text.partition(f'#include "{_REGISTERS}"')
    return {file.path: before + narrowed + after} if count and include else None


def _has_gpu(resolution: Resolution) -> bool:
    return resolution.has_gpu


_OLD, _JIT, _GEMM = "src/gpu/jit", "src/gpu/intel/jit", "src/gpu/intel/gemm/jit"
_MICRO = "generator/microkernel"


def _packed_model(generation: str) -> Rewrite:
    """The rewrite that packs the data of one of the two `generations` of cost models."""
    names = [f"model_{generation}_{kind}_data.cpp" for kind in ("common", "dw")]
    return Rewrite(
        name="GPU model trees",
        saves="the offsets in a cost model's trees",
        places={
            (3, 3): tuple(f"{_OLD}/conv/{name}" for name in names),
            (3, 5): tuple(f"{_JIT}/conv/{name}" for name in names),
            (3, 10): tuple(f"src/gpu/intel/conv/jit/{name}" for name in names),
        },
        change=gpu_models.change,
        relies_on=gpu_models.frame,
        is_wanted=lambda resolution: generation in generations(resolution),
        is_fixed=True,
    )


REGISTERS = Rewrite(
    name="GPU registers",
    saves="an assembler for every GPU ISA",
    places={
        (3, 3): (f"{_OLD}/ngen/ngen_register_decl.cpp",),
        (3, 5): (f"{_JIT}/ngen/ngen_register_decl.cpp",),
        (3, 8): (f"{_JIT}/generator.cpp",),
    },
    change=_only_registers,
    relies_on=lambda file: (
        *_WHOLE_GENERATOR.findall(header := gpu_catalogs.included(file, _REGISTERS)),
        *spans.macros(header, "NGEN_REGISTER_DECL"),
    ),
    is_wanted=_has_gpu,
)
REWRITES = (
    REGISTERS,
    gpu_fixed_loops.REWRITE,
    Rewrite(
        name="GPU trial kernel",
        saves="a kernel generator for every GPU ISA",
        places={(3, 3): (f"{_OLD}/binary_format.cpp",), (3, 5): (f"{_JIT}/binary_format.cpp",)},
        change=_trial_for_selected_isas,
        relies_on=lambda file: filter(_TRIAL.search, spans.statements(file.text, r"\bswitch \(")),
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
        relies_on=lambda file: spans.functions_with(file.text, r"gbr_kind_t::"),
        is_wanted=lambda resolution: len(generations(resolution)) == 1,
    ),
    *map(_packed_model, ("xehpg", "xehpc")),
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
        change=gpu_catalogs.change,
        relies_on=gpu_catalogs.frames,
        caveat=gpu_catalog_rows.caveat,
        is_wanted=_has_gpu,
    ),
)
