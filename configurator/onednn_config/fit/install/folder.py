"""Replace a library in an environment or a root folder, and keep the original elsewhere.

Each replaced file has a folder of its own among the kept originals. It holds `original`, and a
`record.json` with the file's path and the checksums of what was installed there.
"""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from onednn_config.fit.install import replacement
from onednn_config.selection.manifest import Manifest
from onednn_config.util import paths
from onednn_config.util.amounts import megabytes
from onednn_config.util.errors import InputError

_ORIGINAL, _RECORD = "original", "record.json"
Say = Callable[[str], None]


def _store(into: Path, keep: Path | None) -> Path:
    """The folder of kept originals. It is not in the cache, which a user may delete at any time."""
    store = paths.resolved(keep or platformdirs.user_state_path("onednn-config") / "originals")
    if store.is_relative_to(into.resolve()):
        raise InputError(
            f"the originals would be kept in {store}, which is inside {into}",
            "Name a folder outside it with --keep, or give --into a narrower one.",
        )
    return store


@contextmanager
def _replacing(file: Path) -> Iterator[Path]:
    """Gives a draft, which then takes the file's name and owner.

    Writing into the file would change it in a package cache too, to which uv and conda hard-link.
    It would also crash a program that has it loaded.
    """
    draft = file.with_name(f".{file.name}.{os.urandom(4).hex()}.tmp")
    try:
        yield draft
        if file.exists() and os.geteuid() == 0:
            os.chown(draft, file.stat().st_uid, file.stat().st_gid)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def _read(kept: Path) -> tuple[Path, list[str]]:
    try:
        record = json.loads((kept / _RECORD).read_bytes())
        return Path(record["path"]), list(record["installed"])
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{kept / _RECORD} is damaged",
            f"Copy {kept / _ORIGINAL} back yourself, and remove both.",
        ) from None


def install(built: Manifest, into: Path, keep: Path | None, say: Say) -> Iterator[str]:
    """Gives a line for each file, once it is replaced."""
    store, found = _store(into, keep), replacement.checked(built, into, into)
    for note in found.notes:
        say(note)
    for file in (copy.path for copy in found.copies):
        kept = store / paths.digest(str(file))
        installed = _read(kept)[1] if (kept / _RECORD).exists() else []
        with _replacing(file) as draft:
            replacement.write(built, file, draft)
            # The way back is complete before the file changes.
            if paths.checksum(file) not in installed:
                kept.mkdir(parents=True, exist_ok=True)
                with _replacing(kept / _ORIGINAL) as backup:
                    shutil.copy2(file, backup)
                installed = []
            record = {"path": str(file), "installed": [*installed, paths.checksum(draft)]}
            paths.write_atomic(kept / _RECORD, json.dumps(record, indent=2) + "\n")
        before, after = (megabytes(each.stat().st_size) for each in (kept / _ORIGINAL, file))
        yield f"{file}: {after}, was {before}. The original is kept in {kept}"


def undo(into: Path, keep: Path | None) -> Iterator[str]:
    """Put back every original that was taken from `into`."""
    store = _store(into, keep)
    records = ((each.parent, *_read(each.parent)) for each in sorted(store.glob(f"*/{_RECORD}")))
    own = [record for record in records if record[1].is_relative_to(into.resolve())]
    if not own:
        raise InputError(
            f"{store} has no original from {into}",
            "Give the same --into and --keep as when it was installed.",
        )
    for kept, file, installed in own:
        if not file.is_file() or paths.checksum(file) not in (
            *installed,
            paths.checksum(kept / _ORIGINAL),
        ):
            raise InputError(
                f"{file} was changed or removed after the install, so nothing is put back",
                f"If its package was upgraded, the old original in {kept} can be deleted.",
            )
    for kept, file, _ in own:
        with _replacing(file) as draft:
            shutil.copy2(kept / _ORIGINAL, draft)
        for name in (_RECORD, _ORIGINAL):
            (kept / name).unlink()
        kept.rmdir()
        yield f"{file}: the original is back"
