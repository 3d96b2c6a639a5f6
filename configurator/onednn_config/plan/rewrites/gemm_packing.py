"""Keep an rnn from packing its weights for GEMM kernels that `--gemm` leaves out.

Only AVX-512 has GEMM kernels for bf16, and for two signed 8-bit inputs. An rnn for inference packs
its weights for them whenever the CPU has AVX-512, and does not ask whether they were compiled. From
3.6 on, the GEMM driver does not notice the missing kernels either, and the program crashes. Earlier
releases refuse such an rnn.
"""

import re
from collections.abc import Iterator

from onednn_config.plan.rewrites.rewrite import Original, Rewrite, has_x86_kernels
from onednn_config.selection.model import Resolution
from onednn_config.upstream import spans

_ASKS_THE_CPU = r"\bmayiuse\(avx512_core\)"
_PACKS_BF16 = r"(?<=is_int8_conf\(\)) \|\| is_bf16(?=\))"


def _unpacked(file: Original) -> dict[str, str] | None:
    """Send bf16 and s8 down the paths that upstream has for CPUs and runtimes that do not pack.

    Before:  packs = is_inference && (is_int8 || is_bf16);
             bool can_pack_signed() { return mayiuse(avx512_core); }
    After:   packs = is_inference && (is_int8);
             bool can_pack_signed() { return false; }
    """
    text, tests = re.subn(_ASKS_THE_CPU, "false", file.text)
    text, choices = re.subn(_PACKS_BF16, "", text)
    return {file.path: text} if tests or choices else None


def _choices_to_pack(file: Original) -> Iterator[str]:
    yield from spans.statements(file.text, r"\brnn\.use_\w+_packed_gemm\s+= !", with_body=False)
    yield from spans.functions_with(file.text, _ASKS_THE_CPU)


def _has_rnn_without_the_kernels(resolution: Resolution) -> bool:
    return (
        has_x86_kernels(resolution)
        and "rnn" in resolution.primitives
        and resolution.selection.gemm in ("sse41", "avx2")
    )


REWRITE = Rewrite(
    name="packing up to the GEMM's ISA",
    saves="an rnn that packs its weights for missing kernels",
    places={(3, 6): ("src/cpu/rnn/rnn_utils.hpp", "src/cpu/x64/gemm/gemm_pack.cpp")},
    change=_unpacked,
    relies_on=_choices_to_pack,
    is_wanted=_has_rnn_without_the_kernels,
    way_out="Use --gemm avx512 or --gemm all, or another source.",
)
