"""The rewrites of the BLAS functions (`dnnl_sgemm` and its family) and of the GEMM behind them."""

import re
from collections.abc import Iterator
from functools import partial

from onednn_config.plan import misses
from onednn_config.plan.rewrites.rewrite import Original, Rewrite, has_x86_kernels
from onednn_config.plan.trim.gemm_use import BF16, F32, INT8, GemmKernels
from onednn_config.upstream import catalog, spans
from onednn_config.upstream.catalog import OLDEST

SOURCE = "src/common/gemm.cpp"
_BLAS_FUNCTION = re.compile(r"^(\w[^\n;(]*\bdnnl_\w*gemm\w*\([^{};]*\))\s*\{(.*?^\})", re.M | re.S)
_DRIVER_CALL = re.compile(r"\bgemm_driver\([^;]*\);")
_DRIVER = "src/cpu/x64/gemm/gemm_driver.cpp"
_GUARDED_CALL = re.compile(r"mayiuse\((\w+)\)\) \{\s*return (\w+)\(")
_SCALES_DENSELY = re.compile(r"(for \(dim_t j = 0; j < MN; j\+\+\)\s*)C\[j\]")
_UNPACKED_KERNELS = (
    ("avx512", "avx512_core", "jit_avx512_common_gemm_f32"),
    ("avx2", "avx", "jit_avx_gemm_f32"),
)
"""The f32 kernels that read their inputs in place, best first.

Each row has the lowest value of `--gemm` that keeps the kernel, the ISA that the CPU must have
unless the release's own driver names another, and the kernel's function.
"""


def _heads(file: Original) -> list[str]:
    return [head for head, _ in _BLAS_FUNCTION.findall(file.text)]


def _stubs(file: Original) -> dict[str, str] | None:
    """Keep each BLAS function, with a body that says that it was left out.

    Before:  dnnl_status_t dnnl_sgemm(...) { return multiply(...); }
    After:   dnnl_status_t dnnl_sgemm(...) { return onednn_config_left_out(...); }
    """
    has_cpu = file.resolution.has_cpu
    what = "the BLAS functions" if has_cpu else "the CPU engine, which the BLAS functions run on"
    body = misses.refusal(what, "--with blas" if has_cpu else "--cpu-isa all")
    text, count = _BLAS_FUNCTION.subn(rf"\1 {body}", file.text)
    return {file.path: misses.declaring(misses.LEFT_OUT, text)} if count else None


def _announce_reference_loop(file: Original) -> dict[str, str] | None:
    """With `--gemm none`, upstream compiles no kernel, so each BLAS function says that it is slow.

    Before:  dnnl_status_t dnnl_sgemm(...) { return multiply(...); }
    After:   dnnl_status_t dnnl_sgemm(...) { onednn_config_slow_gemm(...); return multiply(...); }
    """
    text, count = _BLAS_FUNCTION.subn(rf"\1 {{ {misses.slow_gemm('--gemm all')};\2", file.text)
    return {file.path: misses.declaring(misses.SLOW_GEMM, text)} if count else None


def _with_pitch(file: Original) -> dict[str, str] | None:
    """Mend upstream's reference loop, which the BLAS functions of a whole oneDNN seldom reach.

    When there is no product to add (K or alpha is 0), the loop scales C as if C had no gaps between
    its columns, and so misses some numbers and spoils others. The pitch is the distance from one
    column to the next.

    Before:  for (j = 0; j < rows * columns; j++) C[j] *= beta;
    After:   for (j = 0; j < rows * columns; j++) C[j % rows + j / rows * pitch] *= beta;
    """
    text, count = _SCALES_DENSELY.subn(r"\1C[j % M + j / M * ldc]", file.text)
    return {file.path: text} if count else None


def _type_of(call: str) -> str:
    """The data type that one call of `gemm_driver` multiplies, judged by its arguments."""
    if "force_jit_nocopy_gemm" in call:
        return F32
    return BF16 if "bfloat16_t" in call else INT8


