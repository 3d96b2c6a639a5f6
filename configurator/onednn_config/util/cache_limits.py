"""Keep the cache to an age and a size, by removing what was used longest ago."""

import shutil
import time
from collections.abc import Collection
from pathlib import Path

from onednn_config.util import cache, process

_LEAST_STORE_BYTES = 1_000_000
"""To ccache, a limit of 0 is none."""


def _last_used(entry: Path) -> float:
    return (entry / cache.MARK if (entry / cache.MARK).exists() else entry).stat().st_mtime


def _is_store(entry: Path) -> bool:
    return (entry.parent.name, entry.name) == ("objects", "ccache") and bool(shutil.which("ccache"))


def _ask_ccache(store: Path, *words: str, **settings: str) -> None:
    """ccache knows when each object was last used. It would expand a $ in the store's path."""
    done = process.run(["ccache", *words], cwd=store, env={"CCACHE_DIR": ".", **settings})
    if done.returncode:
        raise OSError(f"ccache could not clean {store}: {done.stderr.strip()}")


def prune(max_bytes: int | None, max_seconds: int | None, spared: Collection[Path] = ()) -> int:
    """Gives the bytes freed. Working folders go first, since ccache can fill them again."""
    with cache.all_held(spared) as entries:
        sizes = {entry: cache.size(entry) for entry in entries}
        before = sum(sizes.values())
        for entry in entries if max_seconds is not None else ():
            if _is_store(entry):
                _ask_ccache(entry, "--evict-older-than", f"{max_seconds}s")
                sizes[entry] = cache.size(entry)
            elif time.time() - _last_used(entry) > (max_seconds or 0):
                cache.remove(entry)
                del sizes[entry]
        areas = ("builds", "scans", "objects", "drivers", "sources")
        for entry in sorted(sizes, key=lambda e: (areas.index(e.parent.name), _last_used(e))):
            if max_bytes is None or (excess := sum(sizes.values()) - max_bytes) <= 0:
                break
            room = sizes[entry] - excess
            if _is_store(entry) and room >= _LEAST_STORE_BYTES:
                _ask_ccache(entry, "--cleanup", CCACHE_MAXSIZE=f"{room // 1000}k")
                sizes[entry] = cache.size(entry)
            if sizes[entry] > room:
                cache.remove(entry)
                del sizes[entry]
        return before - sum(sizes.values())
