"""Move a build's result to where the user asked, whole or not at all, harming nothing else."""

import os
import shutil
import tempfile
import zipfile
from pathlib import Path

from filelock import FileLock

from onednn_config import paths
from onednn_config.errors import InputError
from onednn_config.manifest import MANIFEST_PATH
from onednn_config.target import Target

_IN_WHEEL = "onednn_config/onednn"
_INVENTORY = "share/onednn-config/files.txt"
"""The files of a built folder. One that is not listed there is somebody else's."""
_CHECKSUMS = "share/onednn-config/checksums.txt"
PRESET = "preset.toml"
"""Where `fit` saves its selection. People edit it, so a build carries it over."""


def _files(folder: Path) -> set[str]:
    entries = (entry for entry in folder.rglob("*") if entry.is_symlink() or not entry.is_dir())
    return {str(entry.relative_to(folder)) for entry in entries}


def _checksum(file: Path) -> str:
    """A checkout may have other line ends."""
    return paths.digest(file.read_bytes().splitlines())


def add_checksums(folder: Path) -> None:
    """People patch the source that they vendor, and a new export must not undo that unseen."""
    rows = (f"{_checksum(folder / name)} {name}\n" for name in sorted(_files(folder) - {PRESET}))
    (folder / _CHECKSUMS).write_text("".join(rows))


def checksums(folder: Path) -> dict[str, str]:
    file = folder / _CHECKSUMS
    rows = file.read_text(errors="replace").splitlines() if file.is_file() else []
    return {name: checksum for checksum, _, name in (row.partition(" ") for row in rows)}


def require_writable(out: Path) -> None:
    existing = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
    if not existing.is_dir():
        raise InputError(f"{existing} is not a folder", "Give --out a new or empty folder.")
    if not os.access(existing, os.W_OK):
        raise InputError(f"{existing} cannot be written to", "Give --out another folder.")


def require_replaceable(out: Path) -> None:
    """`out` must be new, empty, or hold an earlier build and nothing more."""
    require_writable(out)
    if not out.exists():
        return
    ours: set[str] = set()
    if (out / MANIFEST_PATH).is_file() and (out / _INVENTORY).is_file():
        ours = {_INVENTORY, *(out / _INVENTORY).read_text().splitlines()}
    present = _files(out) if ours else {entry.name for entry in out.iterdir()}
    if other := min(present - ours - {PRESET}, default=None):
        raise InputError(
            f"{out} holds files that no build put there, such as {other}",
            "They were left alone. Give --out a new or empty folder.",
        )
    for name, checksum in checksums(out).items():
        if name in present and _checksum(out / name) != checksum:
            raise InputError(
                f"{out / name} was edited after it was exported",
                "It was left alone. Make the change in a source tree and give --source, or delete "
                "the file to drop the change.",
            )
    if Path.cwd().is_relative_to(out.resolve()):
        raise InputError(
            f"{out} is the folder you are in, and a build replaces its folder whole",
            "Give --out a folder inside it, or build from outside it.",
        )


def publish_folder(wheel: Path, out: Path, library: str, target: Target) -> None:
    place = out.resolve()
    place.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=place.parent, prefix=f".{place.name}.") as scratch:
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(scratch, [n for n in archive.namelist() if n.startswith(_IN_WHEEL)])
        draft = Path(scratch, _IN_WHEEL)
        link = draft / "lib" / target.link_name
        if target.is_elf and link.exists() and link != draft / library:
            # Outside a wheel it can be a real link, which dlopen follows too.
            link.unlink()
            link.symlink_to(Path(library).name)
        swap_in(draft, out, keep_preset=True)


def swap_in(draft: Path, out: Path, *, keep_preset: bool) -> None:
    """`draft` lies in a scratch folder on the same file system, which gets what it replaces."""
    target = out.resolve()
    (draft / _INVENTORY).write_text("".join(f"{name}\n" for name in sorted(_files(draft))))
    (locks := paths.cache_dir() / "builds").mkdir(parents=True, exist_ok=True)
    with FileLock(locks / f"{paths.digest(target)}.lock"):
        require_replaceable(out)
        if keep_preset and (target / PRESET).exists():
            (draft / PRESET).unlink(missing_ok=True)
            shutil.copy2(target / PRESET, draft, follow_symlinks=False)
        if target.exists():
            target.rename(draft.with_name("replaced"))
        draft.rename(target)


def publish_file(file: Path, out: Path) -> Path:
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out, prefix=".") as scratch:
        return Path(shutil.copy(file, scratch)).replace(out / file.name)
