"""Compare two libraries on the problems of a verbose log: run time and creation time.

    python benchmarks/replay_speed.py run.log dist/trimmed/lib/libdnnl.so.3 stock/libdnnl.so

Ratios are A's time over B's, so below 1 means that A is faster. The two take turns on each
problem, and the problems take turns too, so that a busy spell hits both alike. Where buffers
and kernels land in memory moves a ratio by 2%, so it is the mean over fresh processes, with its
standard error. On one thread, the default, the clock is CPU time, which other programs barely
disturb. With more it is wall time, and the machine must be idle.
"""

import argparse
import io
import os
import statistics
import sys
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from onednn_config.selection.importers.verbose import problems
from onednn_config.util.errors import Error
from onednn_config.verify.loader.capi import AbsentError, Api, RefusedError
from onednn_config.verify.loader.primitives import Engine
from onednn_config.verify.trials import descriptors
from onednn_config.verify.trials.blas_trial import KIND as BLAS
from onednn_config.verify.trials.blas_trial import BlasTrial
from onednn_config.verify.trials.notation import UnreadableError
from onednn_config.verify.trials.recipes import recipe_of
from onednn_config.verify.trials.trial import Trial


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
            primitive = descriptors.forward(engine, recipe)
            if recipe.backward:
                primitive = descriptors.backward(engine, recipe, primitive)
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


def timed(pairs, seconds):
    """By primitive: the number of problems, and each library's seconds."""
    end = time.monotonic() + seconds
    while pairs and (len(pairs[0].rounds) < 3 or time.monotonic() < end):
        for pair in pairs:
            pair.measure()
    groups = defaultdict(list)
    for pair in pairs:
        groups[pair.primitive].append(pair.seconds())
    groups |= {"all": [times for group in groups.values() for times in group]} if pairs else {}
    return {name: (len(g), *map(sum, zip(*g, strict=True))) for name, g in groups.items()}


def one_process(args, number):
    """Every other one loads B first."""
    if number:
        sys.stderr = io.StringIO()  # The first has named what is left out.
    order = -1 if number % 2 else 1
    clock = time.thread_time if args.threads == 1 else time.perf_counter
    share = args.seconds / args.processes / 3
    try:
        with ExitStack() as stack:
            apis = load(args.libraries[::order], args.include)
            runs, creations = prepare(args.log, apis, stack, clock)
            if not runs:
                sys.exit("no problem of the log runs on both libraries")
            tables = timed(runs, 2 * share), timed(creations, share)
    except (Error, OSError) as error:
        sys.exit(str(error))
    return [{name: (n, *ab[::order]) for name, (n, *ab) in each.items()} for each in tables]


def report(title, tables):
    print(f"\n{title:24}problems       A ms       B ms    A/B  error")
    for name in tables[0]:
        counts, a, b = zip(*(table[name] for table in tables), strict=True)
        ratios = [x / y for x, y in zip(a, b, strict=True)]
        error = statistics.stdev(ratios) / len(ratios) ** 0.5
        times = "".join(f"{1000 * statistics.mean(each):11.3f}" for each in (a, b))
        print(f"{name:24}{counts[0]:8}{times}{statistics.geometric_mean(ratios):7.3f}{error:7.3f}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("log", type=Path)
    parser.add_argument("libraries", type=Path, nargs=2, metavar="LIB")
    parser.add_argument("--seconds", type=float, default=30, help="how long to measure for")
    parser.add_argument("--processes", type=int, default=12, help="how many share that time")
    parser.add_argument("--include", type=Path, help="an installed include folder of the release")
    parser.add_argument("--threads", type=int, default=1, help="OpenMP threads (default: 1)")
    args = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = str(args.threads)
    if args.processes < 2:
        parser.error("an error takes at least 2 processes")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        results = [pool.submit(one_process, args, n).result() for n in range(args.processes)]
    for title, tables in zip(
        ("run time", "creation time"), zip(*results, strict=True), strict=True
    ):
        report(title, tables)


if __name__ == "__main__":
    main()
