"""Where a selection came from and where it is saved: a preset, or files to import."""

import os.path
import shlex
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from onednn_config.selection import presets
from onednn_config.selection.model import Selection
from onednn_config.upstream.releases import Release
from onednn_config.util.errors import InputError

UNNAMED = "custom"


@dataclass
class Document:
    opened: Selection
    saved: Selection | None
    """What may be left without asking. None for an import, which is in no file yet."""
    name: str = UNNAMED
    path: Path | None = None
    """The user's own preset file. Never a shipped one or a build's, which must not change."""
    comments: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    preset: Path | None = None
    """What --preset would name to start from here, be it the user's own file or not."""

    @classmethod
    def of(cls, selection: Selection, preset: Path | None = None) -> "Document":
        if preset is None:
            return cls(selection, selection)
        editable = not (is_shipped(preset) or preset.is_dir() or preset.suffix == ".json")
        name, path = presets.name_of(preset), preset if editable else None
        return cls(selection, selection, name, path, preset=preset)


def is_shipped(file: Path) -> bool:
    return os.path.realpath(file) in map(os.path.realpath, presets.shipped().values())


def typed_path(text: str) -> Path:
    """A path as typed. Unlike Path.expanduser, an unknown ~user is left as it is."""
    return Path(os.path.expanduser(text.strip()))  # noqa: PTH111


def _is_file(text: str) -> bool:
    with suppress(OSError):
        return typed_path(text).is_file()
    return False


def _files_to_import(text: str) -> list[Path]:
    if text in presets.shipped() or text.lower().endswith(".toml"):
        return []
    if os.path.isdir(typed_path(text)):  # noqa: PTH112 (never raises)
        return []
    words = [text]
    if not _is_file(text):
        with suppress(ValueError):
            words = shlex.split(text)
    if all(map(_is_file, words)):
        return [typed_path(word).absolute() for word in words]
    if "/" in text or "." in text:
        missing = next(word for word in words if not _is_file(word))
        raise InputError(f"there is no file {missing[:200]}", "Check the path.")
    return []


def open_document(
    text: str, trim: bool = False, gpu_isa: str | None = None, facts: Release | None = None
) -> Document:
    """Open a preset or a built folder, or logs, CMake flags and models apart by spaces."""
    text = text.strip()
    if files := _files_to_import(text):
        from onednn_config.selection.importers import import_files

        found = import_files(files, trim=trim, gpu_isa=gpu_isa)
        name = files[0].name.partition(".")[0] or UNNAMED
        return Document(found.selection, None, name, None, dict(found.comments), found.notes)
    file = typed_path(text) if text.lower().endswith(".toml") else presets.locate(text)
    return Document.of(presets.load(file, facts), file)
