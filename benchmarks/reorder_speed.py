"""Compare two libraries of the default release on the reorders that run on C++ loops.

    python benchmarks/reorder_speed.py dist/inference-matmul stock/libdnnl.so

The problems are those of tests/programs/every_reorder.cpp, on one thread. The libraries take turns,
and each problem counts with its least time. A ratio below 1 means that the first is faster.
"""

import argparse
import os
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from onednn_config.upstream import catalog, source

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests/helpers"))
import every_reorder


def kind_of(problem):
    if "weights" in problem:
        return "s8 weights"
    types = problem.partition(",")[0].split(" to ")
    return "4-bit types" if {"s4", "u4", "f4_e2m1"}.intersection(types) else "other types"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="a built library")
    parser.add_argument("other", type=Path, help="a shared library")
    parser.add_argument("--rounds", type=int, default=10)
    args = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    libraries = args.folder.resolve() / "lib/libdnnl.so.3", args.other.resolve()
    times = defaultdict(lambda: ([], []))
    with tempfile.TemporaryDirectory() as scratch:
        tree = source.obtain(catalog.DEFAULT_RELEASE)
        program = every_reorder.compiled(tree, args.folder, Path(scratch))
        for side in (0, 1) * args.rounds:
            for problem, result in every_reorder.lines(program, libraries[side], "time").items():
                if result.startswith("simple:any"):
                    times[problem][side].append(float(result.split()[1]))
    ratios = defaultdict(list)
    for problem, (ours, theirs) in times.items():
        ratios[kind_of(problem)].append(min(ours) / min(theirs))
    print("reorders of   problems   mean  worst")
    for kind, own in ratios.items():
        print(f"{kind:14}{len(own):8}{statistics.geometric_mean(own):7.2f}{max(own):7.2f}")


if __name__ == "__main__":
    main()
