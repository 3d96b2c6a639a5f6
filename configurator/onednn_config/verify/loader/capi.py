"""oneDNN's C API. Use it in a child process only: a library may crash."""

import ctypes
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from onednn_config.verify.loader import cpu_traps
from onednn_config.verify.loader.headers import Headers
from onednn_config.verify.loader.local import Local
from onednn_config.verify.loader.remote import Remote

ADDRESS_PREFIX = "address_of_"
"""A static library's functions may be hidden. Its wrapper exports pointers with this prefix."""


class RefusedError(Exception):
    """A call returned a status other than success."""

    def __init__(self, function: str, status: str) -> None:
        super().__init__(f"dnnl_{function} gave {status}")
        self.function, self.status = function, status


class AbsentError(Exception):
    """The headers or the library lack a function or a constant."""


def dims_array(values: Sequence[int]) -> ctypes.Array[ctypes.c_int64]:
    """A dnnl_dims_t."""
    return (ctypes.c_int64 * 12)(*values)


class Version(ctypes.Structure):
    _fields_ = (
        ("numbers", ctypes.c_int * 3),
        ("hash", ctypes.c_void_p),
        ("cpu_runtime", ctypes.c_uint),
        ("gpu_runtime", ctypes.c_uint),
    )


@cache
def _load(library: str, bridge: tuple[str, ...]) -> Local | Remote:
    return Remote(library, bridge) if bridge else Local(library)


def load(job: Mapping[str, Any]) -> Local | Remote:
    """A job's `library`, through its `bridge` if it is for another machine."""
    if "cpuid" in job:
        cpu_traps.install(job["cpuid"])
    if "openmp" in job and "bridge" not in job:
        # Load the OpenMP runtime by its path. Putting the runtime's folder on the search path
        # could bring in another Python's libraries. A runtime from a newer system, such as a
        # container's root, may not load here. oneDNN then gets this machine's runtime of the same
        # name, or fails to load with an error that names the runtime.
        with suppress(OSError):
            _load(job["openmp"], ())
    return _load(job["library"], tuple(job.get("bridge", ())))


class Api:
    """One loaded library. Functions and constants are named without their dnnl_ prefix."""

    def __init__(self, library: Path, include: Path, bridge: Sequence[str] = ()) -> None:
        self.include = include
        self.headers = Headers(include)
        self.loaded = _load(str(library), tuple(bridge))
        self._functions: dict[str, Callable[..., int]] = {}

    @classmethod
    def of(cls, job: Mapping[str, Any]) -> "Api":
        return cls(Path(job["library"]), Path(job["include"]), job.get("bridge", ()))

    def address(self, symbol: str) -> int | None:
        """Where an exported function is, or None."""
        if pointer := self.loaded.find(ADDRESS_PREFIX + symbol):
            return int.from_bytes(self.loaded.read(pointer, 8), "little") or None
        return self.loaded.find(symbol)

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

    def function(self, name: str) -> Callable[..., int]:
        if name not in self._functions:
            floats = [kind == "float" for kind in self.parameters(name).values()]
            if not (address := self.address(f"dnnl_{name}")):
                raise AbsentError(f"the library does not export dnnl_{name}")
            self._functions[name] = self.loaded.function(address, floats)
        return self._functions[name]

    def value(self, function: str, *arguments: object) -> int:
        """Call a function. A str argument stands for the constant of that name."""
        given = (self.constant(item) if isinstance(item, str) else item for item in arguments)
        result = self.function(function)(*given)
        returns = self.headers.functions[f"dnnl_{function}"].returns
        is_wide = returns == "size_t" or returns.endswith("*") or returns.startswith("const_")
        return result if is_wide else ctypes.c_int(result).value

    def version(self) -> Version:
        return Version.from_buffer_copy(
            self.loaded.read(self.value("version"), ctypes.sizeof(Version))
        )

    def text(self, function: str, *arguments: object) -> str:
        return self.loaded.text(self.value(function, *arguments))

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
