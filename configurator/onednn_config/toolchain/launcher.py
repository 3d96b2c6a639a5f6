"""What each compiler is started through: a compile cache, or nothing."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from onednn_config import cache, paths


@dataclass(frozen=True)
class Launcher:
    command: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()
    links: tuple[tuple[str, Path], ...] = ()
    """Folders that it reaches by name from where it runs."""


def find(use_cache: bool) -> Launcher:
    if not (use_cache and shutil.which("ccache")):
        return Launcher()
    variables = {
        # By a link, since ccache would expand a $ in the path.
        "CCACHE_DIR": "ccache",
        # The compiler's own list of headers serves as the key, so a miss preprocesses nothing.
        "CCACHE_DEPEND": "1",
        # A precompiled header differs from run to run, so its .sum file stands for it.
        "CCACHE_PCH_EXTSUM": "1",
        "CCACHE_SLOPPINESS": "pch_defines,time_macros,include_file_ctime,include_file_mtime",
    }
    store = cache.claim(paths.cache_dir() / "objects/ccache")
    return Launcher(("ccache",), tuple(variables.items()), (("ccache", store),))
