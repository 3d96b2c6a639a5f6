"""One line of -D flags for stock oneDNN, quoted for a POSIX shell."""

import shlex

from onednn_config.selection.formats.stock import cache_entries, warnings
from onednn_config.selection.model import Resolution

__all__ = ["render", "warnings"]


def _quoted(value: str) -> str:
    # CMake trims a -D value's trailing blanks, and then one pair of single quotes.
    if value.endswith((" ", "'")):
        value = f"'{value}'"
    return shlex.quote(value)


def render(resolution: Resolution) -> str:
    # Only the value is quoted, so a list also survives `cmake $(...)`, where CMake unquotes it.
    flags = (f"-D{name}={_quoted(value)}" for name, value in cache_entries(resolution).items())
    return " ".join(flags) + "\n"
