"""Import an ONNX model's operators. Weights in other files are never opened."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from onednn_config.selection import choices
from onednn_config.selection.importers import onnx_operators as operators
from onednn_config.selection.importers.imported import Imported, Request, listing
from onednn_config.selection.importers.streams import Input
from onednn_config.selection.importers.verbose.lines import RECORDING
from onednn_config.selection.model import Selection
from onednn_config.selection.resolver import resolve
from onednn_config.util.errors import InputError

if TYPE_CHECKING:
    from onnx import ModelProto, NodeProto

MAX_MODEL_BYTES = 2**31
"""Protobuf's own limit. Larger models keep their weights in other files."""

_PATTERN = "MatMul-Softmax-MatMul"


def read(source: Input, request: Request) -> Imported | None:
    # A model starts with field 1, its small version number, and then another field's tag.
    head = source.head
    looks_like_one = len(head) > 2 and head[0] == 0x08 and head[1] < 0x20 and head[2] & 7 in (0, 2)
    if not (looks_like_one or source.name.lower().endswith((".onnx", ".onnx.gz"))):
        return None
    model = _load(source)
    counts: Counter[str] = Counter()
    for nodes in _scopes(model):
        counts.update(map(_operator, nodes))
        counts[_PATTERN] += _attention_blocks(nodes)
    for function in model.functions:
        del counts[_qualified(function.domain, function.name)]
    del counts["Constant"]
    counts = +counts

    gradients = {name for name in counts if name.endswith(("Grad", ".Gradient"))}
    comments, mapped = {}, set()
    for primitive, known in operators.OPERATORS.items():
        used = [
            name
            for name in sorted(counts)
            if name.removesuffix("Grad") in known or (name, primitive) == (_PATTERN, "sdpa")
        ]
        if used:
            comments[primitive] = ", ".join(f"{counts[name]} {name}" for name in used)
            mapped.update(used)
    others = listing(counts.keys() - mapped)
    if not comments:
        raise InputError(
            f"nothing to import: no operator has a oneDNN primitive ({others or 'there are none'})",
            RECORDING,
        )
    said = {
        "workload": "training" if model.training_info or gradients else "inference",
        "primitives": list(comments),
    }
    selection = choices.apply(Selection(), said)
    if "reorder" not in resolve(selection).primitives:
        # A runtime lets oneDNN choose the layout of any result, and must then convert it back.
        selection = choices.apply(selection, {"with": "reorder"})
        comments["reorder"] = "converts results to the model's layout"
    notes = (f"These operators have no oneDNN primitive: {others}.",) if others else ()
    return Imported(selection, comments, notes, may_call_blas=False)


def _load(source: Input) -> "ModelProto":
    try:
        import onnx
        from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
    except ImportError as error:
        raise InputError(
            "reading an ONNX model needs the onnx package",
            "Install it with: pip install onnx",
        ) from error
    chunks = []
    for chunk in source.chunks():
        if source.size > MAX_MODEL_BYTES:
            raise InputError(
                "the model is over 2 GiB, the format's limit", "Save it with external data."
            )
        chunks.append(chunk)
    data = b"".join(chunks)
    chunks.clear()
    try:
        return onnx.load_model_from_string(data)
    except DecodeError as error:
        raise InputError(
            "not a whole ONNX model, or one with subgraphs nested over 30 deep",
            "Export or download it again. A Git LFS pointer needs `git lfs pull`.",
        ) from error


def _qualified(domain: str, name: str) -> str:
    # Protobuf hands over bytes where a name is not UTF-8.
    return str(name) if domain in operators.DOMAINS else f"{domain}.{name}"


def _operator(node: "NodeProto") -> str:
    return _qualified(node.domain, node.op_type)


def _with_subgraphs(nodes: Iterable["NodeProto"]) -> Iterator["NodeProto"]:
    for node in nodes:
        for attribute in node.attribute:
            for graph in (attribute.g, *attribute.graphs):
                yield from _with_subgraphs(graph.node)
        yield node


def _scopes(model: "ModelProto") -> Iterator[list["NodeProto"]]:
    """The nodes of the main graph, of training graphs, and of each function that is called."""
    uncalled: dict[str, list[Iterable[NodeProto]]] = {}
    for function in model.functions:
        uncalled.setdefault(_qualified(function.domain, function.name), []).append(function.node)
    bodies: list[Iterable[NodeProto]] = [model.graph.node]
    bodies += [training.algorithm.node for training in model.training_info]
    while bodies:
        nodes = list(_with_subgraphs(bodies.pop()))
        for node in nodes:
            bodies += uncalled.pop(_operator(node), [])
        yield nodes


def _attention_blocks(nodes: list["NodeProto"]) -> int:
    """How often a product feeds a softmax that feeds a product. ONNX lists nodes in run order."""
    scores: set[str] = set()
    weights: set[str] = set()
    blocks = 0
    for node in nodes:
        operator = _operator(node)
        outputs = [name for name in node.output[:1] if name]
        if operator in operators.PRODUCTS:
            blocks += not weights.isdisjoint(node.input)
            scores.update(outputs)
        elif operator in operators.SOFTMAXES:
            if not scores.isdisjoint(node.input):
                weights.update(outputs)
        elif operator in operators.WITHIN_ATTENTION:
            for values in (scores, weights):
                if not values.isdisjoint(node.input):
                    values.update(outputs)
    return blocks
