"""Move a build's or an export's files to where the user asked, harming nothing else.

The folder itself is never renamed or removed, since it may be a mount point, such as a Docker
volume. The new files are drafted in a hidden folder inside it, and then moved into place one by
one. An error or an interruption moves the old ones back.
"""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from onednn_config.export import inventory
from onednn_config.export.inventory import CHECKSUMS, NAMES
from onednn_config.export.inventory import PRESET as PRESET
from onednn_config.machine.target import Target
from onednn_config.util import paths
from onednn_config.util.errors import InputError

DEBUG_SYMBOLS = "lib/debug"
"""In a built folder. gdb takes it as its debug-file-directory."""
_SCRATCH = ".onednn-config-draft"
"""It has one name, so that the next run finds and removes what a killed one left."""
_EVERYWHERE = (PRESET, _SCRATCH, "lost+found")
"""The last is at the top of every ext4 volume."""


@dataclass(frozen=True)
class Kind:
    """What a folder is for."""

    title: str
    kept: tuple[str, ...]
    """Files and folders that may be in it, and stay when the rest is replaced."""
    after_an_edit: str


BUILT = Kind(
    "a built library",
    (*_EVERYWHERE, DEBUG_SYMBOLS),
    "Give --out another folder, or move the file away to have it written again.",
)
EXPORTED = Kind(
    "an exported source tree",
    _EVERYWHERE,
    "Make the change in a source tree and give --source, or delete the file to drop the change.",
)


def require_writable(out: Path) -> None:
    place = paths.resolved(out)
    existing = next(folder for folder in (place, *place.parents) if folder.exists())
    if not existing.is_dir():
        raise InputError(f"{existing} is not a folder", "Give --out a new or empty folder.")
    if not os.access(existing, os.W_OK):
        raise InputError(f"{existing} cannot be written to", "Give --out another folder.")


def require_kind(out: Path, kind: Kind) -> None:
    """A build must not take the place of vendored source, nor an export that of a library."""
    if ours := inventory.names(out):
        found = EXPORTED if "CMakeLists.txt" in ours else BUILT
        if found != kind:
            raise InputError(
                f"{out} holds {found.title}, not {kind.title}",
                "It was left alone. Give --out another folder.",
            )


def require_replaceable(out: Path, kind: Kind = BUILT, read_from: Collection[Path] = ()) -> None:
    """`out` must be new, empty, or as an earlier run of the same `kind` left it.

    The run reads the files `read_from` and writes them again, so the user may have edited those.
    """
    require_writable(out)
    place = paths.resolved(out)
    for what, folder in (("cache", paths.cache_dir()), ("temporary folder", tempfile.gettempdir())):
        if paths.resolved(Path(folder)).is_relative_to(place):
            raise InputError(f"{out} holds the {what}, {folder}", "Give --out a folder of its own.")
    if not place.exists():
        return
    require_kind(out, kind)
    ours = inventory.names(place)
    present = _present(place, kind, ours)
    if other := min(present - ours, default=None):
        raise InputError(
            f"{out} holds files that onednn-config did not put there, such as {other}",
            "They were left alone. Give --out a new or empty folder.",
        )
    inputs = set(map(paths.resolved, read_from))
    if edited := sorted(n for n in inventory.edited(place, present) if place / n not in inputs):
        more = f", and so were {len(edited) - 1} more" if edited[1:] else ""
        raise InputError(
            f"{out / edited[0]} was edited after onednn-config wrote it{more}",
            f"Nothing was replaced. {kind.after_an_edit}",
        )
    for folder in sorted({(place / name).parent for name in present}):
        require_writable(folder)


def _present(place: Path, kind: Kind, ours: set[str]) -> set[str]:
    """A folder that is not ours may be huge, so one of its other entries is enough to refuse it."""
    if not ours:
        tops = {name.partition("/")[0] for name in (*kind.kept, NAMES)}
        if others := {entry.name for entry in place.iterdir()} - tops:
            return others
    return inventory.files_in(place, kind.kept)


