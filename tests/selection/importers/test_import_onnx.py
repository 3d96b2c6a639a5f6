import gzip
import sys

import pytest

from onednn_config.selection.importers import import_files, onnx_operators
from onednn_config.selection.resolver import resolve
from onednn_config.upstream import catalog
from onednn_config.util.errors import InputError

onnx = pytest.importorskip("onnx")
helper = onnx.helper


def chain(*operators):
    return [helper.make_node(op, [f"t{i}", "w"], [f"t{i + 1}"]) for i, op in enumerate(operators)]


def graph(nodes):
    return helper.make_graph(nodes, "g", [], [])


@pytest.fixture
def imported(tmp_path):
    def run(model, name="model.onnx", pack=bytes, **options):
        model = helper.make_model(graph(model)) if isinstance(model, list) else model
        (tmp_path / name).write_bytes(pack(model.SerializeToString()))
        return import_files([tmp_path / name], **options)

    return run


def test_operators(imported):
    nodes = chain("Conv", "Relu", "Conv", "MaxPool", "TopK", "Flatten")
    nodes.append(helper.make_node("LRN", [], [], domain="org.example"))
    result = imported(nodes)
    assert result.selection.primitives == ("convolution", "eltwise", "pooling")
    assert result.selection.workload == "inference"
    assert result.comments["convolution"] == "2 Conv"
    assert result.notes[0].endswith("Flatten, TopK, org.example.LRN.")
    assert imported(nodes, "no-suffix") == imported(nodes, "m.gz", gzip.compress) == result


@pytest.mark.parametrize(
    ("operator", "primitives"),
    [
        ("Gemm", "matmul binary"),
        ("DequantizeLinear", "binary"),
        ("DynamicQuantizeLinear", "reduction binary"),
        *((f"Reduce{kind}", "reduction eltwise") for kind in ("SumSquare", "LogSum", "LogSumExp")),
        ("Add", "binary reorder"),
    ],
)
def test_an_operator_keeps_each_step_that_it_runs_in(imported, operator, primitives):
    assert resolve(imported(chain(operator)).selection).primitives.keys() >= {*primitives.split()}


def test_the_table_names_only_catalog_primitives():
    assert onnx_operators.OPERATORS.keys() <= catalog.PRIMITIVE.keys()


def test_subgraphs_and_called_functions_count(imported):
    loop = helper.make_node("Loop", [], [], body=graph(chain("LSTM")))
    call = helper.make_node("Block", [], [], domain="local")
    branch = helper.make_node("If", [], [], then_branch=graph([loop]), else_branch=graph([call]))
    functions = [
        helper.make_function("local", "Block", [], [], [*chain("LRN"), call], []),
        helper.make_function("local", "Unused", [], [], chain("PRelu"), []),
    ]
    result = imported(helper.make_model(graph([branch]), functions=functions))
    assert result.selection.primitives == ("rnn", "lrn")
    assert "Block" not in result.notes[0]


def test_external_weights_are_not_read(imported):
    model = helper.make_model(graph(chain("Conv")))
    weights = model.graph.initializer.add(name="w", data_location=onnx.TensorProto.EXTERNAL)
    weights.external_data.add(key="location", value="absent.bin")
    assert imported(model).selection.primitives == ("convolution",)


def test_a_training_graph_means_training(imported):
    model = helper.make_model(graph(chain("Conv")))
    model.training_info.add().algorithm.CopyFrom(graph(chain("Mul")))
    selection = imported(model).selection
    assert (selection.workload, selection.primitives) == ("training", ("convolution", "binary"))


@pytest.mark.parametrize(
    ("nodes", "attention"),
    [
        (chain("Attention"), True),
        ([helper.make_node("GroupQueryAttention", [], [], domain="com.microsoft")], True),
        (chain("MatMul", "Softmax", "MatMul"), True),
        (chain("MatMul", "Div", "Add", "Where", "Softmax", "Cast", "Dropout", "MatMul"), True),
        (chain("MatMul", "Add", "Softmax"), False),
        (chain("MatMul", "Relu", "Softmax", "MatMul"), False),
        ([*chain("MatMul", "Softmax"), helper.make_node("MatMul", ["t1", "w"], ["y"])], False),
    ],
)
def test_attention(imported, nodes, attention):
    resolution = resolve(imported(nodes).selection)
    assert ("sdpa" in resolution.primitives, bool(resolution.graph)) == (attention, attention)


def test_a_model_cannot_be_trimmed(imported):
    result = imported(chain("Conv"), trim=True)
    assert (result.selection.dtypes, result.selection.implementations) == (None, ())
    assert "only a log" in result.notes[-1]


def test_bad_models(imported, monkeypatch):
    with pytest.raises(InputError, match=r"nothing to import.*TopK"):
        imported(chain("TopK"))
    with pytest.raises(InputError, match="not a whole ONNX model"):
        imported(chain("Conv"), pack=lambda data: data[:12])
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(InputError, match="pip install onnx"):
        imported(chain("Conv"))
