"""vLLM's CPU extension, built by its own CMake on stock oneDNN and on an export.

    python benchmarks/vllm_extension.py FOLDER VLLM PYTHON [--side stock|export]

VLLM is the unpacked source distribution of vLLM 0.8.5, which pins oneDNN 3.7. PYTHON has the CPU
build of PyTorch 2.6. That vLLM needs libnuma-dev, and uses oneDNN only on a CPU with AVX-512.
The sides differ in one path alone. Exits 1 if their results differ.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from build_time import measure

from onednn_config import api
from onednn_config.upstream import catalog, source
from onednn_config.util import process

LINEAR_LAYERS = """\
import hashlib, sys, torch
torch.ops.load_library(sys.argv[1])
torch.manual_seed(0)
results = hashlib.sha256()
for rows, inner, columns in (1, 4096, 4096), (33, 512, 2048), (256, 1024, 96):
    a = torch.randint(-64, 64, (rows, inner), dtype=torch.int8)
    b = torch.randint(-64, 64, (columns, inner), dtype=torch.int8).t()
    for dtype in torch.float32, torch.bfloat16:
        for a_scales in torch.rand(1, 1) / 100, torch.rand(rows, 1) / 100:
            b_scales, bias = torch.rand(1, columns) / 100, torch.rand(columns).to(dtype)
            out = torch.empty(rows, columns, dtype=dtype)
            torch.ops._C.cutlass_scaled_mm(out, a, b, a_scales, b_scales, bias)
            exact = a.double() @ b.double() * a_scales * b_scales + bias
            torch.testing.assert_close(out.double(), exact, rtol=0.01, atol=0.01)
            results.update(out.float().numpy().tobytes())
print(results.hexdigest())
"""


def onednn_for(side, folder):
    if side == "stock":
        return source.obtain(catalog.DEFAULT_RELEASE).root
    selection = api.select("vllm-cpu", onednn=catalog.DEFAULT_RELEASE, exports="public")
    return api.export(selection, folder / "onednn").path


def build(side, folder, vllm, python):
    shutil.rmtree(folder, ignore_errors=True)
    configure = ["cmake", "-S", vllm, "-B", folder, "-GNinja", "-DCMAKE_BUILD_TYPE=Release"]
    configure += ["-DVLLM_TARGET_DEVICE=cpu", f"-DVLLM_PYTHON_EXECUTABLE={python}"]
    configure.append(f"-DFETCHCONTENT_SOURCE_DIR_ONEDNN={onednn_for(side, folder)}")
    # Where conda-forge's PyTorch has its protobuf.
    configure.append(f"-DCMAKE_PREFIX_PATH={python.parents[1]}")
    extension = folder / "_C.abi3.so"
    commands = [configure, ["ninja", "-C", folder, "-j2"], ["strip", extension]]
    took = measure(commands, os.environ | {"PATH": process.search_path()})
    results = subprocess.check_output([python, "-c", LINEAR_LAYERS, extension], text=True).strip()
    size = extension.stat().st_size / 1e6
    print(f"{side}: {took['wall']:.0f} s, {size:.1f} MB, results {results[:16]}", flush=True)
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    for name in ("folder", "vllm", "python"):
        parser.add_argument(name, type=lambda text: Path(text).absolute())
    parser.add_argument("--side", choices=("stock", "export"))
    args = parser.parse_args()
    sides = [args.side] if args.side else ["export", "stock"]
    results = {build(side, args.folder / side, args.vllm, args.python) for side in sides}
    return int(len(results) > 1)


if __name__ == "__main__":
    sys.exit(main())
