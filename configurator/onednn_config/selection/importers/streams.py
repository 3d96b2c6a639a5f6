"""Read a file or stdin once, compressed or not, in bounded memory."""

import io
import os
import re
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypeVar, cast

import webencodings
from xopen import xopen

from onednn_config.util.errors import InputError

STDIN = Path("-")
CHUNK_BYTES = 1 << 16
MAX_TEXT_BYTES = 4_000_000
"""The most that is kept for formats read whole. A large project's CMakeCache.txt is 0.5 MB."""
MAX_MEMBERS = 1000

_COLOUR = re.compile(r"\x1b\[[0-?]*+[@-~]")
_T = TypeVar("_T")


def name_of(path: Path) -> str:
    return "stdin" if path == STDIN else str(path)


def without_colour(text: str) -> str:
    return _COLOUR.sub("", text) if "\x1b" in text else text


class Input:
    """One input. It may be a pipe, so `chunks` or `decoded` gives its content only once."""

    def __init__(self, name: str, file: IO[bytes], stored_size: int) -> None:
        self.name = name
        self.cut_short = False
        self.size = 0
        self.fits_in_memory = stored_size <= MAX_TEXT_BYTES
        with _decompressing():
            self._stream = cast(io.BufferedIOBase, xopen(file, "rb", threads=0))
        self._kept: list[str] = []
        self.head = self._read()

    def _read(self) -> bytes:
        with _decompressing():
            try:
                chunk = self._stream.read1(CHUNK_BYTES)
            except EOFError:
                self.cut_short = True  # The program was stopped while it wrote to a compressor.
                return b""
        self.size += len(chunk)
        if self.size > MAX_TEXT_BYTES:
            self.fits_in_memory = False
            self._kept.clear()
        return chunk

    def chunks(self) -> Iterator[bytes]:
        yield self.head
        yield from iter(self._read, b"")

    def decoded(self) -> Iterator[str]:
        """The text in pieces: UTF-8, or what its byte-order mark says."""
        for piece in webencodings.iter_decode(self.chunks(), webencodings.UTF8)[0]:
            if self.fits_in_memory:
                self._kept.append(piece)
            yield piece

    def text(self) -> str:
        """All that `decoded` gave, with plain newlines; empty if that is over the limit."""
        return without_colour(io.StringIO("".join(self._kept), newline=None).read())


@contextmanager
def _decompressing() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The decompressors' errors share no other base.
        if isinstance(error, OSError) and error.errno:
            raise
        raise InputError(
            f"cannot decompress it: {str(error)[:200] or 'it ends early'}",
            "Copy it again, or unpack it and import what can be recovered.",
        ) from error


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"cannot read {name}: {error.strerror}",
            "Name a file that you may read, or - for stdin.",
        ) from error
    except InputError as error:
        raise InputError(f"{name}: {error.cause}", error.hint) from error


def read_each(path: Path, read: Callable[[Input], _T]) -> list[_T]:
    """What `read` makes of `path`, where `-` is stdin, or of each file in it if it is a zip."""
    with _naming(name_of(path)):
        if path == STDIN:
            return _read_file(name_of(path), sys.stdin.buffer, read)
        # Without its name, a file's compression is told from the content alone.
        with path.open("rb") as named, open(named.fileno(), "rb", closefd=False) as file:
            return _read_file(path.name, file, read)


def _read_file(name: str, file: IO[bytes], read: Callable[[Input], _T]) -> list[_T]:
    if file.seekable():
        start = file.tell()
        if zipfile.is_zipfile(file):
            return list(_read_members(file, read))
        file.seek(start)
    return [read(Input(name, file, os.fstat(file.fileno()).st_size))]


def _read_members(file: IO[bytes], read: Callable[[Input], _T]) -> Iterator[_T]:
    with _decompressing():
        archive = zipfile.ZipFile(file)
    members = [member for member in archive.infolist() if not member.filename.endswith("/")]
    if len(members) > MAX_MEMBERS:
        raise InputError(
            f"over {MAX_MEMBERS} files, the limit for a zip", "Unpack it, and name the files."
        )
    for member in members:
        with _naming(ascii(member.filename[:200])):
            with _decompressing():
                stream = archive.open(member)
            with stream:
                yield read(Input(member.filename, stream, member.file_size))
