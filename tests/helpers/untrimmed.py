"""The oracle of the GPU tests: oneDNN's whole GPU engine, built by upstream's own CMake.

    python tests/helpers/untrimmed.py

records what it picks in third_party/onednn/gpu_picks.json, and prints the table of
docs/reference/gpu.md.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from onednn_config.upstream import catalog, releases, source
from onednn_config.util import paths, process
from onednn_config.verify import gpu_evidence
from onednn_config.verify.loader import child
from onednn_config.verify.loader.loadable import stock
from onednn_config.verify.promise import Promise
from onednn_config.verify.simulation import driver, simulators

OPTIONS = {
    "ONEDNN_CPU_RUNTIME": "NONE",
    "ONEDNN_GPU_RUNTIME": "OCL",
    "ONEDNN_BUILD_TESTS": "OFF",
    "ONEDNN_BUILD_EXAMPLES": "OFF",
    "CMAKE_POLICY_VERSION_MINIMUM": "3.5",
    "CMAKE_INSTALL_LIBDIR": "lib",
    # It compiles far sooner than at -O3. What it generates does not depend on that.
    "CMAKE_CXX_FLAGS_RELEASE": "-O1 -DNDEBUG",
}


def gpu_library():
    """It is kept between runs, since it takes half an hour."""
    folder = Path(tempfile.gettempdir(), "onednn-config-tests/untrimmed-gpu")
    library = folder / "installed/lib/libdnnl.so"
    if not library.exists():
        root = source.obtain(catalog.DEFAULT_RELEASE).root
        options = [f"-D{name}={value}" for name, value in OPTIONS.items()]
        for command in (
            [
                "-S",
                root,
                "-B",
                folder,
                "-GNinja",
                f"-DPython_EXECUTABLE={sys.executable}",
                *options,
            ],
            ["--build", folder, "--parallel", "2"],
            ["--install", folder, "--prefix", folder / "installed"],
        ):
            subprocess.run(["env", f"PATH={process.search_path()}", "cmake", *command], check=True)
    return library


def promise_for(device, primitives):
    promise = Promise(
        dtypes=(),
        version=catalog.DEFAULT_RELEASE,
        primitives=list(primitives),
        lacking_passes=[],
        cpu_runtime="NONE",
        gpu_runtime="OCL",
        gpu_isa=[device.isa],
        graph=True,
        blas=False,
        stubs=[],
    )
    return vars(promise)


def picks(device):
    """The implementation that it picks for each case of a verification."""
    promise = promise_for(device, catalog.PRIMITIVE)
    job = {**stock(gpu_library()), "part": "gpu", "promise": promise, "computes": False}
    where = simulators.start(device).surroundings
    findings = child.run("onednn_config.verify.probe", job, patience=300, surroundings=where)
    assert [each for each in findings if each.status != "ok"] == []
    return {f.name.removeprefix("gpu "): f.implementation for f in findings if f.implementation}


def devices():
    known = (
        isa.name for isa in catalog.GPU_ISAS if releases.named(catalog.DEFAULT_RELEASE).has(isa)
    )
    return [device for isa in known for device in simulators.DEVICES if device.isa == isa]


def table(recorded):
    """The forward cases, as docs/reference/gpu.md shows them."""
    shown = simulators.for_isas(dict.fromkeys(device.isa for device in devices()))
    rows = [["primitive", *(catalog.GPU_ISA[device.isa].title for device in shown)]]
    rows.append(["---"] * len(rows[0]))
    for case in recorded[shown[0].name]:
        if "backward" not in case:
            rows.append([case, *(f"`{recorded[device.name][case]}`" for device in shown)])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


if __name__ == "__main__":
    driver.fetch()
    recorded = {device.name: picks(device) for device in devices()}
    text = json.dumps({catalog.DEFAULT_RELEASE: recorded}, indent=1)
    paths.write_atomic(paths.data_dir() / gpu_evidence.PICKS, f"{text}\n")
    print(table(recorded), end="")
