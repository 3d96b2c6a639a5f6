"""Stop the code that chooses a kernel at run time from naming those outside the selected ISAs.

Higher ones get upstream's own REG_*_ISA macros, as in `mayiuse`, so no choice changes.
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
_ASKS_THE_CPU = re.compile(
    r"^((?:static )?inline bool) mayiuse\(const cpu_isa_t cpu_isa, bool soft = false\) \{(.*?^\})",
    re.M | re.S,
)
_CASE = re.compile(r"\bcase ((?:avx|amx)\w*):")
_STEPS = {"amx": "REG_AMX_ISA", "avx(512|10)": "REG_AVX512_ISA", "avx": "REG_AVX2_ISA"}
"""An ISA belongs to the first of these that its name has."""
_FOLDING = """\
#ifdef __GNUC__
#define ONEDNN_CONFIG_FOLDED __attribute__((always_inline))
#define ONEDNN_CONFIG_IS_KNOWN(isa) __builtin_constant_p(isa)
#else
#define ONEDNN_CONFIG_FOLDED
#define ONEDNN_CONFIG_IS_KNOWN(isa) false
#endif
ONEDNN_CONFIG_FOLDED {head} is_above_the_top(const cpu_isa_t isa) {{
    return false{cases};
}}
{head} ask_the_cpu(cpu_isa_t, bool);
ONEDNN_CONFIG_FOLDED {head} mayiuse(const cpu_isa_t isa, bool soft = false) {{
    return !(ONEDNN_CONFIG_IS_KNOWN(isa) && is_above_the_top(isa)) && ask_the_cpu(isa, soft);
}}
{head} ask_the_cpu(const cpu_isa_t cpu_isa, bool soft) {{
    if (is_above_the_top(cpu_isa)) return false;{body}"""
_INJECTOR = re.compile(r"^( +)(CASE_(?:EXACT_MATCH|MAYIUSE)\((avx\w*)\));", re.M)


def _macro(isa: str) -> str:
    return next(macro for word, macro in _STEPS.items() if re.search(word, isa))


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
    text, count = _INJECTOR.subn(lambda m: f"{m[1]}{_macro(m[3])}({m[2]});", file.text)
    return {file.path: text} if count else None


def _folded(file: Original) -> dict[str, str] | None:
    """Let the compiler see that the answer for a higher ISA is no, and drop what depends on it.

    Before 3.6 upstream's answer ignores the option, so there this also makes it a ceiling.
    """
    asks = _ASKS_THE_CPU.search(file.text)
    if not asks or not (isas := _CASE.findall(asks[2])):
        return None
    cases = (f"\n        || (isa == {isa} {_macro(isa)}(&&false))" for isa in isas)
    text = _FOLDING.format(head=asks[1], cases="".join(cases), body=asks[2])
    return {file.path: file.text.replace(asks[0], text)}


def _direct_copy(file: Original) -> dict[str, str] | None:
    factory = r"if \((is_superset\(isa, avx512_core\))(?=[^;]*direct_copy_kernel_t<Zmm>)"
    text, count = re.subn(factory, r"if ((false REG_AVX512_ISA(|| \1))", file.text)
    return {file.path: text} if count == 1 else None


def _gemm_post_ops(file: Original) -> dict[str, str] | None:
    factory = r"mayiuse\(sse41\)(?=\) \{\s*return new jit_pp_kernel_t<sse41>)"
    text, count = re.subn(factory, "false", file.text)
    return {file.path: text} if count == 1 else None


def _is_capped(resolution: Resolution) -> bool:
    return resolution.selection.cpu_isa in ("sse41", "avx2", "avx512")


REWRITES = (
    Rewrite(
        name="choices up to the ISA",
        saves="the code behind each question for a higher ISA",
        places={OLDEST: ("src/cpu/x64/cpu_isa_traits.hpp",)},
        change=_folded,
        is_wanted=_is_capped,
        is_fixed=True,
    ),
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
    Rewrite(
        name="copies up to the ISA",
        saves="the copying reorder's generator for AVX-512",
        places={(3, 7): ("src/cpu/x64/jit_uni_reorder_direct_copy.cpp",)},
        change=_direct_copy,
        is_wanted=_is_capped,
        is_fixed=True,
    ),
    Rewrite(
        name="GEMM's post-ops from the ISA",
        saves="the generator of GEMM's post-ops for SSE4.1",
        places={OLDEST: ("src/cpu/x64/jit_gemm_inner_product_utils.cpp",)},
        change=_gemm_post_ops,
        is_wanted=lambda resolution: resolution.cpu_floor in ("avx2", "avx512", "amx"),
        is_fixed=True,
    ),
)
