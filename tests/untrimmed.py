"""The oracle of the GPU tests: oneDNN's whole GPU engine, built by upstream's own CMake."""

import subprocess
import sys
import tempfile
from pathlib import Path

from onednn_config import catalog, process, source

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
