"""What to offer while the name of something to open is typed."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from onednn_config import catalog, presets
from onednn_config.editing.documents import typed_path

MAX_FILES = 200


@dataclass(frozen=True)
class Offer:
    text: str
    """What would be typed. A folder's ends in a slash."""
    summary: str = ""


def shipped_offers() -> list[Offer]:
    return [Offer(name, presets.load(file).description) for name, file in presets.shipped().items()]


def offers(typed: str, shipped: list[Offer]) -> list[Offer]:
    """The shipped presets whose names hold `typed`, then the paths that start with it."""
    folder, slash, start = typed.rpartition("/")
    wanted = catalog.fold(typed)
    named = [offer for offer in shipped if not slash and wanted in catalog.fold(offer.text)]
    named.sort(key=lambda offer: catalog.fold(offer.text) != wanted)
    names = []
    with suppress(OSError, ValueError):
        where = typed_path(folder + slash) if slash else Path()
        with os.scandir(where) as entries:
            names = [
                entry.name + "/" * entry.is_dir()
                for entry in entries
                if entry.name.startswith(start) and (start or not entry.name.startswith("."))
            ]
    files = [Offer(folder + slash + name) for name in sorted(names)[:MAX_FILES]]
    return named + files
