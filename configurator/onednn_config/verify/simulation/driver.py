"""A new enough GPU driver, unpacked from Debian's signed packages into the cache."""

import platform
from pathlib import Path

from onednn_config.upstream.source import debian
from onednn_config.util import cache, paths
from onednn_config.util.errors import InputError
from onednn_config.verify.loader.child import Surroundings

_SUITE, _PACKAGE = "forky", "intel-opencl-icd"
_LEVEL_ZERO = ("libze1", "libze-intel-gpu1")
_LIBRARIES = "root/usr/lib/x86_64-linux-gnu"
_VERSION = "version"
"""Written last, so that it marks a whole driver."""


def _folder() -> Path:
    return paths.cache_dir() / "drivers" / _PACKAGE


def fetched() -> Surroundings | None:
    """It needs its own suite's C library, so a program starts through that suite's loader."""
    folder = _folder()
    libraries = folder / _LIBRARIES
    if not ((folder / _VERSION).is_file() and (libraries / "libze_loader.so.1").exists()):
        return None
    # With no path in it, the file still holds when the cache is moved.
    return Surroundings(
        loader=str(libraries / "ld-linux-x86-64.so.2"),
        libraries=(str(libraries), str(libraries / "intel-opencl")),
        variables=(
            ("OCL_ICD_VENDORS", str(folder / "vendors")),
            ("OCL_ICD_FILENAMES", None),
            # Level Zero's loader looks for drivers only in the system's folders.
            ("ZE_ENABLE_ALT_DRIVERS", "libze_intel_gpu.so.1"),
        ),
    )


def fetch() -> str:
    """Have the driver in the cache, and give its version."""
    from filelock import FileLock

    folder = _folder()
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise InputError("Intel's driver runs on Linux on x86-64 only", "Simulate there.")
    cache.claim(folder)
    with FileLock(folder.with_suffix(".lock")):
        if not fetched():
            cache.remove(folder)
            cache.claim(folder)
            try:
                versions = debian.unpack(_SUITE, folder / "root", _PACKAGE, *_LEVEL_ZERO)
            except OSError as error:
                raise InputError(
                    f"Debian {_SUITE}'s {_PACKAGE} cannot be fetched: {error}",
                    "Install Intel's OpenCL driver, 26.27 or later, from your distribution or "
                    "from Intel. It is used when the cache has none.",
                ) from error
            (folder / "vendors").mkdir()
            (folder / "vendors/intel.icd").write_text("libigdrcl.so\n")
            paths.write_atomic(folder / _VERSION, versions[_PACKAGE])
    return (folder / _VERSION).read_text()
