"""The table in which all the processes of a recorded command count oneDNN's lines."""

import mmap
import os
import re
import shlex
import struct
from array import array
from collections.abc import Iterator
from pathlib import Path

from onednn_config.selection.importers.verbose.recording import Line
from onednn_config.util import process
from onednn_config.util.errors import InputError

MAX_LINES = 100_000
_SLOTS, _TABLE_BYTES = 2 * MAX_LINES, 64_000_000
_HEADER = _LINE = struct.Struct("=3Q")
"""The numbers at the start of `struct table` and of `struct line`, in interposer.c."""
_HINT = "Install one (sudo apt-get install gcc), or name one in CC."


class LineTable:
    """Makes the table's file in `folder`, and compiles the interposer beside it."""

    def __init__(self, folder: Path) -> None:
        self.file, self.interposer = folder / "lines", folder / "librecorder.so"
        require_preloadable(folder, "Set TMPDIR to another folder.")
        with self.file.open("wb") as stream:
            # A full disk must stop the recorder now, and not the program later with SIGBUS.
            os.posix_fallocate(stream.fileno(), 0, _TABLE_BYTES)
        self._compile()

    def _compile(self) -> None:
        compiler = shlex.split(os.environ.get("CC", "")) or ["cc"]
        command = [
            *(*compiler, "-shared", "-fPIC", "-O2", "-fno-builtin"),
            *(f"-DSLOTS={_SLOTS}", f"-DTABLE_BYTES={_TABLE_BYTES}"),
            *(str(Path(__file__).with_name("interposer.c")), "-o", str(self.interposer), "-ldl"),
        ]
        try:
            done = process.run(command)
        except FileNotFoundError:
            cause = f"recording needs a C compiler, and {compiler[0]} is not installed"
            raise InputError(cause, _HINT) from None
        if done.returncode:
            raise InputError(f"{compiler[0]} cannot compile C: {done.stderr[-500:]}", _HINT)

    def read(self) -> tuple[list[Line], int]:
        """The lines in the order of their first appearance, and how many found no room."""
        with self.file.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            *_, dropped = _HEADER.unpack_from(data)
            slots = array("I", data[_HEADER.size : _HEADER.size + 4 * _SLOTS])
            return list(_lines_at(data, sorted(filter(None, slots)))), dropped


def _lines_at(data: mmap.mmap, offsets: list[int]) -> Iterator[Line]:
    for offset in offsets:
        count, nanoseconds, size = _LINE.unpack_from(data, offset)
        text = data[offset + _LINE.size : offset + _LINE.size + size].decode(errors="replace")
        if count:  # Its process may be about to count it, or may have been killed first.
            yield Line(text, count, nanoseconds / 1e6 if nanoseconds else None)


def require_preloadable(folder: Path, hint: str) -> None:
    if odd := re.search(r"[\s:$]", str(folder)):
        cause = f"{folder} has {odd[0]!r} in its path, which the loader cannot preload from"
        raise InputError(cause, hint)
