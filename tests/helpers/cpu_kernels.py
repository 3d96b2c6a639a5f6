"""In a child process: what a library picks, generates and computes for each of some problems."""

import hashlib
from functools import partial
from pathlib import Path

from onednn_config.selection.model import Problem
from onednn_config.verify.loader.capi import Api
from onednn_config.verify.loader.child import Step
from onednn_config.verify.loader.primitives import Engine
from onednn_config.verify.trials import arrays
from onednn_config.verify.trials.recipes import recipe_of
from onednn_config.verify.trials.trial import Trial


def steps(job):
    api = Api.of(job)
    api.call("set_jit_dump", 1)
    return [Step(str(each), partial(_run, api, Problem(**each))) for each in job["problems"]]


def _run(api, problem):
    """A kernel holds addresses, which differ between runs, so its name and size stand for it."""
    with Engine(api, "cpu") as engine:
        trial = Trial(engine, recipe_of(problem))
        trial.run()
        bits = hashlib.sha256(arrays.read(trial.memories["dst"]).tobytes()).hexdigest()
        kernels = sorted(Path().glob("dnnl_dump_*"))
        made = sorted(f"{file.name.split('.')[0]}:{file.stat().st_size}" for file in kernels)
        for file in kernels:
            file.unlink()
        return trial.fault() or "ok", " ".join([bits, *made]), trial.primitive.implementation
