"""The record of which files in a built or exported folder are this tool's, and what they held."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from onednn_config.selection import lock_file
from onednn_config.util import paths
from onednn_config.util.errors import InputError

NAMES = "share/onednn-config/files.txt"
"""A file that is not listed here is somebody else's."""
CHECKSUMS = "share/onednn-config/checksums.txt"
"""While a folder is being replaced, a file has two rows here: its old content and its new."""
PRESET = "preset.toml"
"""The selection of `fit` or `export`. People edit it, so it has no checksum."""

Rows = set[tuple[str, str]]
"""Names of files, each with a checksum."""


def files_in(folder: Path, skipped: Iterable[str] = ()) -> set[str]:
    """Links count as files, and are not followed. `skipped` names files and folders to pass by."""
    found, waiting, left_out = set(), [folder], {folder / name for name in skipped}
    while waiting:
        for entry in set(waiting.pop().iterdir()) - left_out:
            if entry.is_dir() and not entry.is_symlink():
                waiting.append(entry)
            else:
                found.add(entry.relative_to(folder).as_posix())
    return found


def _lines(file: Path) -> list[str]:
    return file.read_text("utf-8-sig", "replace").splitlines() if file.is_file() else []


def names(folder: Path) -> set[str]:
    """Empty if this tool did not make the folder. No name leads out of the folder."""
    listed = {n for n in _lines(folder / NAMES) if {"", ".."}.isdisjoint(n.split("/"))}
    return listed and listed | {NAMES, CHECKSUMS}


def recorded(folder: Path) -> Rows:
    rows = (line.partition(" ") for line in _lines(folder / CHECKSUMS))
    return {(name, checksum) for checksum, _, name in rows if name}


def _checksum(file: Path) -> str:
    """Line ends do not count, since a checkout may have others."""
    return paths.digest(file.read_bytes().splitlines()) if file.is_file() else "none"


def measured(folder: Path, files: Iterable[str]) -> Rows:
    return {(name, _checksum(folder / name)) for name in set(files) - {NAMES, CHECKSUMS, PRESET}}


def write(folder: Path, rows: Rows, with_preset: bool) -> None:
    listed = {CHECKSUMS, *(name for name, _ in rows), *([PRESET] if with_preset else [])}
    (folder / NAMES).parent.mkdir(parents=True, exist_ok=True)
    (folder / NAMES).write_bytes(b"".join(os.fsencode(f"{name}\n") for name in sorted(listed)))
    (folder / CHECKSUMS).write_bytes(b"".join(os.fsencode(f"{c} {n}\n") for n, c in sorted(rows)))


def edited(folder: Path, files: set[str]) -> set[str]:
    """Those of `files` that are no longer as this tool wrote them."""
    if rows := recorded(folder):
        return {name for name, _ in measured(folder, files & dict(rows).keys()) - rows}
    # A folder that was built before builds wrote CHECKSUMS has checksums in its lock.
    if not (folder / lock_file.LOCK_PATH).is_file():
        return set()
    try:
        locked = lock_file.read(folder).files
    except InputError:
        return {lock_file.LOCK_PATH.as_posix()}
    return {name for name in files & locked.keys() if not _has_sha256(folder / name, locked[name])}


def _has_sha256(file: Path, sha256: str) -> bool:
    data = file.read_bytes() if file.is_file() else b""
    forms = data, data.replace(b"\r\n", b"\n")
    return sha256.lower() in (hashlib.sha256(form).hexdigest() for form in forms)
