"""Write a build's lock, and hold a build to an earlier one's."""

import os
import zlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from onednn_config.machine.toolchain import Toolchain
from onednn_config.plan.inputs import Inputs
from onednn_config.selection import lock_file
from onednn_config.selection.lock_file import Lock
from onednn_config.util import paths
from onednn_config.util.errors import FailedError

FLAGS = ("CFLAGS", "CXXFLAGS", "LDFLAGS", "ASMFLAGS")


def recipe() -> str:
    """A digest of this tool's code and data, which its version does not follow."""
    code = (f for kind in ("*.py", "*.cpp") for f in paths.PACKAGE_DIR.rglob(kind))
    data = (
        f for kind in ("cmake/*/*", "third_party/onednn/*.*") for f in paths.data_dir().glob(kind)
    )
    return paths.digest(sorted(map(Path.read_bytes, (*code, *data))))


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
            name: value.encode(errors="replace").decode()
            for name, value in toolchain.environment.items()
        },
    }


def of(inputs: Inputs, static: bool) -> Lock:
    """The lock of a library that is not built yet, so with no checksums."""
    tree = inputs.tree
    source = {"version": tree.version, "sha256": tree.sha256, "origin": tree.origin}
    return Lock(
        selection=inputs.resolution.selection,
        target=inputs.resolution.target.name,
        static=static,
        conditions={"source": source, **tools_of(inputs.toolchain)},
        files={},
    )


def _facts(lock: Lock) -> dict[str, object]:
    tables = {
        **lock.conditions,
        "selection": lock_file.settings_of(lock.selection),
        "library": {"target": lock.target, "static": lock.static},
    }
    return {f"{name}.{key}": value for name in tables for key, value in tables[name].items()}


def differences(earlier: Lock, later: Lock) -> list[str]:
    then, now = _facts(earlier), _facts(later)
    return [
        f"{key} was {then.get(key, 'not set')!r}, and is {now.get(key, 'not set')!r}"
        for key in then | now
        if then.get(key) != now.get(key)
    ]


def write(
    lock: Lock, held_to: Lock | None, built: Path, library: str, unlisted: tuple[str, ...]
) -> None:
    """Add the folder's checksums to `lock`. Its `library` must have the bytes of `held_to`."""
    names = sorted(
        file.relative_to(built).as_posix() for file in built.rglob("*") if file.is_file()
    )
    listed = (name for name in names if name == library or not name.startswith(unlisted))
    files = {name: paths.checksum(built / name) for name in listed}
    if held_to and held_to.sha256 != files[library]:
        causes = differences(held_to, lock) or [
            "nothing else that the lock records: a system header?"
        ]
        raise FailedError(
            f"the library's sha256 is {files[library]}, and the lock has {held_to.sha256}. "
            "What differs:" + "".join(f"\n  {cause}" for cause in causes),
            "Make those the same. To build the selection anyway, give the lock as --preset.",
        )
    lock = replace(lock, sha256=files[library], files=files)
    paths.write_atomic(built / lock_file.LOCK_PATH, lock_file.as_text(lock))
