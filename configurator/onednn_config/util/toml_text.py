"""What presets and lock files need of TOML beyond its libraries."""

import re
from itertools import accumulate
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tomlkit.items import Item

MAX_NESTING = 16
"""For brackets, and for the parts of a dotted key, which cost tomllib the square of their count."""
_STRING_OR_COMMENT = (
    r'"""(?>(?:[^"\\]++|\\.|"(?!""))*)"{0,5}|"(?>(?:[^"\\\n]++|\\.)*)"?'
    r"|'''.*?(?:'{3,5}|\Z)|'[^'\n]*+'?|#[^\n]*+"
)


def is_too_deep(toml: str) -> bool:
    """Whether brackets or a dotted key go past MAX_NESTING."""
    if max(toml.count("."), toml.count("[") + toml.count("{")) < MAX_NESTING:
        return False
    bare = re.sub(_STRING_OR_COMMENT, "s", toml, flags=re.DOTALL)
    depths = accumulate(1 if bracket in "[{" else -1 for bracket in re.findall(r"[][{}]", bare))
    long_key = re.search(rf"(?:\.[ \t]*+[\w-]++[ \t]*+){{{MAX_NESTING}}}", bare)
    return bool(long_key) or max(depths, default=0) > MAX_NESTING


def string(text: str) -> "Item":
    """`text` on one line, with only the escapes that every TOML reader knows."""
    import tomlkit  # Here, since reading a preset has no use for it.

    if text.isprintable():
        return tomlkit.string(text)
    escaped = (c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08X}" for c in text)
    return tomlkit.value(f'"{"".join(escaped)}"')
