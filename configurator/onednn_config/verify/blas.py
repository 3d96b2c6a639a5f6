"""The BLAS functions compute, or say that they were left out."""

import ctypes
import random
from collections.abc import Iterator
from functools import partial
from typing import Any

from onednn_config.loading.capi import Api
from onednn_config.loading.child import FAILED, Outcome, Step
from onednn_config.trials.blas_trial import call
from onednn_config.verify import references
from onednn_config.verify.primitive_steps import expect_unimplemented
from onednn_config.verify.promise import OK, Promise

_TYPES: dict[str, tuple[Any, Any, Any]] = {
    "sgemm": (ctypes.c_float, ctypes.c_float, ctypes.c_float),
    "gemm_u8s8s32": (ctypes.c_uint8, ctypes.c_int8, ctypes.c_int32),
    "gemm_s8s8s32": (ctypes.c_int8, ctypes.c_int8, ctypes.c_int32),
}
_M, _N, _K = 5, 7, 9


def steps(api: Api, promise: Promise) -> Iterator[Step]:
    prefixes = ("", "threadpool_interop_") if promise.cpu_runtime == "THREADPOOL" else ("",)
    for prefix in prefixes:
        for name, types in _TYPES.items():
            run = partial(_multiply, api, prefix + name, types)
            yield Step(
                f"dnnl_{prefix}{name}", run if promise.blas else partial(expect_unimplemented, run)
            )


def _multiply(api: Api, function: str, types: tuple[Any, Any, Any]) -> Outcome:
    generator = random.Random(function)
    left = [generator.randrange(9) for _ in range(_M * _K)]
    # Even, because a CPU without VNNI halves signed weights.
    right = [2 * generator.randrange(-4, 5) for _ in range(_K * _N)]
    a, b = (types[0] * len(left))(*left), (types[1] * len(right))(*right)
    c = (types[2] * (_M * _N))()
    plain = {"transa": ord("N"), "transb": ord("N"), "lda": _K, "ldb": _N, "ldc": _N}
    call(api, function, M=_M, N=_N, K=_K, alpha=1, A=a, B=b, C=c, **plain)
    wanted = (
        sum(left[row * _K + k] * right[k * _N + column] for k in range(_K))
        for row, column in references.indices((_M, _N))
    )
    wrong = references.disagreement(c, wanted)
    return FAILED if wrong else OK, wrong or "right numbers", ""
