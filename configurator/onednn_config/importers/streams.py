"""Read a file or stdin once, gzipped or not, in bounded memory."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import cast

from onednn_config.errors import InputError

STDIN = Path("-")
CHUNK_BYTES = 1 << 18
MAX_TEXT_BYTES = 4_000_000
"""The most that is kept for formats read whole. A large project's CMakeCache.txt is 0.5 MB."""


def name_of(path: Path) -> str:
    return "stdin" if path == STDIN else str(path)


class Input:
    """One input. It may be a pipe, so `chunks` gives its bytes only once."""

    def __init__(self, name: str, stream: io.BufferedIOBase) -> None:
        self.name = name
        self.cut_short = False
        self.size = 0
        self._stream = stream
        self._kept: list[bytes] = []
        self.head = self._read()

    def _read(self) -> bytes:
        try:
            chunk = self._stream.read1(CHUNK_BYTES)
        except EOFError:
            self.cut_short = True  # The program was stopped while it wrote through gzip.
            return b""
        self.size += len(chunk)
        if self.size <= MAX_TEXT_BYTES:
            self._kept.append(chunk)
        return chunk

    def chunks(self) -> Iterator[bytes]:
        yield self.head
        yield from iter(self._read, b"")

    def text(self) -> str:
        """All that `chunks` gave, with plain newlines; empty if that is over the limit."""
        data = io.BytesIO(b"".join(self._kept) if self.size <= MAX_TEXT_BYTES else b"")
        return io.TextIOWrapper(data, encoding="utf-8-sig", errors="replace").read()


@contextmanager
def opened(path: Path) -> Iterator[Input]:
    """Open `path`, where `-` is stdin. Errors raised while it is open get its name."""
    name = name_of(path)
    try:
        with ExitStack() as stack:
            if path == STDIN:
                file = cast(io.BufferedReader, sys.stdin.buffer)
            else:
                file = stack.enter_context(path.open("rb"))
            if file.peek(2).startswith(b"\x1f\x8b"):
                source = Input(name, stack.enter_context(gzip.GzipFile(fileobj=file)))
            else:
                source = Input(name, file)
            if source.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                raise InputError(
                    "the text is UTF-16", "Save it as UTF-8, or use `iconv -f UTF-16 -t UTF-8`."
                )
            yield source
    except (gzip.BadGzipFile, zlib.error) as error:
        raise InputError(
            f"{name}: damaged gzip data: {error}",
            "Copy it again, or pipe what `zcat` recovers into `-`.",
        ) from error
    except OSError as error:
        raise InputError(
            f"cannot read {name}: {error.strerror}",
            "Name a file that you may read, or - for stdin.",
        ) from error
    except InputError as error:
        raise InputError(f"{name}: {error.cause}", error.hint) from error
