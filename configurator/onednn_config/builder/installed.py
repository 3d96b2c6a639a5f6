"""Find the library that `pip install -C onednn.preset=...` put beside this package."""

from pathlib import Path

from onednn_config.util import paths
from onednn_config.util.errors import InputError


def _folder() -> Path:
    folder = paths.PACKAGE_DIR / "onednn"
    if not folder.is_dir():
        raise InputError(
            "this installation of onednn-config holds no library",
            "Install one with `pip install --no-cache-dir --force-reinstall . "
            "-C onednn.preset=inference-matmul`.",
        )
    return folder


def library_path() -> Path:
    """The shared library, or the archive of a static build."""
    files = (f for name in ("lib", "bin") for f in _folder().glob(f"{name}/*") if f.is_file())
    return max(files, key=lambda file: file.stat().st_size)  # Beside it is a linker script.


def include_dir() -> Path:
    """The folder that holds dnnl.h."""
    return _folder() / "include"


def cmake_dir() -> Path:
    """The value of dnnl_DIR for `find_package(dnnl)`."""
    return _folder() / "lib/cmake/dnnl"


def cmake_module_dir() -> Path:
    """The folder that holds OneDNNConfig.cmake. Every installation has it."""
    return paths.data_dir() / "cmake"
