"""Find a preset and read it, with the presets it extends."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from onednn_config.selection import choices, settings
from onednn_config.selection.model import Selection
from onednn_config.upstream import catalog
from onednn_config.upstream.releases import Release
from onednn_config.util import paths
from onednn_config.util.errors import InputError, unknown_name
from onednn_config.util.toml_text import MAX_NESTING, is_too_deep

MAX_BYTES = 256_000
MAX_EXTENDS = 32
DEFAULT_PRESET = 'primitives = "all"\n'
"""How upstream's default is written. An empty file is more often what a failed command left."""

SETTINGS = {each.preset: each.key for each in settings.SELECTING if each.key in vars(Selection())}
"""Where each field of a Selection stands in a preset."""

_PLACES = {("extends",): "extends", ("with",): "with", **SETTINGS}
_KEYS = {tuple(map(catalog.fold, place)): key for place, key in _PLACES.items()}
_TABLES = {place[0] for place in _KEYS if place[1:]}


def shipped() -> dict[str, Path]:
    """The presets that come with the tool, by name."""
    files = (paths.data_dir() / "presets").glob("*.toml")
    return dict(sorted((file.stem, file) for file in files))


def locate(name: str, folder: Path = Path()) -> Path:
    """The file of a shipped preset, or else of a path relative to `folder`."""
    presets = shipped()
    is_path = "/" in name or name.lower().endswith(".toml")
    for known, file in presets.items():
        if not is_path and catalog.fold(known) == catalog.fold(name):
            return file
    if not name.isprintable() or len(name) > 4096:
        raise unknown_name("preset", name, presets)
    file = folder / paths.expanded(name)
    if is_path or (name and os.path.exists(file)):  # noqa: PTH110
        return file
    raise unknown_name("preset", name, presets)


def is_json(text: str) -> bool:
    """Tells a manifest from a preset: no TOML starts with a brace."""
    return text.lstrip().startswith("{")


def is_lock(text: str) -> bool:
    """No preset has this table."""
    return bool(re.search(r"^[ \t]*+\[[ \t]*+selection[ \t]*+\]", text, re.M))


def manifest_of(folder: Path) -> Path:
    from onednn_config.selection.manifest import MANIFEST_PATH

    if not (folder / MANIFEST_PATH).is_file():
        raise InputError(
            f"cannot read {folder}: it is a folder with no {MANIFEST_PATH}",
            "Name a file, or a folder that `onednn-config build` made.",
        )
    return folder / MANIFEST_PATH


def built_folder(file: Path) -> Path | None:
    """The built folder that `file` is, or is the manifest or the lock of."""
    if file.is_dir():
        return file.resolve()
    if file.suffix != ".json" and file.name != "lock.toml":
        return None
    from onednn_config.selection.lock_file import LOCK_PATH
    from onednn_config.selection.manifest import MANIFEST_PATH

    parts = len(MANIFEST_PATH.parts)
    whole = paths.resolved(file)
    is_inside = whole.parts[-parts:] in (MANIFEST_PATH.parts, LOCK_PATH.parts)
    return whole.parents[parts - 1] if is_inside else None


def name_of(file: Path) -> str:
    """What a build of the preset, manifest or built folder `file` is called."""
    return folder.name if (folder := built_folder(file)) else file.stem


def read_text(file: Path) -> str:
    try:
        with file.open(encoding="utf-8-sig") as stream:
            text = stream.read(MAX_BYTES + 1)
            if is_json(text):
                from onednn_config.selection import manifest

                return text + stream.read(manifest.MAX_BYTES)
    except OSError as error:
        raise InputError(
            f"cannot read the preset {file}: {error.strerror}",
            "Check the path. `onednn-config presets` lists the shipped names.",
        ) from error
    except UnicodeDecodeError as error:
        raise InputError(f"{file} is not UTF-8 text", "Save it as UTF-8.") from error
    if len(text) > MAX_BYTES:
        raise InputError(
            f"{file} is over {MAX_BYTES} bytes, the limit for a preset",
            "To make a preset from a log or a model, use `onednn-config import`.",
        )
    return text


