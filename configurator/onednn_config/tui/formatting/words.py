"""Changes of size and lists as people read them, and users' text made safe to show."""

from collections.abc import Sequence

_LONGEST_WORD = 50


def plain(text: object) -> str:
    """One line, with no control character left for the terminal to obey."""
    return "".join(c if c.isprintable() else " " if c.isspace() else "\ufffd" for c in str(text))


def shortened(text: str, most: int) -> str:
    """`text` with its middle left out, since a path's two ends tell the most."""
    start = most // 3
    return text if len(text) <= most else f"{text[:start]}…{text[start + 1 - most :]}"


def brief(text: object) -> str:
    """A message in which no long path pushes the reason out of sight."""
    return " ".join(shortened(word, _LONGEST_WORD) for word in plain(text).split(" "))


def plain_lines(text: object) -> str:
    return "\n".join(map(plain, str(text).splitlines()))


def size_change(size_bytes: int | None) -> str:
    """Empty where nothing is known, or the change rounds to nothing."""
    if size_bytes is None or abs(size_bytes) < 50_000:
        return ""
    return f"{size_bytes / 1e6:+.1f} MB"


def some(names: Sequence[str], most: int = 6) -> str:
    if len(names) <= most:
        return ", ".join(names)
    return f"{', '.join(names[: most - 1])} and {len(names) - most + 1} more"


def fitted(phrases: Sequence[str], width: int) -> str:
    """As many of `phrases` as fit in `width`, and the count of the rest."""
    for count in range(len(phrases), 0, -1):
        rest = f" +{len(phrases) - count}" if count < len(phrases) else ""
        if len(text := ", ".join(phrases[:count]) + rest) <= width:
            return text
    first, room = phrases[0], max(width - len(rest), 4)
    return (shortened(first, room) if "/" in first else f"{first[: room - 1]}…") + rest
