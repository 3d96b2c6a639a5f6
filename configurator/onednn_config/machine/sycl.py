"""The DPC++ compiler, and the headers and run-time libraries that stand beside it."""

import os
import shlex
import shutil
from contextlib import suppress
from pathlib import Path

COMPILER = "icpx"
DEVICE_PASS = "-fsycl"
INSTALL = (
    "Install Intel's DPC++ compiler, as with `micromamba create -n sycl -c conda-forge "
    f"dpcpp_linux-64`, and put {COMPILER} on PATH or name it in CXX."
)


def beside(compiler: str, name: str) -> Path | None:
    """A file or folder of the compiler's own installation."""
    found = shutil.which(compiler)
    path = Path(found).resolve().parent.parent / name if found else None
    return path if path and path.exists() else None


def runtime_folder() -> Path | None:
    """Where libsycl is, as far as a compiler shows it."""
    compilers = [COMPILER]
    with suppress(ValueError):  # A build says what is wrong with CXX.
        compilers[:0] = shlex.split(os.environ.get("CXX", ""))[:1]
    found = filter(None, (beside(compiler, "lib/libsycl.so") for compiler in compilers))
    return next((library.parent for library in found), None)
