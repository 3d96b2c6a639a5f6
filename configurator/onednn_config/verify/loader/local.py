"""A library in this process, through ctypes."""

import ctypes
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_Method = ctypes.CFUNCTYPE(ctypes.c_uint64)
_CONSTANTS = {0: _Method(lambda: 0), 1: _Method(lambda: 1), None: _Method(os.abort)}


class Local:
    """The few things that are done with a library's code and memory. `Remote` has the same."""

    def __init__(self, library: Path | str) -> None:
        # With 0, Windows searches PATH for the DLLs that it needs, as it does for a program.
        self._library = ctypes.CDLL(str(library), winmode=0)
        self._kept: list[object] = []

    def find(self, symbol: str) -> int | None:
        return ctypes.cast(getattr(self._library, symbol, None) or 0, ctypes.c_void_p).value

    def function(self, address: int, floats: Sequence[bool]) -> Callable[..., int]:
        """`floats` says which parameters are floats. The result is a whole register."""
        # 64-bit systems pass integers of every width as they pass pointers.
        kinds = [ctypes.c_float if is_float else ctypes.c_void_p for is_float in floats]
        return ctypes.CFUNCTYPE(ctypes.c_uint64, *kinds)(address)

    def returning(self, value: int | None) -> int:
        """The address of a function that returns 0 or 1, or for None aborts."""
        return ctypes.cast(_CONSTANTS[value], ctypes.c_void_p).value or 0

    def keep(self, data: Any) -> int:
        """An address at which the library finds a ctypes object from now on."""
        self._kept.append(data)
        return ctypes.addressof(data)

    def read(self, address: int, size: int) -> bytes:
        return ctypes.string_at(address, size)

    def text(self, address: int) -> str:
        return ctypes.string_at(address).decode()

    @contextmanager
    def editing(self, address: int, size: int) -> Iterator[memoryview]:
        yield memoryview((ctypes.c_char * size).from_address(address)).cast("B")
