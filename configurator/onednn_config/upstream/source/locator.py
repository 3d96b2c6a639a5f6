"""Find the tree of a release, or download it."""

from collections.abc import Callable
from pathlib import Path

from onednn_config.upstream.source.tree import Tree, folder_checksum, read_version
from onednn_config.util import paths
from onednn_config.util.errors import InputError

VENDORED = "third_party/onednn/src"


def _quiet(message: str) -> None:
    pass


def obtain(
    release: str,
    given: Path | None = None,
    *,
    say: Callable[[str], None] = _quiet,
    sha256: str = "",
) -> Tree:
    """The tree to use, downloaded if it is not on this machine. `sha256` chooses among pins."""
    if tree := find(release, given, sha256):
        return tree
    from onednn_config.upstream.source import download

    return download.fetch(release, say, sha256)


def find(release: str, given: Path | None = None, sha256: str = "") -> Tree | None:
    """The tree to use, if it is on this machine. Never touches the network."""
    local = local_path(given)
    if local and local.is_dir():
        return Tree(local.resolve(), read_version(local), folder_checksum(local), "folder")
    from onednn_config.upstream.source import pins, store

    if local:
        return store.add(local, paths.checksum(local), "archive")
    cached = (store.lookup(pin.sha256, pin.origin) for pin in pins.of(release, sha256))
    return next(filter(None, cached), None)


def local_path(given: Path | None) -> Path | None:
    """The source that is given or vendored. None if a pinned archive is to be used."""
    if given is None:
        vendored = paths.data_dir() / VENDORED
        # A submodule that was never fetched is an empty folder.
        return vendored if vendored.is_dir() and any(vendored.iterdir()) else None
    given = paths.expanded(given)
    if not (given.is_dir() or given.is_file()):
        raise InputError(
            f"there is no folder or archive at {given}",
            "Give --source the top folder of oneDNN's source, or a tar or zip archive of it.",
        )
    return given
