"""A library of another system or architecture, loaded by bridge.c under an emulator."""

import ctypes
import os
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from onednn_config.util import process

_FIND, _WRITE, _READ, _CALL = range(4)
_MOST_ARGUMENTS = 32
_SECONDS_TO_END = 10


class Remote:
    """As `Local`. A ctypes argument is copied over for the call, and back after it."""

    def __init__(self, library: Path | str, bridge: Sequence[str]) -> None:
        self._running = ExitStack()
        variables = {"ONEDNN_CONFIG_LIBRARY": str(library)}
        self._bridge = self._running.enter_context(process.piped(bridge, variables, both=True))
        if not (greeting := self._bridge.stdout.readline()):
            self._end_likewise()
        if problem := greeting.decode(errors="replace").strip():
            raise OSError(problem)
        self._malloc, self._free, self._strlen = (
            self.function(self.find(f" {name}") or 0, [False])
            for name in ("malloc", "free", "strlen")
        )

    def _end_likewise(self) -> NoReturn:
        """So that the parent reports the crash as it would a native one."""
        code = process.wait(self._bridge, _SECONDS_TO_END)
        if code < 0:
            os.kill(os.getpid(), -code)
        os._exit(code or 1)

    def _ask(self, what: int, address: int, number: int, data: bytes, answer: int = 8) -> bytes:
        try:
            self._bridge.stdin.write(struct.pack("<3Q", what, address, number) + data)
            self._bridge.stdin.flush()
        except BrokenPipeError:
            self._end_likewise()
        if len(said := self._bridge.stdout.read(answer)) < answer:
            self._end_likewise()
        return bytes(said)

    def _call(self, address: int, floats: Sequence[bool], *arguments: Any) -> int:
        words = []
        with ExitStack() as lent:
            for is_float, argument in zip(floats, arguments, strict=True):
                if is_float:
                    words.append(struct.pack("<f4x", argument))
                    continue
                is_number = argument is None or isinstance(argument, int)
                word = (argument or 0) if is_number else lent.enter_context(self._lent(argument))
                words.append(struct.pack("<Q", word % 2**64))
            data = b"".join(words).ljust(8 * _MOST_ARGUMENTS, b"\0")
            mask = sum(is_float << place for place, is_float in enumerate(floats))
            return int.from_bytes(self._ask(_CALL, address, mask, data), "little")

    @contextmanager
    def _lent(self, argument: Any) -> Iterator[int]:
        data = getattr(argument, "_obj", argument)  # What byref() was given.
        data = ctypes.create_string_buffer(data) if isinstance(data, bytes) else data
        yield (address := self.keep(data))
        ctypes.memmove(ctypes.byref(data), self.read(address, size := ctypes.sizeof(data)), size)
        self._free(address)

    def find(self, symbol: str) -> int | None:
        name = symbol.encode()
        return int.from_bytes(self._ask(_FIND, 0, len(name), name), "little") or None

    def function(self, address: int, floats: Sequence[bool]) -> Callable[..., int]:
        return partial(self._call, address, floats)

    def returning(self, value: int | None) -> int:
        return self.find({0: " zero", 1: " one", None: " abort"}[value]) or 0

    def keep(self, data: Any) -> int:
        content = bytes(data)
        address = self._malloc(len(content) or 1)
        self._ask(_WRITE, address, len(content), content, 0)
        return address

    def read(self, address: int, size: int) -> bytes:
        return self._ask(_READ, address, size, b"", size)

    def text(self, address: int) -> str:
        return self.read(address, self._strlen(address)).decode()

    @contextmanager
    def editing(self, address: int, size: int) -> Iterator[memoryview]:
        data = bytearray(before := self.read(address, size))
        yield memoryview(data)
        if data != before:
            self._ask(_WRITE, address, size, bytes(data), 0)
