"""Run small models of every operator on ONNX Runtime's oneDNN provider.

    ONEDNN_VERBOSE=2 python3 onnx_operator_models.py FOLDER

Each model that loads leaves NAME.onnx and its output, NAME.log, in FOLDER. The standard operators'
models are the onnx package's own test cases. Those of ONNX Runtime's operators are made here.
"""

import ctypes
import importlib
import os
import sys
from pathlib import Path

import numpy
import onnx
from onnx import helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases

CHANCE = numpy.random.default_rng(0)


def floats(*shape):
    return CHANCE.uniform(0.5, 1, shape).astype("f")


def unsigned(*shape):
    return CHANCE.integers(1, 9, shape, "u1")


def signed(*shape):
    return CHANCE.integers(1, 9, shape, "i1")


def integers(*values):
    return numpy.array(values, "i4")


def node_model(operator, *inputs, domain="com.microsoft", outputs=1, **attributes):
    """A model of one node, and its inputs by name. None stands for an input that is left out."""
    names = ["" if each is None else f"in{index}" for index, each in enumerate(inputs)]
    given = {name: each for name, each in zip(names, inputs, strict=True) if name}
    results = [f"out{index}" for index in range(outputs)]
    graph = helper.make_graph(
        [helper.make_node(operator, names, results, domain=domain, **attributes)],
        operator,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in given.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in results],
    )
    versions = {"": 17} | ({domain: 1} if domain else {})
    imports = [helper.make_opsetid(*each) for each in versions.items()]
    return helper.make_model(graph, opset_imports=imports, ir_version=8), given


