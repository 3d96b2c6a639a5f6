"""How fast, and in how much memory, `onednn-config import` reads a large verbose log.

    python benchmarks/import_log.py [--megabytes 500]

The target is 100 MB/s in under 200 MB. Beside each case stands a Python loop that only splits the
same file's lines at their commas. Exits 1 if a target is missed or a result is wrong.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

TARGET_SPEED, TARGET_MEMORY = 100, 200
KINDS = (
    ("convolution", "brg_conv_fwd:avx2", "forward_inference", "alg:convolution_direct"),
    ("eltwise", "jit:avx2", "forward_inference", "alg:eltwise_relu alpha:0 beta:0"),
    ("matmul", "brg_matmul:avx2", "undef", ""),
    ("reorder", "jit:uni", "undef", ""),
)
LAST_LINE = "onednn_verbose,v1,primitive,exec,cpu,lrn,ref:any,forward_inference,src:bf16::,,,1,1\n"
SPLITTING = "import sys\nfor line in open(sys.argv[1]): line.split(',')"


def write_log(path, size, *, strides):
    """No two lines are equal. With `strides`, no two memory descriptors are either."""
    chance = random.Random(0)
    with path.open("w") as file:
        written = number = 0
        while written < size:
            number += 1
            kind, implementation, direction, auxiliary = chance.choice(KINDS)
            stride = f"{number}x1" if strides else ""
            written += file.write(
                f"onednn_verbose,v1,{1.7e12 + number / 7:.6f},primitive,exec,cpu,{kind},"
                f"{implementation},{direction},src:f32::blocked:ab:{stride}:f0 "
                f"dst:f32::blocked:ab::f0,attr-scratchpad:user,{auxiliary},"
                f"{number}x{chance.randrange(4096)},{chance.random():g}\n"
            )
        file.write(LAST_LINE)


def measure(*words, stderr=None):
    """The output, the seconds and the peak memory in MB of one Python process."""
    start = time.perf_counter()
    command = [sys.executable, *map(str, words)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr) as child:
        output = child.stdout.read().decode()
        usage = os.wait4(child.pid, 0)[2]
    return output, time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=int, default=500)
    megabytes = parser.parse_args().megabytes
    missed = False
    print(f"{'lines differ in':28}{'flags':8}{'MB/s':>6}{'peak MB':>9}{'x splitting':>13}")
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "run.log"
        for title, strides in (("time and shape", False), ("time, shape and strides", True)):
            write_log(log, megabytes * 10**6, strides=strides)
            _, splitting, _ = measure("-c", SPLITTING, log)
            for flags in ((), ("--trim",)):
                output, seconds, memory = measure("-m", "onednn_config", "import", *flags, log)
                preset = tomllib.loads(output)
                if set(preset["primitives"]) != {"lrn", *(kind[0] for kind in KINDS)} or (
                    flags and preset["dtypes"] != ["f32", "bf16"]
                ):
                    sys.exit(f"wrong result:\n{output}")
                speed = megabytes / seconds
                missed |= speed < TARGET_SPEED or memory >= TARGET_MEMORY
                print(
                    f"{title:28}{' '.join(flags):8}{speed:6.0f}{memory:9.0f}"
                    f"{splitting / seconds:13.2f}"
                )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
