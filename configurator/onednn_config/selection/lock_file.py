"""The record from which a library can be built again, byte for byte."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

from onednn_config.machine import target
from onednn_config.selection import choices, typed
from onednn_config.selection.model import Selection
from onednn_config.util import paths, toml_text
from onednn_config.util.errors import InputError

FORMAT = 1
"""Raised only when an older tool would misread the file. New keys do not raise it."""
LOCK_PATH = Path("share/onednn-config/lock.toml")
MAX_BYTES = 256_000
CONDITIONS = ("source", "tool", "toolchain", "environment")
"""The tables of what, beside the selection, the bytes depend on."""
_REMEDY = f"Give the {LOCK_PATH} of a built folder, as the build wrote it."


@dataclass(frozen=True, kw_only=True)
class Lock:
    selection: Selection
    target: str
    static: bool
    conditions: Mapping[str, Mapping[str, str]]
    sha256: str = ""
    """Of the library."""
    files: Mapping[str, str]
    """The sha256 of each file of the built folder."""

    @property
    def pinned(self) -> Selection:
        """The selection, naming its release and target if the defaults are now others."""
        selection, release = self.selection, self.conditions["source"]["version"]
        if selection.onednn is None and release != selection.release.version:
            selection = replace(selection, onednn=release)
        if target.named(selection.target).name != self.target:
            selection = replace(selection, target=self.target)
        return selection


def settings_of(selection: Selection) -> dict[str, object]:
    """Every setting, so that no later default can change it."""
    said = choices.settings_of(selection)
    whole = {k: choices.WORD_FOR_NONE.get(k) if v is None else v for k, v in said.items()}
    return {key: value for key, value in whole.items() if value is not None}


def as_text(lock: Lock) -> str:
    import tomlkit

    def item(value: object) -> object:
        if isinstance(value, Mapping):
            return {key: item(each) for key, each in value.items()}
        if isinstance(value, tuple):
            return [*map(item, value)]
        return toml_text.string(value) if isinstance(value, str) else value

    tables = {
        "library": {"sha256": lock.sha256, "target": lock.target, "static": lock.static},
        **lock.conditions,
        "selection": settings_of(lock.selection),
        "files": lock.files,
    }
    heading = "# `onednn-config build --lock FILE` builds this library again.\n"
    return heading + tomlkit.dumps({"format": FORMAT} | {k: item(v) for k, v in tables.items()})


def _texts(data: Mapping[str, Any], name: str) -> dict[str, str]:
    if not isinstance(data[name], dict):
        raise ValueError(f"'{name}' is not a table")
    return {key: typed.text(f"{name}.{key}", value) for key, value in data[name].items()}


def _lock(data: dict[str, Any]) -> Lock:
    library, conditions = data["library"], {name: _texts(data, name) for name in CONDITIONS}
    typed.version("source.version", conditions["source"]["version"])
    files = _texts(data, "files")
    for name in map(PurePosixPath, files):
        if name.is_absolute() or ".." in name.parts:
            raise ValueError(f"the file {str(name)[:200]!r} is outside its folder")
    return Lock(
        selection=choices.apply(Selection(), dict(data["selection"])),
        target=typed.one_of("target", target.CHOICES)("target", library["target"]),
        static=bool(typed.switch("library.static", library["static"])),
        conditions=conditions,
        sha256=typed.text("library.sha256", library["sha256"]).lower(),
        files=files,
    )


def read(path: Path, text: str | None = None) -> Lock:
    """A lock file, or a built folder's. `text` is its content, if that has been read."""
    file = path / LOCK_PATH if path.is_dir() else path
    try:
        if text is None:
            with file.open(encoding="utf-8-sig") as stream:
                text = stream.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES or toml_text.is_too_deep(text):
            raise ValueError(f"it is over {MAX_BYTES:,} bytes or {toml_text.MAX_NESTING} levels")
        data = tomllib.loads(text)
        if (number := typed.count("format", str(data["format"]))) <= FORMAT:
            return _lock(data)
    except OSError as error:
        raise InputError(f"cannot read the lock {file}: {error.strerror}", _REMEDY) from None
    except KeyError as error:
        raise InputError(f"{file} is not a whole lock file: it lacks {error}", _REMEDY) from None
    except (ValueError, TypeError) as error:
        raise InputError(f"{file} is not a whole lock file: {error}", _REMEDY) from None
    except InputError as error:
        hint = f"{_REMEDY} If a later onednn-config wrote it, upgrade."
        raise InputError(f"{file}: {error.cause}", hint) from None
    raise InputError(
        f"{file} has format {number}, and this onednn-config reads up to format {FORMAT}",
        "Upgrade onednn-config to the version that wrote it, or later.",
    )


def changed_files(folder: Path, lock: Lock) -> list[str]:
    return [
        f"{name} {'was changed' if (folder / name).is_file() else 'is missing'}"
        for name, sha256 in lock.files.items()
        if not (folder / name).is_file() or paths.checksum(folder / name) != sha256.lower()
    ]
