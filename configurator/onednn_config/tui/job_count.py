"""How many compilers run at once, as it is typed in the menu or after `menu --jobs`."""

from onednn_config.util.errors import InputError


def read_jobs(text: str) -> int | None:
    """None leaves the count to the build, which goes by cores and memory."""
    said = text.strip().lower()
    if said in ("", "auto", "automatic"):
        return None
    from onednn_config.builder.request import MAX_JOBS  # Here, since it is slow to import.

    if not (said.isdecimal() and len(said) < 9 and 1 <= int(said) <= MAX_JOBS):
        raise InputError(f"{said[:40]} jobs cannot be run", f"Give a number from 1 to {MAX_JOBS}.")
    return int(said)
