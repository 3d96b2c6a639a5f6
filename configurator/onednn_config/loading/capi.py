"""oneDNN's C API through ctypes. Use it in a child process only: a library may crash."""

import ctypes
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from onednn_config.loading.headers import Headers

ADDRESS_PREFIX = "address_of_"
"""A static library's functions may be hidden. Its wrapper exports pointers with this prefix."""


class RefusedError(Exception):
    """A call returned a status other than success."""

    def __init__(self, function: str, status: str) -> None:
        super().__init__(f"dnnl_{function} gave {status}")
        self.status = status


class AbsentError(Exception):
    """The headers or the library lack a function or a constant."""


def dims_array(values: Sequence[int]) -> ctypes.Array[ctypes.c_int64]:
    """A dnnl_dims_t."""
    return (ctypes.c_int64 * 12)(*values)


class Version(ctypes.Structure):
    _fields_ = (
        ("numbers", ctypes.c_int * 3),
        ("hash", ctypes.c_char_p),
        ("cpu_runtime", ctypes.c_uint),
        ("gpu_runtime", ctypes.c_uint),
    )


class Api:
    """One loaded library. Functions and constants are named without their dnnl_ prefix."""

    def __init__(self, library: Path, include: Path) -> None:
        self.include = include
        self.headers = Headers(include)
        self._library = ctypes.CDLL(str(library))
        self._functions: dict[str, Callable[..., Any]] = {}

    def address(self, symbol: str) -> int | None:
        """Where an exported function is, or None."""
        if hasattr(self._library, ADDRESS_PREFIX + symbol):
            return ctypes.c_void_p.in_dll(self._library, ADDRESS_PREFIX + symbol).value
        return ctypes.cast(getattr(self._library, symbol, None) or 0, ctypes.c_void_p).value

    def constant(self, name: str) -> int:
        """An enumerator such as 'f32', or a macro such as 'ARG_SRC'."""
        for prefix in ("dnnl_", "DNNL_"):
            if prefix + name in self.headers.constants:
                return self.headers.constants[prefix + name]
        raise AbsentError(f"this release has no dnnl_{name}")

    def argument(self, name: str) -> int:
        """The number of a tensor, as 'src', 'multiple_src:2' or 'post_op:0|src_1'."""
        number = 0
        for part in name.split("|"):
            word, _, index = part.partition(":")
            if word == "post_op":
                number |= self.constant("ARG_ATTR_MULTIPLE_POST_OP_BASE") * (int(index) + 1)
            else:
                number |= self.constant(f"ARG_{word.upper()}") + int(index or 0)
        return number

    def parameters(self, function: str) -> dict[str, str]:
        if f"dnnl_{function}" not in self.headers.functions:
            raise AbsentError(f"the headers do not declare dnnl_{function}")
        return self.headers.functions[f"dnnl_{function}"].parameters

    def function(self, name: str) -> Callable[..., Any]:
        if name not in self._functions:
            # 64-bit Linux passes integers of every width as it passes pointers.
            kinds = [
                ctypes.c_float if kind == "float" else ctypes.c_void_p
                for kind in self.parameters(name).values()
            ]
            returns = self.headers.functions[f"dnnl_{name}"].returns
            wide = returns == "size_t" or returns.endswith("*") or returns.startswith("const_")
            address = self.address(f"dnnl_{name}")
            if not address:
                raise AbsentError(f"the library does not export dnnl_{name}")
            signature = ctypes.CFUNCTYPE(ctypes.c_size_t if wide else ctypes.c_int, *kinds)
            self._functions[name] = signature(address)
        return self._functions[name]

    def value(self, function: str, *arguments: object) -> int:
        """Call a function. A str argument stands for the constant of that name."""
        given = (self.constant(item) if isinstance(item, str) else item for item in arguments)
        return int(self.function(function)(*given))

    def version(self) -> Version:
        return Version.from_address(self.value("version"))

    def text(self, function: str, *arguments: object) -> str:
        return ctypes.string_at(self.value(function, *arguments)).decode()

    def call(self, function: str, *arguments: object) -> None:
        """Call a function that returns a status, which must be success."""
        if status := self.value(function, *arguments):
            raise RefusedError(function, self.text("status2str", status))

    def new(self, function: str, *arguments: object) -> int:
        """Call a function whose first parameter receives a handle."""
        handle = ctypes.c_void_p()
        self.call(function, ctypes.byref(handle), *arguments)
        return handle.value or 0

    def get(self, function: str, *arguments: object) -> int:
        """Call a function whose last parameter receives a pointer or a number that is not < 0."""
        result = ctypes.c_uint64()
        self.call(function, *arguments, ctypes.byref(result))
        return result.value