def own_models():
    """ONNX Runtime's operators, and uses of standard ones that the test cases lack."""
    rows, vector, square = floats(2, 4, 8), floats(8), floats(8, 8)
    image, kernel = floats(1, 8, 8, 8), floats(8, 8, 3, 3)
    scale, zero = numpy.array(0.5, "f"), numpy.array(1, "u1")
    quantized = unsigned(1, 8, 8, 8), scale, zero
    matrix = unsigned(8, 8), scale, zero
    for name in ("Gelu", "FastGelu", "QuickGelu"):
        yield node_model(name, rows)
    for name in ("BiasGelu", "FastGelu"):
        yield node_model(name, rows, vector)
    yield node_model("FusedConv", image, kernel, vector, activation="Relu")
    yield node_model("ConvTransposeWithDynamicPads", image, kernel, numpy.zeros(4, "i8"))
    yield node_model("FusedMatMul", rows, square)
    yield node_model("FusedMatMul", square, square, alpha=0.5, transA=1, transB=1)
    yield node_model("FusedGemm", square, square, vector, activation="Relu")
    yield node_model("MatMulNBits", floats(2, 16), unsigned(8, 1, 8), vector, K=16, N=8, bits=4,
                     block_size=16)  # fmt: skip
    yield node_model("MatMulIntegerToFloat", unsigned(8, 8), signed(8, 8), scale, scale)
    yield node_model("DynamicQuantizeMatMul", rows, signed(8, 8), scale)
    yield node_model("QGemm", *matrix, *matrix)
    yield node_model("DynamicQuantizeLSTM", rows, unsigned(1, 8, 8), unsigned(1, 2, 8),
                     *[None] * 5, *[floats(1), unsigned(1)] * 2, hidden_size=2)  # fmt: skip
    yield node_model("SimplifiedLayerNormalization", rows, vector, domain="")
    yield node_model("LayerNormalization", rows, vector, domain="")
    yield node_model("LayerNormalization", rows, vector, vector, domain="")
    for name in ("SkipLayerNormalization", "SkipSimplifiedLayerNormalization"):
        yield node_model(name, rows, rows, vector)
        yield node_model(name, rows, rows, vector, vector)
    yield node_model("SkipLayerNormalization", rows, rows, vector, vector, vector)
    yield node_model("EmbedLayerNormalization", integers([0, 1]), None, square, square, None,
                     vector, vector, outputs=2)  # fmt: skip
    yield node_model("QLinearSoftmax", *quantized, scale, zero, opset=13)
    for name in ("QLinearSigmoid", "QLinearLeakyRelu", "QLinearGlobalAveragePool"):
        yield node_model(name, *quantized, scale, zero)
    for name in ("QLinearAdd", "QLinearMul"):
        yield node_model(name, *quantized, *quantized, scale, zero)
    yield node_model("QLinearAveragePool", *quantized, scale, zero, kernel_shape=[2, 2])
    yield node_model("QLinearConcat", scale, zero, *quantized, *quantized, axis=1)
    yield node_model("NhwcMaxPool", quantized[0], kernel_shape=[2, 2])
    for domain in ("", "com.microsoft"):
        yield node_model("QuantizeLinear", image, scale, zero, domain=domain)
        yield node_model("DequantizeLinear", *quantized, domain=domain)
        yield node_model("DequantizeLinear", *quantized[:2], domain=domain)
    for name in ("ReorderInput", "ReorderOutput"):
        channels = {"channels": 16} if name == "ReorderOutput" else {}
        yield node_model(name, floats(1, 16, 4, 4), domain="com.microsoft.nchwc", **channels)
    yield node_model("Attention", rows, floats(8, 24), floats(24), num_heads=2)
    yield node_model("MultiHeadAttention", rows, rows, rows, num_heads=2)
    yield node_model("DecoderMaskedMultiHeadAttention", floats(2, 1, 8), *[floats(2, 2, 4, 4)] * 2,
                     num_heads=2)  # fmt: skip
    yield node_model("GroupQueryAttention", *[floats(1, 4, 16)] * 3, None, None, integers(3),
                     integers(4), num_heads=2, kv_num_heads=2, outputs=3)  # fmt: skip
    attention = unsigned(2, 4, 8), signed(8, 24), floats(24), scale, scale
    yield node_model("QAttention", *attention, num_heads=2)
    yield node_model("QAttention", *attention, numpy.ones((2, 4), "i4"), zero,
                     numpy.array(1, "i1"), num_heads=2)  # fmt: skip
    for exponent in (numpy.array(2, "f"), floats(1)):
        yield node_model("Pow", rows, exponent, domain="")
    for weights in (signed(8, 8), unsigned(8, 8)):
        yield node_model("MatMulInteger", unsigned(8, 8), weights, domain="")
    yield node_model("Conv", image, kernel, vector, domain="")
    yield node_model("Equal", rows, rows, domain="")
    # The provider has no reduction to run over an axis of one element, and does the rest apart.
    for kind in ("L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "SumSquare"):
        yield node_model(f"Reduce{kind}", floats(4, 1), domain="", axes=[1])
    for target in (onnx.TensorProto.INT8, onnx.TensorProto.UINT8, onnx.TensorProto.INT32):
        yield node_model("Cast", rows, domain="", to=target)


def standard_models():
    for case in collect_testcases(None):
        inputs = [
            numpy_helper.to_array(each) if isinstance(each, onnx.TensorProto) else each
            for each in case.data_sets[0][0]
        ]
        if all(isinstance(each, numpy.ndarray | numpy.generic) for each in inputs):
            names = [each.name for each in case.model.graph.input]
            yield case.name, case.model, dict(zip(names, map(numpy.asarray, inputs), strict=False))


def with_constants(model, given):
    """Every input but the first as a constant: the provider takes some operators only so."""
    first, *others = given
    changed = onnx.ModelProto()
    changed.CopyFrom(model)
    changed.graph.initializer.extend(numpy_helper.from_array(given[name], name) for name in others)
    del changed.graph.input[1:]
    return changed, {first: given[first]}


def run(file, model, given):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    content = model.SerializeToString()
    session = onnxruntime.InferenceSession(content, options, providers=["DnnlExecutionProvider"])
    session.disable_fallback()
    assert session.get_providers()[0] == "DnnlExecutionProvider"
    file.write_bytes(content)
    session.run(None, given)


def run_in_a_child(folder, name, model, given, *, constants):
    """The provider crashes on some models, and ONNX Runtime refuses others."""
    if child := os.fork():
        os.waitpid(child, 0)
        return
    log = os.open(folder / f"{name}.log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    os.dup2(log, 1)
    os.dup2(log, 2)
    try:
        run(
            folder / f"{name}.onnx",
            *(with_constants(model, given) if constants else (model, given)),
        )
    except Exception as error:
        print(error, flush=True)
    finally:
        ctypes.CDLL(None).fflush(None)
        os._exit(0)


def main(folder):
    own = ((f"{each[0].graph.name}-{index}", *each) for index, each in enumerate(own_models()))
    models = [*own, *standard_models()]
    # ONNX Runtime adds its operators to onnx's, and the test cases cannot be made after that.
    importlib.import_module("onnxruntime")
    for name, model, given in models:
        run_in_a_child(folder, name, model, given, constants=False)
        if len(given) > 1:
            run_in_a_child(folder, f"{name}-constants", model, given, constants=True)


main(Path(sys.argv[1]))
