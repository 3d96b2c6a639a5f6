"""The cache of unpacked archives: one folder a checksum, which appears whole or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from onednn_config import cache, paths
from onednn_config.source.tree import Tree, folder_checksum, missing_landmark, read_version


def _home(sha256: str) -> Path:
    return (paths.cache_dir() / "sources").resolve() / f"onednn-{sha256[:16]}"


def lookup(sha256: str, origin: str) -> Tree | None:
    """The unpacked archive, unless it has changed since. Its mark holds its files' checksum."""
    root = _home(sha256)
    if missing_landmark(root):
        return None
    mark, contents = root / cache.MARK, folder_checksum(root)
    if not mark.exists():  # An older release of this tool unpacked it.
        paths.write_atomic(mark, contents)
    with suppress(OSError):  # For `cache clean --max-age`. The cache may be read-only.
        mark.touch()
    is_whole = mark.read_bytes() == contents.encode()
    return Tree(root, read_version(root), sha256, origin) if is_whole else None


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
    from onednn_config.source.unpacking import unpack

    home = _home(sha256)
    with workspace(home.name) as folder:
        if tree := lookup(sha256, origin):  # Another process did it while this one waited.
            return tree
        root = unpack(archive, folder / "unpacked")
        version = read_version(root, shown_as=archive)
        (root / cache.MARK).unlink(missing_ok=True)
        (root / cache.MARK).write_text(folder_checksum(root))
        if home.exists():  # Somebody has changed or deleted part of it.
            home.rename(folder / "damaged")
        root.rename(home)
    return Tree(home, version, sha256, origin)
