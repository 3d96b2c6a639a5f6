"""An initial-cache file for stock oneDNN: `cmake -C FILE`, or `include()` it."""

import re

from onednn_config.selection.formats.stock import cache_entries, preset_comments, warnings
from onednn_config.selection.model import Resolution

__all__ = ["render", "warnings"]


def _quoted(value: str) -> str:
    return '"' + re.sub(r'[\\"$@]', r"\\\g<0>", value) + '"'


def render(resolution: Resolution) -> str:
    lines = [
        f"# Options for oneDNN {resolution.onednn}. Use with: cmake -C THIS_FILE",
        *preset_comments(resolution),
        *(
            f'set({name} {_quoted(value)} CACHE STRING "" FORCE)'
            for name, value in cache_entries(resolution).items()
        ),
    ]
    return "\n".join(lines) + "\n"
