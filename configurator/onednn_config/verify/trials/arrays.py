"""Move numbers between numpy and a library's memory, without relying on its reorders."""

import ctypes
import importlib
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onednn_config.verify.loader.primitives import Descriptor, Engine, Memory, Primitive
from onednn_config.verify.trials.notation import UnreadableError

Array = NDArray[Any]

_IN_NUMPY: dict[str, Any] = {
    "f64": np.float64,
    "f32": np.float32,
    "f16": np.float16,
    "s64": np.int64,
    "s32": np.int32,
    "s8": np.int8,
    "u8": np.uint8,
}
_IN_ML_DTYPES = {
    "bf16": "bfloat16",
    "f8_e5m2": "float8_e5m2",
    "f8_e4m3": "float8_e4m3fn",
    "f4_e2m1": "float4_e2m1fn",
    "e8m0": "float8_e8m0fnu",
    "s4": "int4",
    "u4": "uint4",
}
BF16_PRECISION = 2.0**-7
_NIBBLES = ("s4", "u4", "f4_e2m1")


def _module_of(dtype: str) -> Any:
    """ml_dtypes takes longer to import than most child processes take for all their work."""
    return np if dtype in _IN_NUMPY else importlib.import_module("ml_dtypes")


def numpy_type(dtype: str) -> Any:
    if dtype in _IN_ML_DTYPES:
        return getattr(_module_of(dtype), _IN_ML_DTYPES[dtype])
    if dtype not in _IN_NUMPY:
        raise UnreadableError(f"the data type {dtype[:20]} is not supported")
    return _IN_NUMPY[dtype]


def is_integer(dtype: str) -> bool:
    return dtype[0] in "su"


def _facts(dtype: str) -> Any:
    module = _module_of(dtype)
    return (module.iinfo if is_integer(dtype) else module.finfo)(numpy_type(dtype))


def limits(dtype: str) -> tuple[float, float]:
    return float(_facts(dtype).min), float(_facts(dtype).max)


def precision(dtype: str) -> float:
    """The relative step between neighbouring values; none for integers."""
    return 0.0 if is_integer(dtype) else float(_facts(dtype).eps)


def rounded(values: Array, dtype: str) -> Array:
    """The nearest values that the type holds, as float64."""
    return np.clip(values, *limits(dtype)).astype(numpy_type(dtype)).astype(np.float64)


def _offsets(descriptor: Descriptor) -> Array:
    layout = descriptor.layout
    if layout is None:
        raise UnreadableError("the library chose an opaque layout for a result")
    axes = (layout.offsets(axis, size) for axis, size in enumerate(descriptor.dims))
    offsets: Array = sum(np.ix_(*axes), np.zeros((), np.int64))
    return offsets


def _elements(data: memoryview, dtype: str) -> Array:
    if dtype not in _NIBBLES:
        return np.frombuffer(data, numpy_type(dtype))
    packed = np.frombuffer(data, np.uint8)
    return np.frombuffer(np.stack([packed & 15, packed >> 4], axis=1).data, numpy_type(dtype))


def read(memory: Memory) -> Array:
    with memory.mapped() as data:
        elements = _elements(data, memory.descriptor.dtype)
        return np.asarray(elements[_offsets(memory.descriptor)], np.float64)


def write(memory: Memory, values: Array) -> None:
    dtype = memory.descriptor.dtype
    with memory.mapped() as data:
        elements, offsets = _elements(data, dtype), _offsets(memory.descriptor)
        elements[offsets] = values.reshape(offsets.shape).astype(numpy_type(dtype))
        if dtype in _NIBBLES:
            nibbles = elements.view(np.uint8) & 15
            data[:] = (nibbles[0::2] | nibbles[1::2] << 4).tobytes()


def host_scalar(engine: Engine, descriptor: Descriptor, value: Array) -> Memory:
    data = ctypes.create_string_buffer(value.astype(numpy_type(descriptor.dtype)).tobytes())
    handle = engine.api.new("memory_create_host_scalar", descriptor.handle, data)
    return Memory(descriptor, engine.own("memory", handle))


def write_weights(engine: Engine, memory: Memory, values: Array) -> None:
    """Only the library's own reorder can fill an opaque layout, or the sums after int8 weights."""
    target = memory.descriptor
    if target.layout and not (target.dtype == "s8" and target.size > math.prod(target.padded_dims)):
        write(memory, values)
        return
    plain = engine.memory(engine.strided(target.dims, target.dtype))
    write(plain, values)
    reorder = Primitive(engine, "reorder", {"src": plain.descriptor, "dst": target}, {})
    reorder.bind({"src": plain, "dst": memory})()
