"""Build time, memory and size of a preset, by upstream's flags, by `build`, and from an export.

    python benchmarks/build_time.py FOLDER PRESET [--side upstream|ours|export]... [--jobs N]
                                    [--then PRESET]...

Run it on an idle machine. Each side starts from a cold object cache. Results gather in
FOLDER/results.json, so the sides can be run apart. The libraries stay in FOLDER, for
benchmarks/replay_speed.py. `build` goes on to each --then, with the cache as it is by that time.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from onednn_config import api
from onednn_config.plan.inputs import toolchain_for
from onednn_config.upstream import source
from onednn_config.util import paths, process


def measure(commands, env):
    """Wall and CPU seconds of the commands in turn, and the memory of the largest process."""
    started, cpu, peak = time.monotonic(), 0.0, 0
    for command in commands:
        child = subprocess.Popen(list(map(str, command)), env=env, stdout=sys.stderr)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"failed: {command}")
        cpu += usage.ru_utime + usage.ru_stime
        peak = max(peak, usage.ru_maxrss * 1024)
    return {"wall": time.monotonic() - started, "cpu": cpu, "peak_gb": peak / 1e9}


def with_cmake(tree, options, library, folder, jobs, env, resolution):
    tools = toolchain_for(resolution)
    if cross := resolution.target.cmake_options:
        env, options = (
            env | {name: tools.variables[name] for name in ("CC", "CXX")},
            options | cross,
        )
    configure = ["cmake", "-S", tree, "-B", folder, "-GNinja", "-DCMAKE_BUILD_TYPE=Release"]
    configure += [f"-D{name}={value}" for name, value in options.items()]
    stripped = folder / "stripped.so"
    strip = [tools.binutils["strip"], "-o", stripped, folder / library]
    result = measure([configure, ["ninja", "-C", folder, f"-j{jobs}"], strip], env)
    return {"cold": result | {"mb": stripped.stat().st_size / 1e6}}


def export(preset, folder, jobs, env):
    tree = api.export(selection := api.select(preset), folder / "source").path
    return with_cmake(tree, {}, "libdnnl.so.3", folder, jobs, env, api.resolve(selection))


def upstream(preset, folder, jobs, env):
    resolution = api.resolve(api.select(preset))
    options = resolution.cmake | {"ONEDNN_BUILD_TESTS": "OFF", "ONEDNN_BUILD_EXAMPLES": "OFF"}
    tree = source.obtain(resolution.onednn).root
    return with_cmake(tree, options, "src/libdnnl.so", folder, jobs, env, resolution)


def ours(preset, folder, jobs, env, then):
    source.obtain(api.resolve(api.select(preset)).onednn)
    (folder / "cache").mkdir(parents=True)
    (folder / "cache/sources").symlink_to(paths.cache_dir() / "sources")
    env = env | {paths.CACHE_VARIABLE: str(folder / "cache")}
    runs = {"cold": preset, "again": preset} | {f"then {Path(each).stem}": each for each in then}
    results = {}
    for name, selection in runs.items():
        out = folder / name.replace(" ", "-")
        command = [sys.executable, "-m", "onednn_config", "--preset", selection]
        results[name] = measure([[*command, "--jobs", jobs, "--out", out]], env)
        results[name]["mb"] = (out / "lib/libdnnl.so").stat().st_size / 1e6
    return results


def show(preset, sides):
    for side, runs in sides.items():
        beside = {"ours": "upstream", "export": "ours"}.get(side)
        base = sides.get(beside, {}).get("cold")
        for name, run in runs.items():
            line = f"{preset}, {side}, {name}: {run['wall']:.1f} s, {run['cpu']:.0f} CPU s, "
            line += f"{run['peak_gb']:.1f} GB a job, {run['mb']:.1f} MB"
            if base:
                line += f"; beside {beside}, time {run['wall'] / base['wall']:.3f} x"
                line += f", size {run['mb'] / base['mb']:.2f} x"
            print(line)


def main():
    sides = {"upstream": upstream, "ours": ours, "export": export}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("preset")
    parser.add_argument("--side", choices=sides, action="append")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--then", action="append", default=[], metavar="PRESET")
    args = parser.parse_args()
    sides["ours"] = partial(ours, then=args.then)
    record = args.folder / "results.json"
    env = os.environ | {"PATH": process.search_path()}
    for side in args.side or sides:
        folder = args.folder.resolve() / f"{Path(args.preset).stem}-{side}"
        shutil.rmtree(folder, ignore_errors=True)
        runs = sides[side](args.preset, folder, args.jobs, env)
        results = json.loads(record.read_text()) if record.exists() else {}
        results.setdefault(args.preset, {})[side] = runs
        paths.write_atomic(record, json.dumps(results, indent=2))
    show(args.preset, results[args.preset])


if __name__ == "__main__":
    main()
