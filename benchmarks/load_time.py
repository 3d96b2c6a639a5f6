"""The time to load each library, and the memory that it then holds.

    python benchmarks/load_time.py LIBRARY...

Each round is a new process that has libstdc++ and OpenMP's runtime already, as a program would.
It loads the library with every symbol bound and makes a CPU engine. The libraries take turns, and
the figures are medians, with ratios over the last library.
"""

import argparse
import statistics
import subprocess
import sys
from pathlib import Path

ROUND = """
import ctypes, os, sys, time
def resident():
    return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
for runtime in ("libstdc++.so.6", "libgomp.so.1"):
    ctypes.CDLL(runtime)
before, start = resident(), time.perf_counter()
library = ctypes.CDLL(sys.argv[1], os.RTLD_NOW)
assert library.dnnl_engine_create(ctypes.byref(ctypes.c_void_p()), 1, ctypes.c_size_t(0)) == 0
print(time.perf_counter() - start, resident() - before)
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("libraries", type=Path, nargs="+", metavar="LIBRARY")
    parser.add_argument("--rounds", type=int, default=41)
    args = parser.parse_args()
    rounds = {library: [] for library in args.libraries}
    for _ in range(args.rounds):
        for library, own in rounds.items():
            said = subprocess.check_output([sys.executable, "-S", "-c", ROUND, library.resolve()])
            own.append(tuple(map(float, said.split())))
    medians = {
        lib: [*map(statistics.median, zip(*own, strict=True))] for lib, own in rounds.items()
    }
    base_seconds, base_size = medians[args.libraries[-1]]
    for library, (seconds, size) in medians.items():
        print(
            f"{library}: {1000 * seconds:.2f} ms, {seconds / base_seconds:.2f} x; "
            f"{size / 1e6:.2f} MB resident, {size / base_size:.2f} x"
        )


if __name__ == "__main__":
    main()
