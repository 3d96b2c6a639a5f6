"""Which entries of the per-user cache are this tool's, and removing those and nothing else.

The cache may be a project's folder, with a sources/ or builds/ of its own. So a folder is ours
only if it holds a MARK that was made for it. A user's copy of one of our folders holds a mark too,
but under another name.
"""

import os
import re
import shutil
import stat
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from onednn_config.util import paths
from onednn_config.util.errors import InputError

MARK = ".onednn-config"
AREAS = ("sources", "builds", "objects", "scans", "drivers")
_KEY = "[0-9a-f]{16}"
_SOURCE = rf"sources/onednn-{_KEY}"
"""An unpacked source's MARK holds its checksum, where any other holds the folder's name."""
_LOCK = rf"sources/\.(onednn-{_KEY}|download-[0-9.]+)|builds/{_KEY}|drivers/intel-opencl-icd"
_SCAN = rf"scans/check-{_KEY}\.json"


def _starts(file: Path, beginning: bytes) -> bool:
    with suppress(OSError), file.open("rb") as stream:
        return stream.read(len(beginning)) == beginning
    return False


def _name(entry: Path) -> str:
    return f"{entry.parent.name}/{entry.name}"


def _mark(folder: Path) -> None:
    (folder / MARK).write_bytes(os.fsencode(f"{_name(folder)}\n"))


def is_ours(entry: Path) -> bool:
    name = _name(entry)
    if entry.is_symlink():
        return False
    if re.fullmatch(rf"({_LOCK})\.lock", name):
        return entry.is_file() and not entry.stat().st_size
    if re.fullmatch(_SCAN, name):
        return _starts(entry, b'{"values": ')
    if re.fullmatch(_SOURCE, name):
        return (entry / MARK).is_file()
    return _starts(entry / MARK, os.fsencode(f"{name}\n"))


def entries(area: str) -> list[Path]:
    """What this tool made in one of the AREAS. A link leads out of the cache, so is not entered."""
    folder = paths.cache_dir() / area
    if folder.is_symlink() or not folder.is_dir():
        return []
    return sorted(filter(is_ours, folder.iterdir()))


def claim(folder: Path) -> Path:
    """Make a folder in the cache, and mark it unless somebody else's files are in it."""
    folder.mkdir(parents=True, exist_ok=True)
    if not any(folder.iterdir()) or is_ours(folder):
        _mark(folder)
    return folder


def size(entry: Path) -> int:
    total = 0
    inside = (Path(parent, name) for parent, _, names in os.walk(entry) for name in names)
    for file in inside if entry.is_dir() else (entry,):
        with suppress(FileNotFoundError):  # A running build has just removed it.
            total += file.lstat().st_size
    return total


def remove(entry: Path) -> None:
    """Remove an entry if it is there, or refuse if it is somebody else's."""
    if not os.path.lexists(entry):
        return
    is_empty = entry.is_dir() and not entry.is_symlink() and not any(entry.iterdir())
    if not (is_ours(entry) or is_empty):
        raise InputError(
            f"{entry} is in the way, and onednn-config did not make it",
            f"Move it, or set {paths.CACHE_VARIABLE} to another folder.",
        )
    if not entry.is_dir():
        entry.unlink()
        return
    for parent, _, _ in os.walk(entry):  # Source trees may be read-only.
        if not os.access(parent, os.W_OK):
            Path(parent).chmod(stat.S_IRWXU)
    # The mark goes last, so that what an interruption leaves is still known as ours.
    (entry / MARK).unlink(missing_ok=True)  # It may be read-only.
    _mark(entry)
    for child in set(entry.iterdir()) - {entry / MARK}:
        shutil.rmtree(child) if child.is_dir() and not child.is_symlink() else child.unlink()
    shutil.rmtree(entry)


@contextmanager
def all_held(spared: Collection[Path] = ()) -> Iterator[list[Path]]:
    """Our entries but the `spared`, with every lock held, so that no build starts on them."""
    import filelock

    ours = [entry for area in AREAS for entry in entries(area)]
    locks = [entry for entry in ours if entry.suffix == ".lock"]
    with ExitStack() as held:
        for file in locks:
            try:
                held.enter_context(filelock.FileLock(file, timeout=0))
            except filelock.Timeout as error:
                raise InputError(
                    f"a build is running (it holds {file}), so nothing was removed",
                    "Wait for it to end, or stop it.",
                ) from error
        yield [entry for entry in ours if entry not in (*locks, *spared)]
        for file in locks:
            if not file.with_suffix("").exists():
                file.unlink(missing_ok=True)
    for area in {entry.parent for entry in ours}:
        with suppress(OSError):  # It holds other files too.
            area.rmdir()


def clean(spared: Collection[Path] = ()) -> int:
    """Remove our entries. Gives the bytes freed."""
    with all_held(spared) as ours:
        freed = sum(map(size, ours))
        for entry in ours:
            remove(entry)
    return freed
