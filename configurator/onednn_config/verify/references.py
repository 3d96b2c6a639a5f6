"""What each small case must give, in plain Python. Tensors are dicts keyed by index."""

import itertools
import math
import random
from collections.abc import Callable, Iterable, Mapping, Sequence

Index = tuple[int, ...]
Tensor = dict[Index, float]
Tensors = Mapping[str, Tensor]

EPSILON = 1e-3
TOLERANCE = 1e-4


def indices(dims: Sequence[int]) -> Iterable[Index]:
    return itertools.product(*map(range, dims))


def sample(name: str, dims: Sequence[int]) -> Tensor:
    """The same numbers between -1 and 1 on every run."""
    generator = random.Random(name)
    return {index: generator.uniform(-1, 1) for index in indices(dims)}


def disagreement(got: Iterable[float], wanted: Iterable[float]) -> str:
    """The first wrong number, or '' if all are right."""
    for position, (value, right) in enumerate(zip(got, wanted, strict=True)):
        if not math.isclose(value, right, rel_tol=TOLERANCE, abs_tol=TOLERANCE):
            return f"wrong numbers: element {position} is {value:.6g}, not {right:.6g}"
    return ""


def _along(tensor: Tensor, index: Index, axis: int) -> list[float]:
    """The row through `index` along an axis."""
    row = (tensor.get((*index[:axis], at, *index[axis + 1 :])) for at in itertools.count())
    return [value or 0.0 for value in itertools.takewhile(lambda value: value is not None, row)]


def _dot(left: Iterable[float], right: Iterable[float]) -> float:
    return sum(a * b for a, b in zip(left, right, strict=True))


def _windowed(t: Tensors, index: Index, direction: int) -> float:
    n, o, y, x = index
    total = t["bias"][o,]
    for i, dy, dx in indices((len(_along(t["src"], (0, 0, 0, 0), 1)), 3, 3)):
        at = (n, i, y + direction * (dy - 1), x + direction * (dx - 1))
        total += t["src"].get(at, 0) * t["weights"][o, i, dy, dx]
    return total


def convolution(t: Tensors, index: Index) -> float:
    """A 3x3 kernel with a padding of 1."""
    return _windowed(t, index, 1)


def deconvolution(t: Tensors, index: Index) -> float:
    return _windowed(t, index, -1)


def matmul(t: Tensors, index: Index) -> float:
    row, column = _along(t["src"], index, 1), _along(t["weights"], index, 0)
    return _dot(row, column) + t["bias"][0, index[1]]


def inner_product(t: Tensors, index: Index) -> float:
    row, column = _along(t["src"], index, 1), _along(t["weights"], (index[1], 0), 1)
    return _dot(row, column) + t["bias"][index[1],]


def _gate(t: Tensors, gate: int, unit: int, given: list[float], state: list[float]) -> float:
    column = (0, 0, 0, gate, unit)
    return (
        _dot(given, _along(t["weights_layer"], column, 2))
        + _dot(state, _along(t["weights_iter"], column, 2))
        + t["bias"][0, 0, gate, unit]
    )


def _logistic(value: float) -> float:
    return 1 / (1 + math.exp(-value))


def gru(t: Tensors, index: Index) -> float:
    last, n, wanted = index
    state = _along(t["src_iter"], (0, 0, n, 0), 3)
    for step in range(last + 1):
        given = _along(t["src_layer"], (step, n, 0), 2)
        units = list(enumerate(state))
        keep = [_logistic(_gate(t, 0, unit, given, state)) for unit, _ in units]
        reset = [old * _logistic(_gate(t, 1, unit, given, state)) for unit, old in units]
        state = [
            keep[unit] * old + (1 - keep[unit]) * math.tanh(_gate(t, 2, unit, given, reset))
            for unit, old in units
        ]
    return state[wanted]


def lstm(t: Tensors, index: Index) -> float:
    last, n, wanted = index
    state, cell = (_along(t[name], (0, 0, n, 0), 3) for name in ("src_iter", "src_iter_c"))
    for step in range(last + 1):
        given, before = _along(t["src_layer"], (step, n, 0), 2), list(state)
        for unit in range(len(state)):
            enter, keep, new, show = (_gate(t, gate, unit, given, before) for gate in range(4))
            cell[unit] = _logistic(keep) * cell[unit] + _logistic(enter) * math.tanh(new)
            state[unit] = _logistic(show) * math.tanh(cell[unit])
    return state[wanted]


def normalization(group: Callable[[Index], object]) -> Callable[[Tensors, Index], float]:
    """Normalize each element among those that `group` gives the same value."""

    def reference(t: Tensors, index: Index) -> float:
        own = group(index)
        values = [value for at, value in t["src"].items() if group(at) == own]
        mean = sum(values) / len(values)
        variance = sum((value - mean) ** 2 for value in values) / len(values)
        return (t["src"][index] - mean) / math.sqrt(variance + EPSILON)

    return reference


def lrn(t: Tensors, index: Index) -> float:
    """Across 5 channels, with alpha 2, beta 0.75 and k 1."""
    near = _along(t["src"], index, 1)[max(0, index[1] - 2) : index[1] + 3]
    return t["src"][index] / math.pow(1 + 2 * _dot(near, near) / 5, 0.75)


def softmax(t: Tensors, index: Index) -> float:
    return math.exp(t["src"][index]) / sum(map(math.exp, _along(t["src"], index, 1)))


def prelu(t: Tensors, index: Index) -> float:
    value = t["src"][index]
    return value if value > 0 else value * t["weights"][0, index[1], 0, 0]


def pooling(t: Tensors, index: Index) -> float:
    n, c, y, x = index
    return max(t["src"][n, c, 2 * y + dy, 2 * x + dx] for dy, dx in indices((2, 2)))


def reduction(t: Tensors, index: Index) -> float:
    return sum(value for at, value in t["src"].items() if at[:2] == index[:2])


def concat(t: Tensors, index: Index) -> float:
    rows = (_along(t[name], index, 1) for name in ("multiple_src:0", "multiple_src:1"))
    return list(itertools.chain(*rows))[index[1]]


def shuffle(t: Tensors, index: Index) -> float:
    """In groups of 2 channels."""
    row = _along(t["src"], index, 1)
    return (row[0::2] + row[1::2])[index[1]]


def attention(t: Tensors, index: Index) -> float:
    batch, head, position, _ = index
    query, values = _along(t["query"], index, 3), _along(t["value"], index, 2)
    weights = [
        math.exp(
            _dot(query, _along(t["key"], (batch, head, other, 0), 3)) / t["scale"][0,]
            + t["mask"][batch, 0, position, other]
        )
        for other in range(len(values))
    ]
    return _dot(weights, values) / sum(weights)
