"""Check a built folder's files against its lock, and that `libdnnl.so` leads to the library."""

import filecmp
from collections.abc import Iterator
from pathlib import Path

from onednn_config.selection import lock_file
from onednn_config.selection.lock_file import Lock
from onednn_config.selection.manifest import Manifest
from onednn_config.util import paths
from onednn_config.util.errors import InputError
from onednn_config.verify.loader.child import FAILED, Finding
from onednn_config.verify.promise import NOT_RUN, OK

_NAME = "checksums"
_SHOWN = 5


def finding(built: Manifest) -> Finding:
    """It shows an accident. Whoever changes a file on purpose can change the lock too."""
    folder = built.carrier.resolve().parent.parent if built.carrier else built.folder
    name = built.resolution.library_path(built.static)
    is_at_home = (folder / name).resolve() == built.library.resolve()
    has_lock = is_at_home and (folder / lock_file.LOCK_PATH).is_file()
    try:
        lock = lock_file.read(folder) if has_lock else None
    except InputError as error:
        return Finding(_NAME, FAILED, error.cause)
    faults = list(_unlike(lock, folder, name)) if lock else []
    if lock or not built.carrier:
        faults += _impostors(folder, built)
    if faults:
        more = f", and {len(faults) - _SHOWN} more" if faults[_SHOWN:] else ""
        return Finding(_NAME, FAILED, ", ".join(faults[:_SHOWN]) + more)
    if not lock:
        return Finding(_NAME, NOT_RUN, "not compared, since it has no lock.toml")
    return Finding(_NAME, OK, f"{len(lock.files)} files are as the lock has them")


def _unlike(lock: Lock, folder: Path, library: str) -> Iterator[str]:
    changed = lock_file.changed_files(folder, lock)
    if paths.checksum(folder / library) != lock.sha256:
        changed = list(dict.fromkeys([*changed, f"{library} was changed"]))
    yield from changed
    if library not in lock.files:
        yield f"the lock's [files] does not list {library}, so the lock is not whole"


def _impostors(folder: Path, built: Manifest) -> Iterator[str]:
    """A linker takes `libdnnl.so`, which no checksum covers, since packaging changes its form."""
    library, target = built.library, built.resolution.target
    script = f"INPUT({library.name})\n".encode()
    for file in sorted(folder.glob(f"lib/{target.link_name}*")) if target.is_elf else ():
        is_library = file.is_file() and (
            file.samefile(library)
            or (file.stat().st_size == len(script) and file.read_bytes() == script)
            or filecmp.cmp(file, library, shallow=False)
        )
        # A debug file or a link map has a word after the library's name, and a library a number.
        if not is_library and not file.name.removeprefix(target.link_name).strip(".0123456789"):
            yield f"lib/{file.name} is not {library.name}, nor a link to it"
