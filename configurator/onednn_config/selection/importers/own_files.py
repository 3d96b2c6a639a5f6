"""Import a manifest, a lock or a preset of this tool as exactly the selection that it holds."""

import json
import re
from pathlib import Path

from onednn_config.selection import choices, lock_file, manifest, presets
from onednn_config.selection.importers.imported import Imported
from onednn_config.selection.model import Selection
from onednn_config.selection.presets import reader
from onednn_config.util.errors import InputError

_PRESET_KEY = re.compile(r"^[ \t]*+(?:extends|workload|primitives)[ \t]*+=", re.MULTILINE)


def read(name: str, text: str, folder: Path) -> Imported | None:
    """`folder` is where a preset's `extends` starts from."""
    if _is_manifest(name, text):
        return _of(manifest.read_file(Path(name), text).selection, "chosen in the manifest")
    if reader.is_lock(text) and "sha256" in text:
        return _of(lock_file.read(Path(name), text).pinned, "chosen in the lock")
    try:
        said = reader.parse(text) if len(text) <= reader.MAX_BYTES else {}
    except InputError:
        if name.lower().endswith(".toml") and _PRESET_KEY.search(text):
            raise
        return None
    if not said:
        return None
    parent = reader.parent_of(folder / Path(name).name, said)
    said.pop("extends", None)
    base = presets.load(parent) if parent else Selection()
    return _of(choices.apply(base, {"description": "", **said}), "chosen in the preset")


def _is_manifest(name: str, text: str) -> bool:
    if not reader.is_json(text):
        return False
    try:
        return {"format", "selection"}.issubset(json.loads(text))
    except (ValueError, RecursionError):
        # What is left of a damaged one holds CMake options, which are not its selection.
        return Path(name).name == manifest.MANIFEST_PATH.name or '"all_primitives"' in text


def _of(selection: Selection, why: str) -> Imported:
    return Imported(selection, dict.fromkeys(selection.primitives or (), why))
