"""Write a build's lock, and hold a build to an earlier one's."""

import os
import zlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from onednn_config.machine.toolchain import Toolchain
from onednn_config.selection import lock_file
from onednn_config.selection.lock_file import Lock
from onednn_config.util import paths
from onednn_config.util.errors import FailedError

if TYPE_CHECKING:
    from onednn_config.builder.request import Request

FLAGS = ("CFLAGS", "CXXFLAGS", "LDFLAGS", "ASMFLAGS")
_MAKES_LIBRARIES = (
    *("upstream/cpp.py", "machine/*.py", "check/*.py", "builder/*.py"),
    *("plan/**/*.py", "plan/*.cpp"),
)


def recipe() -> str:
    """A digest of the part of this tool that makes libraries, which its version does not follow."""
    files = [*(paths.data_dir() / "cmake/package").iterdir()]
    for pattern in _MAKES_LIBRARIES:
        files += paths.PACKAGE_DIR.glob(pattern)
    return paths.digest(sorted(map(Path.read_bytes, files)))


def flags_to_restore(lock: Lock | None) -> dict[str, str]:
    """The lock's flags that the environment does not set. Paths are another machine's."""
    recorded = lock.conditions["environment"] if lock else {}
    return {name: recorded[name] for name in FLAGS if name in recorded and name not in os.environ}


def tools_of(toolchain: Toolchain) -> dict[str, Mapping[str, str]]:
    return {
        "tool": {"version": paths.tool_version(), "recipe": recipe()},
        "toolchain": {
            "compiler": toolchain.version,
            "linker": toolchain.linker_version,
            "binutils": toolchain.binutils_version,
            "glibc": ".".join(map(str, toolchain.glibc)),
            "zlib": zlib.ZLIB_RUNTIME_VERSION,  # It packs the manifest that the library carries.
        },
        "environment": {
            name: value.encode(errors="replace").decode() for name, value in toolchain.environment
        },
    }


def _of(request: "Request") -> Lock:
    tree = request.tree
    source = {"version": tree.version, "sha256": tree.sha256, "origin": tree.origin}
    return Lock(
        selection=request.resolution.selection,
        target=request.resolution.target.name,
        static=request.static,
        conditions={"source": source, **tools_of(request.toolchain)},
        files={},
    )


def _facts(lock: Lock) -> dict[str, object]:
    tables = {
        **lock.conditions,
        "selection": lock_file.settings_of(lock.selection),
        "library": {"target": lock.target, "static": lock.static},
    }
    return {f"{name}.{key}": value for name in tables for key, value in tables[name].items()}


def differences(request: "Request") -> list[str]:
    """Between the request and the lock that it is held to."""
    if request.lock is None:
        return []
    then, now = _facts(request.lock), _facts(_of(request))
    return [
        f"{key} was {then.get(key, 'not set')!r}, and is {now.get(key, 'not set')!r}"
        for key in then | now
        if then.get(key) != now.get(key)
    ]


def write(request: "Request", built: Path, unlisted: tuple[str, ...]) -> None:
    """Also require the bytes of the lock that the request is held to."""
    library = request.resolution.library_path(request.static)
    names = sorted(
        file.relative_to(built).as_posix() for file in built.rglob("*") if file.is_file()
    )
    listed = (name for name in names if name == library or not name.startswith(unlisted))
    files = {name: paths.checksum(built / name) for name in listed}
    if request.lock and request.lock.sha256 != files[library]:
        causes = differences(request) or ["nothing else that the lock records: a system header?"]
        raise FailedError(
            f"the library's sha256 is {files[library]}, and the lock has {request.lock.sha256}. "
            "What differs:" + "".join(f"\n  {cause}" for cause in causes),
            "Make those the same. To build the selection anyway, give the lock as --preset.",
        )
    lock = replace(_of(request), sha256=files[library], files=files)
    paths.write_atomic(built / lock_file.LOCK_PATH, lock_file.as_text(lock))
