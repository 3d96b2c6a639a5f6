"""The cache of unpacked archives: one folder a checksum, which appears whole or not at all."""

import itertools
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from onednn_config.upstream.source.tree import (
    Tree,
    files_in,
    folder_checksum,
    missing_landmark,
    read_version,
)
from onednn_config.util import cache, paths


def _home(sha256: str) -> Path:
    return paths.resolved(paths.cache_dir() / "sources") / f"onednn-{sha256[:16]}"


def lookup(sha256: str, origin: str) -> Tree | None:
    """The unpacked archive, unless it has changed since. Its mark holds its files' checksum."""
    root = _home(sha256)
    mark = root / cache.MARK
    if missing_landmark(root) or not mark.is_file():
        return None
    with suppress(OSError):  # For `cache clean --max-age`. The cache may be read-only.
        mark.touch()
    is_whole = mark.read_bytes() == folder_checksum(root).encode()
    return Tree(root, read_version(root), sha256, origin) if is_whole else None


def changed() -> list[Path]:
    """The unpacked archives that somebody has changed, and that may hold their only patch."""
    marks = (root / cache.MARK for root in cache.entries("sources"))
    return [
        mark.parent
        for mark in marks
        if mark.is_file() and re.fullmatch(rb"[0-9a-f]{64}", unpacked := mark.read_bytes())
        if unpacked != folder_checksum(mark.parent).encode()
    ]


def _has_edits(used: Path, fresh: Path) -> bool:
    """A file that is only missing is no one's work."""
    pairs = ((file, fresh / file.relative_to(used)) for file in files_in(used))
    return any(
        not (theirs.is_file() and ours.read_bytes() == theirs.read_bytes())
        for ours, theirs in pairs
        if ours.name != cache.MARK
    )


@contextmanager
def workspace(name: str) -> Iterator[Path]:
    """An empty folder that one process holds at a time. What a killed one left is removed."""
    from filelock import FileLock

    sources = paths.cache_dir() / "sources"
    sources.mkdir(parents=True, exist_ok=True)
    folder = sources / f".{name}.partial"
    with FileLock(sources / f".{name}.lock"):
        shutil.rmtree(folder, ignore_errors=True)
        cache.claim(folder)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def add(archive: Path, sha256: str, origin: str) -> Tree:
    """The tree in `archive`, unpacked unless it already is."""
    if tree := lookup(sha256, origin):
        return tree
    from onednn_config.upstream.source.archives import unpack

    home = _home(sha256)
    with workspace(home.name) as folder:
        if tree := lookup(sha256, origin):  # Another process did it while this one waited.
            return tree
        root = unpack(archive, folder / "unpacked")
        version = read_version(root, shown_as=archive)
        (root / cache.MARK).unlink(missing_ok=True)
        (root / cache.MARK).write_text(folder_checksum(root))
        if home.exists() and _has_edits(home, root):
            names = (home.with_name(f"{home.name}-changed-{n}") for n in itertools.count(1))
            kept = home.rename(next(name for name in names if not name.exists()))
            print(f"note: {home} had been changed, so it was moved to {kept}", file=sys.stderr)
        elif home.exists():
            home.rename(folder / "damaged")
        root.rename(home)
    return Tree(home, version, sha256, origin)
