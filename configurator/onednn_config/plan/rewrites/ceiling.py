"""Under `--cpu-isa`, stop the factories that choose a kernel at run time from naming higher ones.

They get upstream's own REG_*_ISA macros, which `mayiuse` has already, so no choice changes.
"""

import re

from onednn_config.catalog import OLDEST
from onednn_config.model import Resolution
from onednn_config.plan.rewrites.rewrite import Original, Rewrite

_FACTORY = re.compile(r"^status_t brgemm_kernel_create\(.*?^\}", re.M | re.S)
_CONDITIONS = {
    "REG_AMX_ISA": r"brg\.is_tmm|can_dispatch_uker\(&brg\)|brg\.can_dispatch_uker\(\)",
    "REG_AVX512_ISA": r"brg\.is_zmm",
}
_INJECTOR = re.compile(r"^( +)(CASE_(?:EXACT_MATCH|MAYIUSE)\(avx(512|10|)\w*\));", re.M)


def _brgemm(file: Original) -> dict[str, str] | None:
    if not (factory := _FACTORY.search(file.text)):
        return None
    text = factory[0]
    for macro, condition in _CONDITIONS.items():
        text, count = re.subn(rf"if \(({condition})\)", rf"if (false {macro}(|| \1))", text)
        if not count:
            return None
    return {file.path: file.text.replace(factory[0], text)}


def _injectors(file: Original) -> dict[str, str] | None:
    text, count = _INJECTOR.subn(
        lambda m: f"{m[1]}REG_AVX{'512' if m[3] else '2'}_ISA({m[2]});", file.text
    )
    return {file.path: text} if count else None


def _is_capped(resolution: Resolution) -> bool:
    return resolution.selection.cpu_isa in ("sse41", "avx2", "avx512")


REWRITES = (
    Rewrite(
        name="brgemm up to the ISA",
        saves="brgemm's generators for higher ISAs",
        places={OLDEST: ("src/cpu/x64/brgemm/brgemm.cpp",)},
        change=_brgemm,
        is_wanted=_is_capped,
        is_fixed=True,
    ),
    Rewrite(
        name="post-ops up to the ISA",
        saves="the post-op generators for higher ISAs",
        places={(3, 5): ("src/cpu/x64/injectors/jit_uni_postops_injector.cpp",)},
        change=_injectors,
        is_wanted=_is_capped,
        is_fixed=True,
    ),
)
