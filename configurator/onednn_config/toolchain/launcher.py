"""What each compiler is started through: a compile cache, or nothing."""

import shutil
from dataclasses import dataclass

from onednn_config import cache, paths


@dataclass(frozen=True)
class Launcher:
    command: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()


def find(use_cache: bool) -> Launcher:
    if not (use_cache and shutil.which("ccache")):
        return Launcher()
    variables = {
        "CCACHE_DIR": str(cache.claim(paths.cache_dir() / "objects/ccache")),
        # The compiler's own list of headers serves as the key, so a miss preprocesses nothing.
        "CCACHE_DEPEND": "1",
        # A precompiled header differs from run to run, so its .sum file stands for it.
        "CCACHE_PCH_EXTSUM": "1",
        "CCACHE_SLOPPINESS": "pch_defines,time_macros,include_file_ctime,include_file_mtime",
    }
    return Launcher(("ccache",), tuple(variables.items()))
