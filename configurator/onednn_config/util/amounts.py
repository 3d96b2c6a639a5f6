"""Sizes and times as people read and type them."""

import re

from onednn_config.util.errors import InputError

_BYTES = {"": 10**6, "b": 1} | {
    letter + ending: base**power
    for power, letter in enumerate("kmgt", 1)
    for ending, base in (("", 1000), ("b", 1000), ("ib", 1024))
}
_SECONDS = {"": 86400} | {
    name: seconds
    for unit, seconds in (("hour", 3600), ("day", 86400), ("week", 7 * 86400))
    for name in (unit[0], unit, f"{unit}s")
}


def _read(flag: str, text: str, units: dict[str, int], example: str) -> int:
    said = re.fullmatch(
        r"([0-9]{1,15}(?:\.[0-9]{0,9})?|\.[0-9]{1,9}) *([a-z]*)", text.strip().lower()
    )
    if not said or said[2] not in units:
        raise InputError(f"{flag} is {text[:80]!r}", f"Write it as in {example}.")
    return round(float(said[1]) * units[said[2]])


def read_size(flag: str, text: str) -> int:
    return _read(flag, text, _BYTES, "800kB, 7.5MB or 2GB; a bare number is MB")


def read_age(flag: str, text: str) -> int:
    return _read(flag, text, _SECONDS, "12h, 30d or 2w; a bare number is days")


def megabytes(size_bytes: int) -> str:
    """In MB of 10^6 bytes."""
    return f"{size_bytes / 1e6:,.1f} MB"


def show_bytes(count: int) -> str:
    """Finer than `megabytes`, for the parts of a library."""
    if count >= 999_950:
        return f"{count / 1e6:.2f} MB"
    return f"{count / 1e3:.1f} kB" if count >= 1000 else f"{count} B"


def duration(seconds: float) -> str:
    if seconds < 59.5:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes:02} min" if hours else f"{minutes} min"
