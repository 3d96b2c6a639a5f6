"""A cold build that fills a Redis server, beside one on an empty machine that reads from it.

    python benchmarks/shared_cache.py PRESET

Run it on an idle machine with redis-server. From the first build's unit times, it also works out
how long more cores would take.
"""

import heapq
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from build_time import measure

from onednn_config import api
from onednn_config.selection import lock_file
from onednn_config.upstream import source
from onednn_config.util import paths

sys.path.append(str(Path(__file__).parent.parent / "tests/helpers"))
import servers


def schedule(seconds, cores):
    """Each unit goes to the core that is free first, in the order in which ninja began them."""
    busy = [0.0] * cores
    for each in seconds:
        heapq.heapreplace(busy, busy[0] + each)
    return max(busy)


def show_scaling(folder, wall):
    rows = (line.split("\t") for line in (folder / ".ninja_log").read_text().splitlines()[1:])
    runs = sorted((int(row[0]) / 1000, int(row[1]) / 1000, row[3]) for row in rows)
    phases = [[run for run in runs if run[2].endswith(kind)] for kind in (".gch", ".o")]
    serial = wall - max(end for _, end, _ in phases[1])
    times = [[end - start for start, end, _ in phase] for phase in phases]
    start, end, longest = max(phases[1], key=lambda run: run[1] - run[0])
    print(f"{len(times[1])} units take {sum(times[1]):.0f} s; {longest} takes {end - start:.0f} s")
    print(f"{len(times[0])} precompiled headers take {sum(times[0]):.0f} s; serial: {serial:.0f} s")
    for cores in (2, 16, 64):
        print(f"{cores} cores: {serial + sum(schedule(each, cores) for each in times):.0f} s")


def main():
    tree = source.obtain(api.resolve(api.select(sys.argv[1])).onednn)
    walls = []
    with tempfile.TemporaryDirectory() as scratch, servers.redis(scratch) as server:
        for machine in (Path(scratch, "first"), Path(scratch, "second")):
            shutil.copytree(tree.root, machine / "sources" / tree.root.name)
            own = {paths.CACHE_VARIABLE: str(machine), "CCACHE_REMOTE_STORAGE": server.url}
            command = [sys.executable, "-m", "onednn_config", "--preset", sys.argv[1], "-j2"]
            walls.append(measure([[*command, "--out", machine / "out"]], os.environ | own)["wall"])
            log = next(machine.glob("builds/*/build.log"))
            served = re.findall("^ccache: .*", log.read_text(), re.M)[-1]
            sha256 = lock_file.read(machine / "out").sha256
            print(f"{machine.name}: {walls[-1]:.1f} s; {served}; sha256 {sha256[:16]}")
            if not walls[1:]:
                show_scaling(log.parent, walls[0])
    print(f"the second takes {walls[1] / walls[0]:.3f} x the first")


if __name__ == "__main__":
    main()
