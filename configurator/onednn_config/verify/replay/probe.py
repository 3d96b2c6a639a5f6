"""The steps of a replay, as the child process runs them."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from onednn_config.selection.model import Problem
from onednn_config.verify.loader.capi import AbsentError, Api, RefusedError
from onednn_config.verify.loader.child import Outcome, Step
from onednn_config.verify.loader.primitives import Engine
from onednn_config.verify.replay import verdicts
from onednn_config.verify.trials import blas_trial, descriptors
from onednn_config.verify.trials.notation import UnreadableError
from onednn_config.verify.trials.recipes import recipe_of
from onednn_config.verify.trials.trial import Trial

_Attempt = Callable[[Engine, Problem], Outcome]


def steps(job: Mapping[str, Any]) -> list[Step]:
    api = Api.of(job)
    runtimes = api.version()
    engines = [kind for kind in ("cpu", "gpu") if getattr(runtimes, f"{kind}_runtime")]
    np.seterr(all="ignore")  # Results that are not finite are left out of the comparison.
    attempt = _try if job["computes"] else _create
    runs = (partial(judge, api, engines, Problem(**fields), attempt) for fields in job["problems"])
    return [Step(str(at), run, verdicts.WRONG, failed_to_generate) for at, run in enumerate(runs)]


def failed_to_generate(outcome: Outcome) -> bool:
    """Xbyak, oneDNN's assembler, keeps its first error, so later CPU kernels would fail too."""
    _, detail, _ = outcome
    return detail.endswith("primitive_create gave runtime_error")


def judge(api: Api, engines: list[str], problem: Problem, attempt: _Attempt) -> Outcome:
    needed = problem.engine.split("2")
    if absent := [kind for kind in needed if kind not in engines]:
        return verdicts.UNIMPLEMENTED, f"the library has no {absent[0].upper()} engine", ""
    try:
        if needed[1:]:
            raise UnreadableError("reorders between engines are not supported")
        if not api.value("engine_get_count", problem.engine):
            raise UnreadableError(verdicts.NO_GPU)
        with Engine(api, problem.engine) as engine:
            return attempt(engine, problem)
    except UnreadableError as error:
        return verdicts.NOT_REPLAYED, str(error), ""
    except MemoryError:
        return verdicts.NOT_REPLAYED, "there is not enough memory", ""
    except AbsentError as error:
        return verdicts.UNIMPLEMENTED, str(error), ""
    except RefusedError as error:
        if error.status == "unimplemented":
            return verdicts.UNIMPLEMENTED, str(error), ""
        if error.status in ("invalid_arguments", "out_of_memory"):
            return verdicts.NOT_REPLAYED, f"as it was rebuilt, {error}", ""
        raise
    except (LookupError, ValueError, TypeError, AttributeError, ArithmeticError) as error:
        # A line is free text: any size or word may be missing or contradict another.
        return verdicts.NOT_REPLAYED, f"the line is incomplete or inconsistent ({error!r})", ""


def _create(engine: Engine, problem: Problem) -> Outcome:
    primitive = descriptors.either(engine, recipe_of(problem))
    if engine.kind == "gpu":  # A CPU's kernels may run as they are made, on the real CPU.
        primitive.create()
    if slower := verdicts.slowdown(problem.implementation, primitive.implementation):
        return verdicts.SLOWER, f"created, but {slower}", primitive.implementation
    return verdicts.CREATED, "on a simulated device", primitive.implementation


def _try(engine: Engine, problem: Problem) -> Outcome:
    trial: Trial | blas_trial.BlasTrial
    if problem.primitive == blas_trial.KIND:
        trial, chosen = blas_trial.BlasTrial(engine.api, problem), ""
    else:
        trial = Trial(engine, recipe_of(problem))
        chosen = trial.primitive.implementation
    if fault := trial.check():
        return verdicts.WRONG, fault, chosen
    if slower := verdicts.slowdown(problem.implementation, chosen):
        return verdicts.SLOWER, f"right numbers, but {slower}", chosen
    return verdicts.RIGHT, "right numbers", chosen
