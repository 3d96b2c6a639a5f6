"""`cache`: show or clean the per-user cache."""

import argparse
import os
import shutil
import stat
from contextlib import ExitStack
from pathlib import Path

from onednn_config import paths
from onednn_config.amounts import megabytes
from onednn_config.errors import InputError
from onednn_config.exports.summary import columns

_FOLDERS = ("sources", "builds", "objects", "scans")
"""All that this tool puts in the cache. The folder may be one that holds other things too."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action",
        choices=("dir", "info", "clean"),
        type=str.lower,
        help="dir: print its path; info: show its size; clean: empty it",
    )


def _bytes_in(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            try:
                total += Path(parent, name).lstat().st_size
            except FileNotFoundError:
                continue  # A running build has just removed it.
    return total


def _remove(folder: Path) -> None:
    if folder.is_symlink():
        folder.unlink()  # What it points to is not ours.
    elif folder.is_dir():
        for parent, _, _ in os.walk(folder):  # Source trees may be read-only.
            if not os.access(parent, os.W_OK):
                Path(parent).chmod(stat.S_IRWXU)
        shutil.rmtree(folder)


def _clean(cache: Path) -> int:
    """Remove our folders, holding every build's lock meanwhile. Gives the bytes freed."""
    import filelock

    with ExitStack() as locks:
        for file in sorted((cache / "builds").glob("*.lock")):
            try:
                locks.enter_context(filelock.FileLock(file, timeout=0))
            except filelock.Timeout as error:
                raise InputError(
                    f"a build is running (it holds {file}), so nothing was removed",
                    "Wait for it to end, or stop it.",
                ) from error
        folders = [cache / name for name in sorted(_FOLDERS, key="builds".__eq__)]  # Locks last.
        freed = sum(_bytes_in(folder) for folder in folders if not folder.is_symlink())
        for folder in folders:
            _remove(folder)
    return freed


def run(args: argparse.Namespace) -> int:
    cache = paths.cache_dir()
    if args.action == "dir":
        print(cache)
    elif args.action == "info":
        sizes = {name: _bytes_in(cache / name) for name in _FOLDERS}
        sizes["total"] = sum(sizes.values())
        rows = {name: f"{megabytes(size):>12}" for name, size in sizes.items()}
        print(cache, *columns(rows, indent="  "), sep="\n")
    else:
        print(f"Freed {megabytes(_clean(cache))} in {cache}")
    return 0