@contextmanager
def _naming(file: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{file}: {error.cause}", error.hint) from error


def _misplaced(key: str, table: str) -> InputError:
    return InputError(
        f"the preset key '{key}' stands under [{table}]", "Move it above the first table."
    )


def _settings(table: Mapping[str, object], within: tuple[str, ...] = ()) -> dict[str, object]:
    said: dict[str, object] = {}
    for key, value in table.items():
        place = (*within, catalog.fold(key))
        if not within and place[0] in _TABLES:
            if not isinstance(value, Mapping):
                raise InputError(
                    f"'{key}' has the wrong type", f"Make it a table, as in [{place[0]}] isa = ..."
                )
            found = _settings(value, place)
        elif place in _KEYS:
            # A key appended to the end of a file lands in its last table.
            for inner in value if isinstance(value, Mapping) else ():
                if (catalog.fold(inner),) in _KEYS:
                    raise _misplaced(inner, key)
            found = {_KEYS[place]: value}
        elif place[1:] in _KEYS and within:
            raise _misplaced(key, within[0])
        else:
            known = (".".join(place) for place in _PLACES)
            raise unknown_name("preset key", ".".join((*within, key)), known)
        if said.keys() & found.keys():
            raise InputError(f"the preset key '{key}' is given twice", "Remove one of them.")
        said |= found
    return said


def parse(text: str) -> dict[str, object]:
    """The settings in a preset's text, keyed as `choices.apply` takes them, and `extends`."""
    if is_too_deep(text):
        raise InputError(
            f"the TOML is nested too deeply: the limit is {MAX_NESTING} brackets or parts of a key",
            "A preset needs only lists inside tables.",
        )
    try:
        return _settings(tomllib.loads(text))
    except ValueError as error:
        last = f"line {len(text.splitlines())}, the end"
        raise InputError(
            f"broken TOML: {str(error).replace('end of document', last)}",
            'Text goes in quotes and lists in brackets, as in primitives = ["matmul"].',
        ) from error


def parent_of(file: Path, said: Mapping[str, object]) -> Path | None:
    """The file that the preset in `file`, whose settings are `said`, extends."""
    if (name := said.get("extends")) is None:
        return None
    if not isinstance(name, str):
        raise InputError("'extends' has the wrong type", "Give one name or path, in quotes.")
    return locate(name, file.parent)


def chain(name: str | Path) -> list[tuple[Path, dict[str, object]]]:
    """A preset's file and those it extends, nearest first, each with its own settings."""
    file: Path | None = name if isinstance(name, Path) else locate(name)
    links: dict[Path, tuple[Path, dict[str, object]]] = {}
    while file is not None:
        file = manifest_of(file) if os.path.isdir(file) else file  # noqa: PTH112 (never raises)
        text = read_text(file)
        if is_json(text):
            from onednn_config.selection import manifest

            built = manifest.read_file(file, text).selection
            return [*links.values(), (file, choices.settings_of(built))]
        if is_lock(text):
            from onednn_config.selection import lock_file

            return [*links.values(), (file, choices.settings_of(lock_file.read(file, text).pinned))]
        if not text.strip():
            raise InputError(
                f"the preset {file} is empty",
                f"To build upstream's default, write: {DEFAULT_PRESET.strip()}",
            )
        if file.resolve() in links:
            loop = " -> ".join(link.name for link in (*links, file))
            raise InputError(f"'extends' goes round in a loop: {loop}", "Remove one 'extends'.")
        if len(links) > MAX_EXTENDS:
            raise InputError(
                f"'extends' is nested more than {MAX_EXTENDS} deep", "Merge some of the presets."
            )
        with _naming(file):
            said = parse(text)
            parent = parent_of(file, said)
        links[file.resolve()] = file, {key: said[key] for key in said if key != "extends"}
        file = parent
    return list(links.values())


def load(name: str | Path, source_facts: Release | None = None) -> Selection:
    """The selection of a shipped preset, a preset file, a manifest, a lock or a built folder.

    With `source_facts`, it may name what only that source offers.
    """
    selection = Selection(source_facts=source_facts)
    for file, said in reversed(chain(name)):
        with _naming(file):
            # A description says what one file is for, so it is not inherited.
            selection = choices.apply(selection, {"description": "", **said})
    return selection
