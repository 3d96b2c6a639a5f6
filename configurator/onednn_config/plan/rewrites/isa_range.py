"""Stop the code that chooses a kernel at run time from naming kernels outside the selected ISAs.

A branch such as `if (has_avx512) return new wide_kernel_t;` keeps that generator in the library,
even when `--cpu-isa avx2` means that the branch is never taken. These rewrites make such a
condition a constant, so that the compiler drops the branch and the linker drops the generator.

For higher ISAs they use upstream's own macros: `REG_AVX512_ISA(x)` is `x` if AVX-512 is built, and
nothing if not. So `false REG_AVX512_ISA(|| x)` is either `x` or `false`, and one text serves every
value of `--cpu-isa`. No choice changes, because `mayiuse` is held to the same limit.
"""

import re

from onednn_config.plan.rewrites.rewrite import Original, Rewrite
from onednn_config.selection.model import Resolution
from onednn_config.upstream import spans
from onednn_config.upstream.catalog import OLDEST

_FACTORY = re.compile(r"^status_t brgemm_kernel_create\(.*?^\}", re.M | re.S)
_CONDITIONS = {
    "REG_AMX_ISA": r"brg\.is_tmm|can_dispatch_uker\(&brg\)|brg\.can_dispatch_uker\(\)",
    "REG_AVX512_ISA": r"brg\.is_zmm",
}
"""The conditions in brgemm's factory that lead to a higher ISA's generator, by that ISA's macro."""
_ASKS_THE_CPU = re.compile(
    r"^((?:static )?inline bool) mayiuse\(const cpu_isa_t cpu_isa, bool soft = false\) \{(.*?^\})",
    re.M | re.S,
)
_CASE = re.compile(r"\bcase ((?:avx|amx)\w*):")
_STEPS = {"amx|_ace": "REG_AMX_ISA", "avx(512|10)": "REG_AVX512_ISA", "avx": "REG_AVX2_ISA"}
"""Patterns for an ISA's name, each with the macro that guards it. The first that matches wins."""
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
_DEFINES_THE_MACROS = '#include "cpu/platform.hpp"'
_INJECTOR = re.compile(r"^( +)(CASE_(?:EXACT_MATCH|MAYIUSE)\((avx\w*)\));", re.M)


def _macro(isa: str) -> str:
    return next(macro for word, macro in _STEPS.items() if re.search(word, isa))


def _brgemm(file: Original) -> dict[str, str] | None:
    """Guard the branches of `brgemm_kernel_create` that make AVX-512 and AMX kernels.

    Before:  if (wants_tiles) return new tile_kernel_t;
    After:   if (false REG_AMX_ISA(|| wants_tiles)) return new tile_kernel_t;
    """
    if not (factory := _FACTORY.search(file.text)):
        return None
    text = factory[0]
    for macro, condition in _CONDITIONS.items():
        text, count = re.subn(rf"if \(({condition})\)", rf"if (false {macro}(|| \1))", text)
        if not count:
            return None
    return {file.path: file.text.replace(factory[0], text)}


def _injectors(file: Original) -> dict[str, str] | None:
    """Guard each ISA's case in the factories of injectors, which add post-ops to a kernel.

    Before:  TRY_INJECTOR(avx512_core);
    After:   REG_AVX512_ISA(TRY_INJECTOR(avx512_core));
    """
    text, count = _INJECTOR.subn(lambda m: f"{m[1]}{_macro(m[3])}({m[2]});", file.text)
    return {file.path: text} if count else None


