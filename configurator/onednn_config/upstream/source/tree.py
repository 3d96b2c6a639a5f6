"""What makes a folder a oneDNN source tree."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from onednn_config.util import paths
from onednn_config.util.errors import InputError

_LANDMARKS = (
    "CMakeLists.txt",
    "include/oneapi/dnnl/dnnl_config.h.in",
    "src/common/impl_registration.hpp",
    "src/cpu/platform.hpp",
)
LICENCES = ("LICENSE", "THIRD-PARTY-PROGRAMS")
_BUILT_FROM = ("CMakeLists.txt", "cmake", "include", "src", "third_party", *LICENCES)
_VERSION = re.compile(rb'set\(\s*PROJECT_VERSION\s+"([0-9]+\.[0-9]+(?:\.[0-9]+)?)')
_HINT = (
    "Give --source the top folder of oneDNN's source (the one with CMakeLists.txt and src/), "
    "or an archive of it."
)


@dataclass(frozen=True)
class Tree:
    """A source tree. It is only ever read."""

    root: Path
    version: str
    sha256: str
    """The archive's checksum; for a folder, that of the files the library is built from."""
    origin: str
    """'debian', 'upstream', 'archive' or 'folder'."""


def missing_landmark(root: Path) -> str | None:
    return next((name for name in _LANDMARKS if not (root / name).is_file()), None)


def read_version(root: Path, shown_as: Path | None = None) -> str:
    """The release in `root`, or InputError if that is not oneDNN's source."""
    name = shown_as or root
    if missing := missing_landmark(root):
        raise InputError(f"{name} is not a oneDNN source tree: it has no {missing}", _HINT)
    match = _VERSION.search((root / "CMakeLists.txt").read_bytes())
    if not match:
        raise InputError(
            f"{name} is not a oneDNN source tree: its CMakeLists.txt sets no PROJECT_VERSION", _HINT
        )
    return match[1].decode()


def files_in(top: Path) -> Iterator[Path]:
    """Links are followed as a compiler follows them, but no folder is entered twice."""
    entered, waiting = set(), [top]
    while waiting:
        if (entry := waiting.pop()).is_file():
            yield entry
        elif entry.is_dir() and (real := entry.resolve()) not in entered:
            entered.add(real)
            waiting += sorted(entry.iterdir(), reverse=True)


def folder_checksum(root: Path) -> str:
    """A checksum of names and contents that does not depend on where the folder is."""
    import hashlib

    digest = hashlib.sha256()
    for file in (file for top in _BUILT_FROM for file in files_in(root / top)):
        contents = bytes.fromhex(paths.checksum(file))
        digest.update(os.fsencode(file.relative_to(root)) + b"\0" + contents)
    return digest.hexdigest()
