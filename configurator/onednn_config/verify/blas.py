"""The BLAS functions compute, or say that they were left out."""

from collections.abc import Iterator
from functools import partial

from onednn_config.selection.model import Problem
from onednn_config.verify.loader.capi import Api
from onednn_config.verify.loader.child import Outcome, Step
from onednn_config.verify.primitive_steps import expect_unimplemented
from onednn_config.verify.promise import TOLERANCE, Promise, judged
from onednn_config.verify.trials.blas_trial import FUNCTIONS, KIND, BlasTrial


def steps(api: Api, promise: Promise) -> Iterator[Step]:
    prefixes = ("", "threadpool_interop_") if promise.cpu_runtime == "THREADPOOL" else ("",)
    for prefix in prefixes:
        for dtype, name in FUNCTIONS.items():
            run = partial(_multiply, api, prefix, dtype)
            yield Step(
                f"dnnl_{prefix}{name}", run if promise.blas else partial(expect_unimplemented, run)
            )


def _multiply(api: Api, prefix: str, dtype: str) -> Outcome:
    types = zip(
        ("src", "wei", "dst"), ("f32",) * 3 if dtype == "f32" else (dtype, "s8", "s32"), strict=True
    )
    memory = " ".join(f"{name}:{kind}::blocked:ab::f0" for name, kind in types)
    problem = Problem("cpu", KIND, "", "undef", memory, "", "", "5x9:9x7", False, 1, None)
    return judged(BlasTrial(api, problem, prefix).check(TOLERANCE))
