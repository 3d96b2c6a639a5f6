"""Make text from a user's file safe to print."""

from collections.abc import Iterable


def joined(lines: Iterable[str]) -> str:
    """A log or a file name may hold control characters, which a terminal would obey."""
    return "\n".join("".join(c if c.isprintable() else "?" for c in line) for line in lines)
