"""Engines, memory and primitives over the C API, for verification and replay alike."""

import ctypes
import math
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from onednn_config.verify.loader.capi import Api, dims_array
from onednn_config.verify.loader.serial_pool import serial_pool

_TENSOR_OF = {
    "src0": "src",
    "src1": "src_1",
    "src2": "src_2",
    "data": "src",
    "stat": "mean",
    "attention": "augru_attention",
    "diff_attention": "diff_augru_attention",
}
"""Tensors are named after their DNNL_ARG_ macro. These parameters are named otherwise."""
_GUARD = b"\xa5" * 1024
"""On each side of a tensor on the CPU. It is no NaN, since arithmetic would leave that as it is."""


@dataclass(frozen=True)
class Layout:
    """Where the elements of a blocked tensor lie."""

    strides: tuple[int, ...]
    blocks: tuple[tuple[int, int], ...]
    """The (axis, size) of each inner block, outermost first."""

    def offsets(self, axis: int, size: int) -> list[int]:
        """What each index along one axis adds to an element's offset."""
        rests, offsets, step = list(range(size)), [0] * size, 1
        for blocked, block in reversed(self.blocks):
            if blocked == axis:
                offsets = [
                    at + rest % block * step for at, rest in zip(offsets, rests, strict=True)
                ]
                rests = [rest // block for rest in rests]
            step *= block
        return [at + rest * self.strides[axis] for at, rest in zip(offsets, rests, strict=True)]


@dataclass(frozen=True)
class Descriptor:
    """A memory descriptor."""

    api: Api
    handle: int

    def _number(self, what: str) -> int:
        return self.api.get("memory_desc_query", self.handle, f"query_{what}")

    def _numbers(self, what: str, count: int) -> tuple[int, ...]:
        return struct.unpack(f"{count}q", self.api.loaded.read(self._number(what), 8 * count))

    @cached_property
    def dims(self) -> tuple[int, ...]:
        return self._numbers("dims", self._number("ndims_s32"))

    @property
    def padded_dims(self) -> tuple[int, ...]:
        return self._numbers("padded_dims", len(self.dims))

    @property
    def dtype(self) -> str:
        return self.api.text("dt2str", self._number("data_type"))

    @property
    def size(self) -> int:
        return self.api.value("memory_desc_get_size", self.handle)

    def equals(self, other: "Descriptor") -> bool:
        return bool(self.api.value("memory_desc_equal", self.handle, other.handle))

    @cached_property
    def layout(self) -> Layout | None:
        """None if only the library knows it."""
        if self._number("format_kind") != self.api.constant("blocked"):
            return None
        count = self._number("inner_nblks_s32")
        axes, sizes = self._numbers("inner_idxs", count), self._numbers("inner_blks", count)
        return Layout(
            self._numbers("strides", len(self.dims)), tuple(zip(axes, sizes, strict=True))
        )


@dataclass(frozen=True)
class Memory:
    descriptor: Descriptor
    handle: int
    guards: tuple[tuple[str, int], ...] = ()
    """For each side that has guard bytes, its name and their address."""

    def overrun_side(self) -> str:
        """The side whose guard bytes were written to, or ''."""
        read = self.descriptor.api.loaded.read
        return next((side for side, at in self.guards if read(at, len(_GUARD)) != _GUARD), "")

    @contextmanager
    def mapped(self) -> Iterator[memoryview]:
        """Its bytes, on any engine."""
        api = self.descriptor.api
        address = api.get("memory_map_data", self.handle)
        try:
            with api.loaded.editing(address, self.descriptor.size) as view:
                yield view
        finally:
            api.call("memory_unmap_data", self.handle, address)


class Engine(ExitStack):
    """The first engine of a kind. Leaving it destroys all that was made through it."""

    def __init__(self, api: Api, kind: str) -> None:
        super().__init__()
        self.api = api
        self.kind = kind
        self.handle = self.own("engine", api.new("engine_create", kind, 0))

    def own(self, kind: str, handle: int) -> int:
        self.callback(self.api.value, f"{kind}_destroy", handle)
        return handle

    @cached_property
    def stream(self) -> int:
        api, pooled = self.api, "threadpool_interop_stream_create"
        if self.kind == "cpu" and api.address(f"dnnl_{pooled}"):
            return self.own("stream", api.new(pooled, self.handle, serial_pool(api)))
        return self.own("stream", api.new("stream_create", self.handle, "stream_in_order"))

    def descriptor(self, function: str, *arguments: object) -> Descriptor:
        handle = self.api.new(f"memory_desc_{function}", *arguments)
        return Descriptor(self.api, self.own("memory_desc", handle))

    def tagged(self, dims: Sequence[int], dtype: str, tag: str) -> Descriptor:
        return self.descriptor("create_with_tag", len(dims), dims_array(dims), dtype, tag)

    def strided(self, dims: Sequence[int], dtype: str, strides: Sequence[int] = ()) -> Descriptor:
        """Row-major unless `strides` are given."""
        strides = strides or [math.prod(dims[axis + 1 :]) for axis in range(len(dims))]
        return self.descriptor(
            "create_with_strides", len(dims), dims_array(dims), dtype, dims_array(strides)
        )

    def memory(self, descriptor: Descriptor) -> Memory:
        """New memory, filled with zeros. On the CPU it lies between guard bytes."""
        if self.kind != "cpu" or not (size := descriptor.size):
            return self._allocated(descriptor, bytes(descriptor.size))
        content = _GUARD + bytes(size) + _GUARD
        around = self._allocated(self.strided([len(content)], "u8"), content)
        start = self.api.get("memory_get_data_handle", around.handle) + len(_GUARD)
        guards = ("before", start - len(_GUARD)), ("after", start + size)
        return Memory(descriptor, self._memory_at(descriptor, start), guards)

    def _memory_at(self, descriptor: Descriptor, address: int) -> int:
        handle = self.api.new("memory_create", descriptor.handle, self.handle, address)
        return self.own("memory", handle)

    def _allocated(self, descriptor: Descriptor, content: bytes) -> Memory:
        allocate = -1  # DNNL_MEMORY_ALLOCATE
        memory = Memory(descriptor, self._memory_at(descriptor, allocate))
        if content:
            with memory.mapped() as view:
                view[:] = content
        return memory


class _Argument(ctypes.Structure):
    _fields_ = (("arg", ctypes.c_int), ("memory", ctypes.c_void_p))


class Primitive:
    """A primitive descriptor, from dnnl_<function>_primitive_desc_create<suffix>.

    `values` are its arguments by parameter name, and `tensors` its memory descriptors by tensor
    name. What neither gives is zero or null.
    """

    def __init__(
        self,
        engine: Engine,
        function: str,
        tensors: Mapping[str, Descriptor],
        values: Mapping[str, Any],
        suffix: str = "",
    ) -> None:
        self.engine = engine
        self.api = engine.api
        create = f"{function}_primitive_desc_create{suffix}"
        listed = [item.handle for name, item in tensors.items() if name.startswith("multiple_src")]
        given = {"src_descs": (ctypes.c_void_p * len(listed))(*listed), "n": len(listed), **values}
        arguments: list[object] = []
        for name, kind in list(self.api.parameters(create).items())[1:]:
            tensor = name.removesuffix("_desc")
            tensor = _TENSOR_OF.get(tensor, tensor)
            value = given.get(name, 0)
            if kind == "dnnl_engine_t":
                value = engine.handle
            elif name.endswith("_desc") and tensor in tensors:
                value = tensors[tensor].handle
            elif isinstance(value, list | tuple):
                floats = kind.startswith("float")
                value = (ctypes.c_float * len(value))(*value) if floats else dims_array(value)
            arguments.append(value)
        self.handle = engine.own("primitive_desc", self.api.new(create, *arguments))

    @property
    def implementation(self) -> str:
        name = self.api.get("primitive_desc_query", self.handle, "query_impl_info_str", 0)
        return self.api.loaded.text(name)

    def descriptor(self, name: str) -> Descriptor | None:
        """The layout that the implementation chose for a tensor, or None if it takes none."""
        query = ("query_exec_arg_md", self.api.argument(name))
        found = Descriptor(self.api, self.api.value("primitive_desc_query_md", self.handle, *query))
        return found if found.handle and found.dims else None

    def create(self) -> int:
        """Make the primitive, which is when its kernels are generated."""
        return self.engine.own("primitive", self.api.new("primitive_create", self.handle))

    def bind(self, memories: Mapping[str, Memory]) -> Callable[[], None]:
        """Make the primitive. The result runs it on `memories` and waits."""
        primitive, stream = self.create(), self.engine.stream
        arguments = (_Argument * len(memories))(
            *(
                _Argument(self.api.argument(name), memory.handle)
                for name, memory in memories.items()
            )
        )

        def run() -> None:
            self.api.call("primitive_execute", primitive, stream, len(arguments), arguments)
            self.api.call("stream_wait", stream)

        return run
