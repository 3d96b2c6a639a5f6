"""What to offer while the name of something to open, or of a source, is typed."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from onednn_config.selection import presets
from onednn_config.tui.editing.documents import typed_path
from onednn_config.upstream import catalog
from onednn_config.upstream.source.tree import read_version
from onednn_config.util.errors import InputError

MAX_FILES = 200
_ARCHIVES = (".tar", ".tgz", ".gz", ".bz2", ".xz", ".zip")


@dataclass(frozen=True)
class Offer:
    text: str
    """What would be typed. A folder's ends in a slash."""
    summary: str = ""


def shipped_offers() -> list[Offer]:
    return [Offer(name, presets.load(file).description) for name, file in presets.shipped().items()]


def _paths_starting_with(typed: str, is_wanted: Callable[[str], bool]) -> list[str]:
    """As they would be typed. A folder's ends in a slash."""
    folder, slash, start = typed.rpartition("/")
    names = []
    with suppress(OSError, ValueError):
        where = typed_path(folder + slash) if slash else Path()
        with os.scandir(where) as entries:
            names = [
                entry.name + "/" * entry.is_dir()
                for entry in entries
                if entry.name.startswith(start) and (start or not entry.name.startswith("."))
                if entry.is_dir() or entry.name == start or is_wanted(entry.name)
            ]
    # Enter takes the first, which must be the very name that was typed if that is there.
    names.sort(key=lambda name: (name.rstrip("/") != start, name))
    return [folder + slash + name for name in names[:MAX_FILES]]


def offers(typed: str, shipped: list[Offer]) -> list[Offer]:
    """The shipped presets whose names hold `typed`, then the paths that start with it."""
    wanted = catalog.fold(typed)
    named = [offer for offer in shipped if "/" not in typed and wanted in catalog.fold(offer.text)]
    named.sort(key=lambda offer: catalog.fold(offer.text) != wanted)
    return named + [Offer(path) for path in _paths_starting_with(typed, lambda _: True)]


def _source_offer(path: str) -> Offer:
    if not path.endswith("/"):
        return Offer(path, "an archive")
    try:
        return Offer(path.rstrip("/") or "/.", f"oneDNN {read_version(typed_path(path))}")
    except (InputError, OSError, ValueError):
        return Offer(path)


def source_offers(typed: str) -> list[Offer]:
    """The source trees, archives and other folders that start with `typed`.

    A source tree's offer has no final slash, since it is taken and not entered.
    """
    if typed.endswith("/") and (itself := _source_offer(typed)).summary:
        return [itself]
    paths = _paths_starting_with(typed, lambda name: name.lower().endswith(_ARCHIVES))
    return [_source_offer(path) for path in paths]
