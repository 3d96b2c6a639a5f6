"""The cache of unpacked archives: one folder a checksum, which appears whole or not at all."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from onednn_config import paths
from onednn_config.source.tree import Tree, missing_landmark, read_version


def checksum(archive: Path) -> str:
    with archive.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _home(sha256: str) -> Path:
    return (paths.cache_dir() / "sources").resolve() / f"onednn-{sha256[:16]}"


def lookup(sha256: str, origin: str) -> Tree | None:
    root = _home(sha256)
    return None if missing_landmark(root) else Tree(root, read_version(root), sha256, origin)


@contextmanager
def workspace(name: str) -> Iterator[Path]:
    """An empty folder that one process holds at a time. What a killed one left is removed."""
    from filelock import FileLock

    sources = paths.cache_dir() / "sources"
    sources.mkdir(parents=True, exist_ok=True)
    folder = sources / f".{name}.partial"
    with FileLock(sources / f".{name}.lock"):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def add(archive: Path, sha256: str, origin: str) -> Tree:
    """The tree in `archive`, unpacked unless it already is."""
    if tree := lookup(sha256, origin):
        return tree
    from onednn_config.source.unpacking import unpack

    home = _home(sha256)
    with workspace(home.name) as folder:
        if tree := lookup(sha256, origin):  # Another process did it while this one waited.
            return tree
        root = unpack(archive, folder / "unpacked")
        version = read_version(root, shown_as=archive)
        if home.exists():  # Somebody has deleted part of it.
            home.rename(folder / "damaged")
        root.rename(home)
    return Tree(home, version, sha256, origin)
