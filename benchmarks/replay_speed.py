"""Compare two libraries on the problems of a verbose log: run time and creation time.

    python benchmarks/replay_speed.py run.log dist/trimmed/lib/libdnnl.so.3 stock/libdnnl.so

Ratios are A's time over B's, so below 1 means that A is faster. The two take turns on each
problem, and the problems take turns too, so that a busy spell hits both alike. The same file
given twice shows the noise. On one thread, the default, the clock is CPU time, which other
programs barely disturb. With more it is wall time, and the machine must be idle.
"""

import argparse
import os
import statistics
import sys
import time
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from onednn_config.errors import Error
from onednn_config.importers.verbose import problems
from onednn_config.loading.capi import AbsentError, Api, RefusedError
from onednn_config.loading.primitives import Engine
from onednn_config.trials import describing
from onednn_config.trials.blas_trial import KIND as BLAS
from onednn_config.trials.blas_trial import BlasTrial
from onednn_config.trials.notation import UnreadableError
from onednn_config.trials.recipes import recipe_of
from onednn_config.trials.trial import Trial


@dataclass
class Pair:
    """One thing to time on both libraries."""

    primitive: str
    weight: int
    actions: list
    rounds: list = field(default_factory=list)

    def measure(self):
        spent = [[], []]
        for side in (0, 1, 1, 0) if len(self.rounds) % 2 else (1, 0, 0, 1):
            spent[side].append(self.actions[side]())
        self.rounds.append([min(times) for times in spent])

    def seconds(self):
        """B's usual time, and A's from the median of the ratios within each round."""
        b = self.weight * statistics.median(b for _, b in self.rounds)
        return b * statistics.median(a / b for a, b in self.rounds), b


def running(trial, clock):
    def action():
        trial.run()  # The other library has just had the caches.
        start = clock()
        trial.run()
        return clock() - start

    return action


def creating(api, recipe):
    """Time the library's own part of describing and creating, and not Python's."""

    def once():
        api.creation_seconds = 0.0
        with Engine(api, "cpu") as engine:
            primitive = describing.forward(engine, recipe)
            if recipe.backward:
                primitive = describing.backward(engine, recipe, primitive)
            primitive.create()
        return api.creation_seconds

    # Twice, since the other library has just had the caches.
    return lambda: min(once(), once())


class TimedApi(Api):
    creation_seconds = 0.0

    def function(self, name):
        function = super().function(name)
        if "primitive_desc_create" not in name and name != "primitive_create":
            return function

        def timed(*arguments):
            start = time.thread_time()
            status = function(*arguments)
            self.creation_seconds += time.thread_time() - start
            return status

        return timed


def load(libraries, include):
    """A build folder has no complete headers, so it borrows the other library's."""
    near = [path.absolute().parent.parent / "include" for path in libraries]
    whole = [folder for folder in (*near, include) if folder and (folder / "dnnl.h").is_file()]
    if not whole:
        sys.exit("neither library has headers in ../include: name a folder with --include")
    apis = []
    for path, folder in zip(libraries, near, strict=True):
        # libdnnl.so may be a linker script.
        real = path.with_name("libdnnl.so.3") if path.name == "libdnnl.so" else path
        real = real if real.is_file() else path
        apis.append(TimedApi(real.resolve(), folder if folder in whole else whole[0]))
        apis[-1].call("set_primitive_cache_capacity", 0)
    return apis


def prepare(log, apis, stack, clock):
    engines = [stack.enter_context(Engine(api, "cpu")) for api in apis]
    runs, creations = [], []
    for problem in problems(log):
        if problem.nested or problem.engine != "cpu":
            continue
        title = f"{problem.primitive} {problem.problem}"
        try:
            if problem.primitive == BLAS:
                trials = [BlasTrial(api, problem) for api in apis]
            else:
                trials = [Trial(engine, recipe_of(problem)) for engine in engines]
            for trial in trials:
                trial.run()
        except (UnreadableError, RefusedError, AbsentError) as error:
            print(f"left out: {title}: {error}", file=sys.stderr)
            continue
        actions = [running(trial, clock) for trial in trials]
        runs.append(Pair(problem.primitive, max(problem.count, 1), actions))
        if problem.primitive != BLAS:
            a, b = (trial.primitive.implementation for trial in trials)
            if a != b:
                print(f"differs: {title}: {a} in A, {b} in B", file=sys.stderr)
            actions = [creating(api, trials[0].recipe) for api in apis]
            creations.append(Pair(problem.primitive, 1, actions))
            for trial in trials:
                trial.given.clear()  # Only the check of the numbers needs these copies.
    return runs, creations


def report(title, pairs, seconds):
    end = time.monotonic() + seconds
    while len(pairs[0].rounds) < 3 or time.monotonic() < end:
        for pair in pairs:
            pair.measure()
    groups = defaultdict(list)
    for pair in pairs:
        groups[pair.primitive].append(pair.seconds())
    groups["all"] = [times for group in groups.values() for times in group]
    print(f"\n{f'{title}, {len(pairs[0].rounds)} rounds':32}problems       A ms       B ms    A/B")
    for name, group in groups.items():
        a, b = (1000 * sum(times) for times in zip(*group, strict=True))
        print(f"{name:32}{len(group):8}{a:11.3f}{b:11.3f}{a / b:7.3f}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("log", type=Path)
    parser.add_argument("libraries", type=Path, nargs=2, metavar="LIB")
    parser.add_argument("--seconds", type=float, default=30, help="how long to measure for")
    parser.add_argument("--include", type=Path, help="an installed include folder of the release")
    parser.add_argument("--threads", type=int, default=1, help="OpenMP threads (default: 1)")
    args = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = str(args.threads)
    clock = time.thread_time if args.threads == 1 else time.perf_counter
    try:
        with ExitStack() as stack:
            apis = load(args.libraries, args.include)
            runs, creations = prepare(args.log, apis, stack, clock)
            if not runs:
                sys.exit("no problem of the log runs on both libraries")
            report("run time", runs, args.seconds * 2 / 3)
            if creations:
                report("creation time", creations, args.seconds / 3)
    except (Error, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
