"""The source as the compiler sees it: links into the tree, with rewritten headers in place."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from onednn_config.util import paths


def lay(place: Path, original: Path, texts: Mapping[str, str]) -> None:
    """`texts` are by their paths under `original`.

    No include path would do, since a quoted name is first looked for beside its includer.
    """
    if place.is_symlink():
        place.unlink()
    shutil.rmtree(place, ignore_errors=True)
    if not texts:
        place.symlink_to(original)
        return
    place.mkdir()
    for entry in original.iterdir():
        if entry.name in texts:
            paths.write_atomic(place / entry.name, texts[entry.name])
        else:
            start = f"{entry.name}/"
            inside = {p.removeprefix(start): t for p, t in texts.items() if p.startswith(start)}
            lay(place / entry.name, entry, inside)