def _folded(file: Original) -> dict[str, str] | None:
    """Let the compiler see that `mayiuse` is false for a higher ISA, and drop what depends on it.

    Upstream's body moves to `ask_the_cpu`. Only the small test in front of it is inlined, and that
    test costs nothing where the ISA is not a constant. Before 3.6 upstream's `mayiuse` ignores the
    ISA option, so in those releases this rewrite is also what makes the option a ceiling.

    Before:  bool mayiuse(isa) { BODY }
    After:   bool ask_the_cpu(isa) { if (is_above_the_top(isa)) return false; BODY }
             ALWAYS_INLINE bool mayiuse(isa) {
                 return !(IS_CONSTANT(isa) && is_above_the_top(isa)) && ask_the_cpu(isa);
             }
    """
    asks = _ASKS_THE_CPU.search(file.text)
    if not asks or not (isas := _CASE.findall(asks[2])):
        return None
    cases = (f"\n        || (isa == {isa} {_macro(isa)}(&&false))" for isa in isas)
    text = _FOLDING.format(head=asks[1], cases="".join(cases), body=asks[2])
    text = file.text.replace(asks[0], text)
    # Before 3.6 this header does not include the one that defines the macros.
    if _DEFINES_THE_MACROS not in text:
        text = text.replace("\n#include ", f"\n{_DEFINES_THE_MACROS}\n#include ", 1)
    return {file.path: text}


def _direct_copy(file: Original) -> dict[str, str] | None:
    """Guard the branch that makes the AVX-512 kernel of the reorder that only copies.

    Before:  if (has_avx512 && fits) return new wide_copy_t;
    After:   if ((false REG_AVX512_ISA(|| has_avx512)) && fits) return new wide_copy_t;
    """
    factory = r"if \((is_superset\(isa, avx512_core\))(?=[^;]*direct_copy_kernel_t<Zmm>)"
    text, count = re.subn(factory, r"if ((false REG_AVX512_ISA(|| \1))", file.text)
    return {file.path: text} if count == 1 else None


def _gemm_post_ops(file: Original) -> dict[str, str] | None:
    """Drop the SSE4.1 kernel for GEMM's post-ops when `--min-cpu-isa` is AVX2 or higher.

    Every supported CPU then takes an earlier branch. Upstream has no macro for a lowest ISA, so the
    condition becomes a plain `false`.

    Before:  if (has_avx2) { return new wide_t; } else if (has_sse41) { return new narrow_t; }
    After:   if (has_avx2) { return new wide_t; } else if (false) { return new narrow_t; }
    """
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
        relies_on=lambda file: spans.statements(file.text, r"^[\w ]*bool mayiuse\("),
        is_wanted=_is_capped,
        is_fixed=True,
    ),
    Rewrite(
        name="brgemm up to the ISA",
        saves="brgemm's generators for higher ISAs",
        places={OLDEST: ("src/cpu/x64/brgemm/brgemm.cpp",)},
        change=_brgemm,
        relies_on=lambda file: _FACTORY.findall(file.text),
        is_wanted=_is_capped,
        is_fixed=True,
    ),
    Rewrite(
        name="post-ops up to the ISA",
        saves="the post-op generators for higher ISAs",
        # From 3.14 an injector is made for a vector width, and no factory names every ISA.
        places={(3, 5): ("src/cpu/x64/injectors/jit_uni_postops_injector.cpp",), (3, 14): ()},
        change=_injectors,
        relies_on=lambda file: spans.functions_with(file.text, r"CASE_EXACT_MATCH|CASE_MAYIUSE"),
        is_wanted=_is_capped,
        is_fixed=True,
    ),
    Rewrite(
        name="copies up to the ISA",
        saves="the copying reorder's generator for AVX-512",
        places={(3, 7): ("src/cpu/x64/jit_uni_reorder_direct_copy.cpp",)},
        change=_direct_copy,
        relies_on=lambda file: spans.functions_with(file.text, r"direct_copy_kernel_t<Zmm>\("),
        is_wanted=_is_capped,
        is_fixed=True,
    ),
    Rewrite(
        name="GEMM's post-ops from the ISA",
        saves="the generator of GEMM's post-ops for SSE4.1",
        places={OLDEST: ("src/cpu/x64/jit_gemm_inner_product_utils.cpp",), (3, 14): ()},
        change=_gemm_post_ops,
        relies_on=lambda file: spans.functions_with(file.text, r"new jit_pp_kernel_t<"),
        is_wanted=lambda resolution: resolution.cpu_floor in ("avx2", "avx512", "amx"),
        is_fixed=True,
    ),
)