def _compact_f32(file: Original, otherwise: str) -> str:
    """A C++ expression that calls the best of `_UNPACKED_KERNELS` that the CPU can run.

    It bypasses `gemm_driver`, which would keep the far larger packing kernels in the library.
    `otherwise` is the expression for a CPU that can run none of them.
    """
    ladder = ["none", *(isa.name for isa in catalog.GEMM_ISAS), "all"]
    top = file.resolution.selection.gemm
    kept = ladder[: ladder.index(top) + 1] if top in ladder else ladder
    needs = {kernel: isa for isa, kernel in _GUARDED_CALL.findall(file.read(_DRIVER))}
    arguments = "transa, transb, M, N, K, alpha, A, lda, B, ldb, beta, C, ldc, bias"
    choices = "".join(
        f"mayiuse({needs.get(kernel, isa)}) ? "
        f"{kernel}(dnnl_get_current_num_threads(), {arguments}) : "
        for step, isa, kernel in _UNPACKED_KERNELS
        if step in kept
    )
    # The kernels expect a product to add up. Without one, the reference loop only scales C.
    has_no_product = "*M <= 0 || *N <= 0 || *K <= 0 || *alpha == 0"
    return f"{has_no_product} ? dnnl_unimplemented : {choices}{otherwise}"


def _only_held_kernels(kernels: GemmKernels, file: Original) -> dict[str, str] | None:
    """Cut each call of `gemm_driver` for a data type whose kernels the library is not to hold.

    One such call would keep all of that type's kernels in the library. The result stays right,
    because upstream goes on to its reference loop when the status is `unimplemented`.

    Before:  auto status = gemm_driver(..., int8_matrix, ...);
    After:   auto status = onednn_config_slow_gemm("--with blas");  // Gives `unimplemented`.
    """
    slow = misses.slow_gemm("--with blas")

    def in_place_of(call: re.Match[str]) -> str:
        kind = _type_of(call[0])
        if kind in kernels.whole:
            return call[0]
        is_compact = kind == F32 and kernels.has_compact_f32
        return f"{_compact_f32(file, slow) if is_compact else slow};"

    kinds = [_type_of(call) for call in _DRIVER_CALL.findall(file.text)]
    if kinds.count(F32) != 1 or kinds.count(BF16) != 1 or INT8 not in kinds:
        return None
    return {file.path: misses.declaring(misses.SLOW_GEMM, _DRIVER_CALL.sub(in_place_of, file.text))}


def _ways_to_the_kernels(file: Original) -> Iterator[str]:
    """The functions that call `gemm_driver`, and how that calls the kernels of `_compact_f32`."""
    yield from spans.functions_with(file.text, r"\bgemm_driver\(")
    driver = file.read(_DRIVER)
    yield from spans.heads(driver, r"^dnnl_status_t gemm_driver\(")
    yield from spans.functions_with(driver, r"\bjit_avx\w*_gemm_f32\(")


def held_gemm(kernels: GemmKernels) -> Rewrite:
    """The rewrite that leaves only `kernels` in the library.

    It is not in `REWRITES`, because it depends on which list entries survive trimming, and not on
    the selection alone.
    """
    return Rewrite(
        name="GEMM kernels in use",
        saves="the GEMM kernels of every data type",
        places={OLDEST: ("src/cpu/gemm/gemm.cpp",)},
        change=partial(_only_held_kernels, kernels),
        relies_on=_ways_to_the_kernels,
        is_wanted=lambda resolution: not kernels.is_complete,
    )


_REFERENCE_F32 = "src/cpu/gemm/f32/ref_gemm_f32.cpp"
REWRITES = (
    Rewrite(
        name="pitch of the reference GEMM",
        saves="upstream's reference GEMM, which is wrong when K or alpha is 0",
        places={
            OLDEST: (_REFERENCE_F32,),
            (3, 5): (_REFERENCE_F32, "src/cpu/gemm/bf16/ref_gemm_bf16.cpp"),
        },
        change=_with_pitch,
        relies_on=lambda file: spans.statements(
            file.text, r"if \([^{;]*\{\s*(?:const )?dim_t MN\b"
        ),
        is_wanted=lambda resolution: resolution.has_cpu,
        is_fixed=True,
    ),
    Rewrite(
        name="BLAS functions",
        saves="the BLAS functions",
        places={OLDEST: (SOURCE,)},
        change=_stubs,
        relies_on=_heads,
        is_wanted=lambda resolution: resolution.blas_stubs,
        way_out="Add --with blas, or use another source.",
    ),
    Rewrite(
        name="BLAS functions",
        saves="quiet about running the BLAS functions on the reference loop",
        places={OLDEST: (SOURCE,)},
        change=_announce_reference_loop,
        relies_on=_heads,
        is_wanted=lambda resolution: (
            has_x86_kernels(resolution)
            and resolution.selection.gemm == "none"
            and not resolution.blas_stubs
        ),
    ),
)
