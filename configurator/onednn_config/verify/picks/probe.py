"""What a library picks for each problem, and what that nests, as the child process finds out."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from onednn_config.selection import picks
from onednn_config.selection.importers.verbose import lines
from onednn_config.selection.model import Problem
from onednn_config.verify.loader import identity
from onednn_config.verify.loader.capi import Api
from onednn_config.verify.loader.child import Outcome, Step
from onednn_config.verify.loader.primitives import Engine
from onednn_config.verify.replay import probe, verdicts
from onednn_config.verify.trials import descriptors
from onednn_config.verify.trials.recipes import recipe_of

SHOWS_NESTED = {"ONEDNN_VERBOSE": "profile_create,debuginfo=1"}
"""With this, oneDNN prints a line for each primitive that another one creates."""
_NESTED = re.compile(r",create_nested[:\w]*,cpu,(\w+),([^,]+),")


def steps(job: Mapping[str, Any]) -> list[Step]:
    api = Api.of(job)
    # All that the library prints in a child process goes to the file that is its stderr.
    ask = partial(_pick, Path("/proc/self/fd/2").open(errors="replace"), set())  # noqa: SIM115
    asked = (partial(probe.judge, api, ["cpu"], Problem(**each), ask) for each in job["problems"])
    own = (Step("problem", each, verdicts.NOT_REPLAYED, probe.failed_to_generate) for each in asked)
    return [*identity.steps(job), *own]


def _pick(printed: TextIO, lone: set[tuple[str, ...]], engine: Engine, problem: Problem) -> Outcome:
    """The detail has the nested picks. `lone` are the kinds of pick that have nested nothing.

    Nesting shows only when a primitive is created, which generates its kernels and takes far longer
    than picking. So a kind that has nested nothing is not created again.
    """
    primitive = descriptors.either(engine, recipe_of(problem))
    kind = problem.primitive, primitive.implementation, problem.prop_kind, problem.auxiliary
    nested: list[picks.Pick] = []
    if kind not in lone:
        primitive.create()
        nested = [(lines.primitive_name(p), name) for p, name in _NESTED.findall(printed.read())]
        if not nested:
            lone.add(kind)
    return verdicts.CREATED, " ".join(map(picks.spelled, nested)), primitive.implementation
