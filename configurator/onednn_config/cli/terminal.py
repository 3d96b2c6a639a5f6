"""Make the standard streams safe to use, however the process was started."""

import io
import os
import sys
from typing import TextIO, cast


def prepare() -> None:
    """Results are files in UTF-8 formats, so stdout is UTF-8 in any locale.

    A closed stream gets the null device, so that no file that is opened later takes its number.
    Stdin and stdout are opened the wrong way round: using them must fail, not pass in silence.
    """
    if sys.stdin is None:
        sys.stdin = _null(os.O_WRONLY, "r")
    if sys.stdout is None:
        sys.stdout = _null(os.O_RDONLY, "w")
    if sys.stderr is None:
        sys.stderr = _null(os.O_WRONLY, "w")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")


def _null(access: int, mode: str) -> TextIO:
    number = os.open(os.devnull, access)
    os.set_inheritable(number, True)
    return cast(TextIO, os.fdopen(number, mode, encoding="utf-8", errors="backslashreplace"))


def drop_unwritable_output() -> None:
    """Keep Python's last flush quiet."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
