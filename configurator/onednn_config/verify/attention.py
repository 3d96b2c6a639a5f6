"""Masked, scaled attention through the Graph API."""

import ctypes
import math
from collections.abc import Iterable, Mapping

import numpy as np

from onednn_config.verify.loader import gpus
from onednn_config.verify.loader.capi import Api, dims_array
from onednn_config.verify.loader.child import FAILED, Outcome
from onednn_config.verify.loader.primitives import Engine
from onednn_config.verify.promise import OK, TOLERANCE, judged
from onednn_config.verify.trials import references
from onednn_config.verify.trials.trial import disagreement

_OPERATIONS = (
    ("matmul", ("query", "key"), "scores"),
    ("divide", ("scores", "scale"), "scaled"),
    ("add", ("scaled", "mask"), "masked"),
    ("softmax", ("masked",), "shares"),
    ("matmul", ("shares", "value"), "result"),
)
_INPUTS = ("query", "key", "scale", "mask", "value")
_Opaque = ctypes.c_int64 * 64
"""More room than a dnnl_graph_logical_tensor_t takes. The library fills it in."""


class _NotFusedError(Exception):
    pass


def _shapes(batch: int, heads: int, length: int, width: int) -> dict[str, tuple[int, ...]]:
    return {
        **dict.fromkeys(("query", "key", "value", "result"), (batch, heads, length, width)),
        **dict.fromkeys(("scores", "scaled", "masked", "shares"), (batch, heads, length, length)),
        "scale": (1,),
        "mask": (batch, 1, length, length),
    }


def _pointers(addresses: Iterable[int]) -> tuple[int, ctypes.Array[ctypes.c_void_p]]:
    listed = list(addresses)
    return len(listed), (ctypes.c_void_p * len(listed))(*listed)


def _logical_tensors(
    api: Api, shapes: Mapping[str, tuple[int, ...]], dtype: str
) -> dict[str, ctypes.Array[ctypes.c_int64]]:
    tensors = {name: _Opaque() for name in shapes}
    for number, (name, dims) in enumerate(shapes.items()):
        api.call(
            "graph_logical_tensor_init_with_dims",
            *(tensors[name], number, dtype, len(dims), dims_array(dims)),
            *("graph_layout_type_strided", "graph_tensor_property_variable"),
        )
    return tensors


def _compile(engine: Engine, tensors: Mapping[str, ctypes.Array[ctypes.c_int64]]) -> int:
    api = engine.api
    graph = engine.own("graph_graph", api.new("graph_graph_create", engine.kind))
    for number, (kind, inputs, output) in enumerate(_OPERATIONS):
        made = api.new("graph_op_create", number, f"graph_op_{kind}", output.encode())
        operation = engine.own("graph_op", made)
        for name in inputs:
            api.call("graph_op_add_input", operation, tensors[name])
        api.call("graph_op_add_output", operation, tensors[output])
        if output == "scores":
            api.call("graph_op_set_attr_bool", operation, "graph_op_attr_transpose_b", b"\1", 1)
        if kind == "softmax":
            api.call("graph_op_set_attr_s64", operation, "graph_op_attr_axis", dims_array([3]), 0)
        api.call("graph_add_op", graph, operation)
    api.call("graph_graph_finalize", graph)
    api.call("graph_graph_filter", graph, "graph_partition_policy_fusion")
    if (count := api.get("graph_graph_get_partition_num", graph)) != 1:
        raise _NotFusedError(f"the graph fell into {count} partitions, not one")
    partition = engine.own("graph_partition", api.get("graph_graph_get_partitions", graph, 1))
    if not api.get("graph_partition_is_supported", partition):
        raise _NotFusedError("the partition is unsupported")
    compiled = api.new("graph_compiled_partition_create", partition)
    api.call(
        "graph_partition_compile",
        *(partition, engine.own("graph_compiled_partition", compiled)),
        *_pointers(api.loaded.keep(tensors[name]) for name in _INPUTS),
        *_pointers([api.loaded.keep(tensors["result"])]),
        engine.handle,
    )
    return compiled


def compile_on_gpu(api: Api) -> Outcome:
    """In half precision and at a real head size, which the fused kernel needs."""
    tensors = _logical_tensors(api, _shapes(1, 2, 128, 64), "f16")
    with Engine(api, "gpu") as engine, gpus.kernels_made(api) as kernels:
        try:
            _compile(engine, tensors)
        except _NotFusedError as error:
            return FAILED, str(error), ""
    # A partition does not say what runs it.
    fused = [name for name, _ in kernels if "sdpa" in name]
    return OK, "one partition, compiled", fused[0] if fused else "separate primitives"


def compute_on_cpu(api: Api) -> Outcome:
    # The fast kernel wants more than two heads for each thread, and verification has two threads.
    shapes = _shapes(2, 3, 4, 8)
    random = np.random.default_rng(0)
    buffers = {name: random.uniform(-1, 1, shapes[name]).astype(np.float32) for name in _INPUTS}
    buffers["scale"][:] = math.sqrt(8)
    wanted = references.attention({name: each.astype(float) for name, each in buffers.items()})
    buffers["result"] = np.zeros(shapes["result"], np.float32)
    tensors = _logical_tensors(api, shapes, "f32")
    with Engine(api, "cpu") as engine:
        try:
            compiled = _compile(engine, tensors)
        except _NotFusedError as error:
            return FAILED, str(error), ""
        places = {name: api.loaded.keep(np.ctypeslib.as_ctypes(buffers[name])) for name in buffers}
        made = (
            api.new("graph_tensor_create", tensors[name], engine.handle, place)
            for name, place in places.items()
        )
        *inputs, result = (engine.own("graph_tensor", handle) for handle in made)
        arguments = (*_pointers(inputs), *_pointers([result]))
        api.call("graph_compiled_partition_execute", compiled, engine.stream, *arguments)
        api.call("stream_wait", engine.stream)
    computed = api.loaded.read(places["result"], buffers["result"].nbytes)
    numbers = np.frombuffer(computed, np.float32).reshape(shapes["result"])
    status, detail, _ = judged(disagreement(numbers, wanted, "f32", TOLERANCE))
    return status, f"one partition, {detail}", ""
