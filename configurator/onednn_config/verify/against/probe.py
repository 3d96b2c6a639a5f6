"""What one library makes of each problem, as the child process finds out."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from onednn_config.selection.model import Problem
from onednn_config.verify.loader import gpus, identity
from onednn_config.verify.loader.capi import Api
from onednn_config.verify.loader.child import Outcome, Step
from onednn_config.verify.loader.primitives import Engine
from onednn_config.verify.replay import probe, verdicts
from onednn_config.verify.trials import descriptors
from onednn_config.verify.trials.notation import UnreadableError
from onednn_config.verify.trials.recipes import recipe_of
from onednn_config.verify.trials.trial import Trial

PICK, COMPUTE, GENERATE = "pick", "compute", "generate"
"""How far a problem is taken. The last makes a GPU's kernels, and gives their checksums."""


def steps(job: Mapping[str, Any]) -> list[Step]:
    api = Api.of(job)
    np.seterr(all="ignore")  # Results that are not finite are left out of the comparison.
    attempt = {PICK: _pick, COMPUTE: _compute, GENERATE: _generate}[job["depth"]]
    if job["depth"] == GENERATE:
        gpus.takes_generated_kernels(api)  # So that no problem is charged with the trial kernel.
    problems = (Problem(**fields) for fields in job["problems"])
    judged = (partial(probe.judge, api, [each.engine], each, attempt) for each in problems)
    own = (Step("problem", each, verdicts.WRONG, probe.failed_to_generate) for each in judged)
    return [*identity.steps(job), *own]


def _pick(engine: Engine, problem: Problem) -> Outcome:
    return verdicts.CREATED, "", descriptors.either(engine, recipe_of(problem)).implementation


def _compute(engine: Engine, problem: Problem) -> Outcome:
    *_, chosen = picked = _pick(engine, problem)
    try:
        fault = Trial(engine, recipe_of(problem)).check()
    except UnreadableError:  # Its numbers cannot be judged, but its pick can.
        return picked
    return verdicts.WRONG if fault else verdicts.RIGHT, fault, chosen


def _generate(engine: Engine, problem: Problem) -> Outcome:
    """Kernels in OpenCL C are not made: they are upstream's text, and take seconds to compile."""
    primitive = descriptors.either(engine, recipe_of(problem))
    with gpus.kernels_made(engine.api) as kernels:
        if "jit" in primitive.implementation:
            primitive.create()
    checksums = " ".join(f"{name}:{digest[:16]}" for name, digest in kernels)
    return verdicts.CREATED, checksums, primitive.implementation
