"""Compare two libraries on upstream's sdpa, mqa and gqa examples.

    python benchmarks/attention_speed.py dist/inference-attention upstream/src

The first argument is a built folder, and the second a folder that holds a full libdnnl.so.3.
Each example is compiled once and runs on the two in turns, on one thread. The time is that of
executing its f32 partition, as the library's verbose mode prints it. A run counts with its fastest
execution, since noise only adds time. The machine must be idle.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from onednn_config.upstream import catalog, source

SHAPES = {"sdpa": "2 384 16 64", "mqa": "2 384 16 64", "gqa": "2 384 16 2 64"}
"""The examples' own shapes, with a smaller batch so that a run takes many samples."""


def compile_example(examples, name, folder, out):
    command = ["c++", "-O2", f"-I{examples}", f"-I{folder}/include", examples / f"graph/{name}.cpp"]
    subprocess.run([*command, f"-L{folder}/lib", "-ldnnl", "-o", out / name], check=True)
    return out / name


def milliseconds(program, libraries):
    variables = {"ONEDNN_VERBOSE": "profile_exec,filter=graph", "OMP_NUM_THREADS": "1"}
    output = subprocess.check_output(
        [program, "cpu", *SHAPES[program.name].split()],
        env=os.environ | variables | {"LD_LIBRARY_PATH": str(libraries)},
        text=True,
    )
    runs = [line for line in output.splitlines() if ",graph,exec," in line and "f16" not in line]
    return min(float(line.rpartition(",")[2]) for line in runs)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("full", type=Path)
    parser.add_argument("--rounds", type=int, default=40)
    args = parser.parse_args()
    examples = source.obtain(catalog.DEFAULT_RELEASE).root / "examples"
    sides = [args.folder / "lib", args.full]
    if not (args.full / "libdnnl.so.3").exists():
        parser.error(f"{args.full} holds no libdnnl.so.3")
    with tempfile.TemporaryDirectory() as scratch:
        for name in SHAPES:
            program = compile_example(examples, name, args.folder, Path(scratch))
            rounds = []
            for number in range(args.rounds):
                order = sides[::-1] if number % 2 else sides
                times = {side: milliseconds(program, side) for side in order}
                rounds.append([times[side] for side in sides])
            ratios = sorted(ours / full for ours, full in rounds)
            ours, full = map(min, zip(*rounds, strict=True))
            print(
                f"{name}: {ours / full:.3f} x the full one's fastest, {full:.2f} ms; rounds give "
                f"{statistics.median(ratios):.3f} x ({ratios[0]:.3f} to {ratios[-1]:.3f})"
            )


if __name__ == "__main__":
    main()
