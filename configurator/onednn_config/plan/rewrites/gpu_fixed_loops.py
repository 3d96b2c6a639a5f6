"""Leave the GEMM generator's two hand-written inner loops out of the versions for later GPUs.

A strategy asks for such a loop with the word `fs`. The loops use an instruction that only XeHP and
XeHPG have, yet upstream compiles them for every ISA.
"""

import re
from collections.abc import Iterator

from onednn_config.plan.rewrites import gpu_catalog_rows
from onednn_config.plan.rewrites.rewrite import Original, Rewrite, edited
from onednn_config.upstream import catalog, cpp, spans

_BRANCH = r"if \(strategy_\.fixedSystolic\) \{"
_ASKING_ROW = re.compile(r"""^\{\{'.*[ "]fs[ "].*""", re.M)
_SETS_THE_FLAG = re.compile(r"^.*\n.*\.fixedSystolic = .*", re.M)
_NAMES = [isa.name for isa in catalog.GPU_ISAS]
_LATER = tuple(_NAMES[_NAMES.index("xehpc") :])


def _texts(file: Original, *endings: str) -> Iterator[str]:
    """The GEMM generator's files that have one of these `endings`."""
    for folder in gpu_catalog_rows.GEMM_FOLDERS:
        found = sorted((file.root / folder).rglob("*"))
        yield from (cpp.read(each) for each in found if each.suffix in endings)


def _relied_on(file: Original) -> Iterator[str]:
    yield from spans.statements(file.text, _BRANCH)
    for text in _texts(file, ".cpp", ".cxx"):
        yield from _SETS_THE_FLAG.findall(text) if ".fixedSystolic = " in text else ()


def _only_up_to_xehpg(file: Original) -> dict[str, str] | None:
    """Refuse the loops for a later ISA, provided that no row of a catalog asks for one there.

    The generator is a template on `hw`, so the compiler drops the calls behind the refusal.

    Before:  if (wants_fixed_loop) { return fixed_loop(); }
    After:   if (wants_fixed_loop) { if (hw > XeHPG) refuse(); return fixed_loop(); }
    """
    asking = (row for text in _texts(file, ".db") for row in _ASKING_ROW.findall(text))
    is_reached = any(map(gpu_catalog_rows.Reach(_LATER, None).takes_in, asking))
    if is_reached or not gpu_catalog_rows.knows_tags(file.root):
        return None
    text = edited(file.text, {_BRANCH: r"\g<0> if (hw > HW::XeHPG) stub();"})
    return {file.path: text} if text else None


REWRITE = Rewrite(
    name="GPU fixed loops",
    saves="two GEMM loops that only XeHP and XeHPG run",
    places={
        (3, 3): ("src/gpu/jit/gemm/gen_gemm_kernel_generator.cpp",),
        (3, 5): ("src/gpu/intel/jit/gemm/gen_gemm_kernel_generator.cpp",),
        (3, 6): ("src/gpu/intel/jit/gemm/generator/pieces/gemm.cxx",),
        (3, 10): ("src/gpu/intel/gemm/jit/generator/pieces/gemm.cxx",),
    },
    change=_only_up_to_xehpg,
    relies_on=_relied_on,
    is_wanted=lambda resolution: any(isa in _LATER for isa in resolution.gpu_isa),
    is_fixed=True,
)
