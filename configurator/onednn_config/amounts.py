"""Sizes and times as people read them."""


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
