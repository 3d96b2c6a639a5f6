"""How long `resolve` and `check` take, beside Python's own start-up and their targets.

Usage: python benchmarks/commands.py [--runs N]
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from onednn_config.upstream import catalog, source
from onednn_config.util import paths

TOOL = (sys.executable, "-m", "onednn_config")


def median_seconds(command, runs, cache, *, remembered):
    times = []
    for _ in range(runs + 1):
        if not remembered:
            shutil.rmtree(cache / "scans", ignore_errors=True)
        start = time.perf_counter()
        environment = os.environ | {paths.CACHE_VARIABLE: str(cache)}
        subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])  # The first run warms the file cache.


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=5)
    runs = parser.parse_args().runs
    tree = source.obtain(catalog.DEFAULT_RELEASE)
    everything = (*TOOL, "check", "--gpu-isa", "all")
    cases = [
        ("python -c pass", (sys.executable, "-c", "pass"), False, None),
        ("resolve", (*TOOL, "resolve", "--preset", "inference-xe2"), False, 0.2),
        ("check, inference-matmul", (*TOOL, "check", "--preset", "inference-matmul"), False, 3),
        ("check, everything", everything, False, 3),
        ("check, everything, remembered", everything, True, None),
    ]
    print(f"{'':32}{'seconds':>8}{'x python':>10}{'target':>8}")
    with tempfile.TemporaryDirectory() as folder:
        cache = Path(folder)
        (cache / "sources").symlink_to(tree.root.parent)
        start_up = None
        for name, command, remembered, target in cases:
            seconds = median_seconds(command, runs, cache, remembered=remembered)
            start_up = start_up or seconds
            print(f"{name:32}{seconds:8.3f}{seconds / start_up:10.1f}{target or '':>8}")


if __name__ == "__main__":
    main()