@contextmanager
def _scratch_in(folder: Path) -> Iterator[Path]:
    """An empty, hidden folder. If `folder` is made for it and stays empty, that goes too."""
    (locks := paths.cache_dir() / "builds").mkdir(parents=True, exist_ok=True)
    scratch = folder / _SCRATCH
    with FileLock(locks / f"{paths.digest(folder)}.lock"):
        made = [each for each in (folder, *folder.parents) if not each.exists()]
        try:
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir(parents=True)
            yield scratch
        finally:
            try:
                shutil.rmtree(scratch, ignore_errors=True)
            finally:  # A signal may have cut that short.
                shutil.rmtree(scratch, ignore_errors=True)
                _remove_if_empty(made)


def _remove_if_empty(folders: Collection[Path]) -> None:
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            folder.rmdir()


@contextmanager
def drafting(out: Path, kind: Kind, read_from: Collection[Path] = ()) -> Iterator[Path]:
    """A folder to fill, whose files then replace those in `out`. A preset that is there stays."""
    place = paths.resolved(out)
    with _scratch_in(place) as scratch:
        (draft := scratch / "new").mkdir()
        yield draft
        require_replaceable(out, kind, read_from)
        _swap(draft, place, kind, scratch)


def _swap(draft: Path, place: Path, kind: Kind, scratch: Path) -> None:
    old, new = inventory.files_in(place, kind.kept), inventory.files_in(draft)
    rows, records = inventory.measured(draft, new), (NAMES, CHECKSUMS)
    inventory.write(draft, rows, PRESET in new)
    # Until the last move the records cover both old and new files. So after a kill, which moves
    # nothing back, the next run still knows every file as its own.
    inventory.write(scratch / "both", rows | inventory.measured(place, old), PRESET in new)
    if os.path.lexists(place / PRESET):
        new.discard(PRESET)
    stale = sorted(old - new - set(records))
    moves = [
        *((name, scratch / "both" / name) for name in records),
        *((name, None) for name in stale),
        # A file that stays keeps its time, so nothing that depends on it is compiled again.
        *((name, draft / name) for name in sorted(new) if not _same(draft / name, place / name)),
        *((name, draft / name) for name in reversed(records)),
    ]
    ours = map(Path, inventory.names(place) | new | {NAMES})
    folders = {place / parent for name in ours for parent in name.parents[:-1]}
    try:
        with ExitStack() as undo:
            for number, (name, file) in enumerate(moves):
                _move(file, place / name, scratch / str(number), undo)
            undo.pop_all()
    finally:
        _remove_if_empty(folders)


def _same(new: Path, old: Path) -> bool:
    if new.is_symlink() or old.is_symlink():
        return new.is_symlink() and old.is_symlink() and new.readlink() == old.readlink()
    return old.is_file() and new.read_bytes() == old.read_bytes()


def _move(new: Path | None, target: Path, backup: Path, undo: ExitStack) -> None:
    """Replace or remove `target`. The way back is noted first, since a signal may come any time."""
    if not os.path.lexists(target):
        undo.callback(target.unlink, missing_ok=True)
    else:
        undo.callback(lambda: os.path.lexists(backup) and backup.replace(target))
        if new and target.is_file() and not target.is_symlink():
            # With a copy as the backup, there is no moment at which the file is missing.
            shutil.copy2(target, partial := backup.with_suffix(".partial"))
            partial.rename(backup)
        else:
            target.rename(backup)
    if new:
        target.parent.mkdir(parents=True, exist_ok=True)
        new.replace(target)


def publish_folder(
    built: Path, out: Path, library: str, target: Target, read_from: Collection[Path] = ()
) -> None:
    with drafting(out, BUILT, read_from) as draft:
        draft.rmdir()
        paths.copy_tree(built, draft)
        link = draft / "lib" / target.link_name
        if target.is_elf and link.exists() and link != draft / library:
            # Outside a wheel it can be a real link, which dlopen follows too.
            link.unlink()
            link.symlink_to(Path(library).name)


def publish_file(file: Path, out: Path) -> Path:
    with _scratch_in(paths.resolved(out)) as scratch:
        return Path(shutil.copy(file, scratch)).replace(out / file.name)
