"""Do two libraries pick the same implementations, and generate the same bytes of code?

    python benchmarks/same_kernels.py BENCHDNN LIB LIB [--pretend-amx]

It creates the primitives of benchdnn's smoke inputs, for the primitives of inference-cnn, and runs
none. tests/builder/test_benchdnn.py leaves a BENCHDNN under pytest's --basetemp.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from onednn_config.upstream import catalog, source

DRIVERS = "bnorm", "conv", "eltwise", "ip", "matmul", "pool", "reorder"
"""Not sum, whose creation runs a bf16 kernel that a pretending CPU may lack."""
ADDRESS = re.compile(rb".{5}[\x55\x56\x7e\x7f]\x00\x00", re.S)
"""Some kernels hold the address of a constant, which is not the same in two processes."""


def created(benchdnn, root, library, driver, preload):
    """The implementation of each problem, and each kernel by its name."""
    inputs = root / "tests/benchdnn/inputs" / driver
    command = [benchdnn, "--mode=I", "-v5", f"--{driver}", f"--batch={inputs}/test_{driver}_smoke"]
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "libdnnl.so.3").symlink_to(library.resolve())
        env = {"LD_LIBRARY_PATH": scratch, "LD_PRELOAD": preload, "OMP_NUM_THREADS": "1"}
        env |= {"ONEDNN_JIT_DUMP": "1", "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "0"}
        done = subprocess.run(command, cwd=scratch, env=env, capture_output=True, text=True)
        dumps = Path(scratch).glob("*.bin")
        kernels = {file.name: ADDRESS.sub(b"", file.read_bytes()) for file in dumps}
    if "\ntests:" not in done.stdout or not kernels:
        sys.exit(f"benchdnn did not get through {driver} on {library}: {done.stderr[-500:]}")
    return re.findall(r"oneDNN implementation: (\S+)", done.stdout), kernels


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("benchdnn", type=Path)
    parser.add_argument("libraries", type=Path, nargs=2, metavar="LIB")
    parser.add_argument("--pretend-amx", action="store_true", help="on a CPU with AVX-512")
    args, is_same = parser.parse_args(), True
    benchdnn, root = args.benchdnn.resolve(), source.obtain(catalog.DEFAULT_RELEASE).root
    with tempfile.TemporaryDirectory() as scratch:
        if preload := f"{scratch}/amx.so" * args.pretend_amx:
            code = Path(__file__).with_name("pretend_amx.c")
            subprocess.run(["cc", "-shared", "-fPIC", code, "-o", preload], check=True)
        for driver in DRIVERS:
            (picks, ours), (other_picks, theirs) = (
                created(benchdnn, root, each, driver, preload) for each in args.libraries
            )
            differing = sorted(name for name, _ in ours.items() ^ theirs.items())
            is_same &= picks == other_picks and not differing
            print(
                f"{driver}: {len(picks)} problems, {sum('amx' in each for each in picks)} on AMX, "
                f"{'the same' if picks == other_picks else 'OTHER'} implementations; "
                f"{len(ours)} kernels, {len(set(differing))} differ",
                *differing[:1],
            )
    sys.exit(not is_same)


if __name__ == "__main__":
    main()
