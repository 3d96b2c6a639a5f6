"""How long two libraries take for a log's problems.

They take turns, each turn in a process of its own, and a problem counts with its fastest run. The
clock is CPU time on one thread, which other work on the machine barely changes.
"""

import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from onednn_config.selection.model import Problem
from onednn_config.verify.loader import child
from onednn_config.verify.loader.capi import Api
from onednn_config.verify.loader.primitives import Engine
from onednn_config.verify.replay import probe, verdicts
from onednn_config.verify.replay.replayer import PATIENCE
from onednn_config.verify.trials.recipes import recipe_of
from onednn_config.verify.trials.trial import Trial

MOST_PROBLEMS = 200
"""Of more, those that ran most often are timed."""
_TURNS = (0, 1, 1, 0)
_SECONDS_EACH = 0.02
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def milliseconds(
    libraries: Sequence[Mapping[str, str]], problems: Sequence[Problem]
) -> tuple[float, float] | None:
    """Each of two libraries' time, with a problem counted as often as it was logged.

    Only what runs on both counts. None if nothing does.
    """
    timed = sorted(problems, key=lambda each: -each.count)[:MOST_PROBLEMS]
    least: list[dict[int, float]] = [{}, {}]
    for side in _TURNS:
        job = {**libraries[side], "problems": [*map(vars, timed)]}
        findings = child.run(__name__, job, patience=PATIENCE, variables=_ONE_THREAD)
        for at, finding in enumerate(findings):
            if finding.status == verdicts.RIGHT:
                least[side][at] = min(float(finding.detail), least[side].get(at, float("inf")))
    both = least[0].keys() & least[1].keys()
    first, second = (sum(own[at] * max(timed[at].count, 1) for at in both) for own in least)
    return (1000 * first, 1000 * second) if first and second else None


def steps(job: Mapping[str, Any]) -> list[child.Step]:
    api, problems = Api.of(job), (Problem(**each) for each in job["problems"])
    return [child.Step("", partial(probe.judge, api, ["cpu"], each, _time)) for each in problems]


def _time(engine: Engine, problem: Problem) -> child.Outcome:
    trial, spent = Trial(engine, recipe_of(problem)), list[float]()
    while len(spent) < 3 or sum(spent) < _SECONDS_EACH:
        start = time.process_time()
        trial.run()
        spent.append(time.process_time() - start)
    return verdicts.RIGHT, repr(min(spent)), ""
