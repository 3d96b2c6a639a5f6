"""One small f32 problem, or two, for each primitive that has a public header."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from onednn_config.verify import references as ref

Dims = tuple[int, ...]


@dataclass(frozen=True)
class Case:
    primitive: str
    tensors: Mapping[str, Dims]
    """The last one is the result."""
    reference: Callable[[ref.Tensors, ref.Index], float]
    values: Mapping[str, object] = field(default_factory=dict)
    backward: tuple[str, ...] = ("backward",)
    """Its backward passes. With none, its function has no 'forward' in its name either."""
    free: tuple[str, ...] = ()
    """The tensors whose layout a program would leave to the library."""
    variant: str = ""
    """The stem of its functions, if that is not the primitive's name."""

    def function(self, direction: str = "forward") -> str:
        stem = self.variant or self.primitive
        return f"{stem}_{direction}" if self.backward else stem

    @property
    def title(self) -> str:
        return f"{self.primitive} ({self.variant})" if self.variant else self.primitive


_IMAGE, _ROWS = (2, 8, 2, 2), (3, 16)
_SAME = {"src": _IMAGE, "dst": _IMAGE}
_PAIR = {"multiple_src:0": _ROWS, "multiple_src:1": _ROWS}
_TWO_PASSES = ("backward_data", "backward_weights")
_NORM = {"epsilon": ref.EPSILON}


def _windowed(name: str, reference: Callable[[ref.Tensors, ref.Index], float]) -> Case:
    tensors = {"src": (1, 8, 3, 3), "weights": (16, 8, 3, 3), "bias": (16,), "dst": (1, 16, 3, 3)}
    values = {"strides": (1, 1), "dilates": (0, 0), "padding_l": (1, 1), "padding_r": (1, 1)}
    algorithm = {"alg_kind": f"{name}_direct"}
    return Case(
        name, tensors, reference, values | algorithm, _TWO_PASSES, ("src", "weights", "dst")
    )


def _recurrent(cell: str, gates: int, reference: Callable[[ref.Tensors, ref.Index], float]) -> Case:
    sequence, state, weights = (2, 2, 4), (1, 1, 2, 4), (1, 1, 4, gates, 4)
    tensors = {
        "src_layer": sequence,
        "src_iter": state,
        **({"src_iter_c": state} if cell == "lstm" else {}),
        "weights_layer": weights,
        "weights_iter": weights,
        "bias": (1, 1, gates, 4),
        "dst_layer": sequence,
    }
    values = {"direction": "unidirectional_left2right"}
    free = ("weights_layer", "weights_iter")
    return Case("rnn", tensors, reference, values, free=free, variant=cell)


# fmt: off
CASES = (
    _windowed("convolution", ref.convolution),
    _windowed("deconvolution", ref.deconvolution),
    Case("matmul", {"src": _ROWS, "weights": (16, 24), "bias": (1, 24), "dst": (3, 24)},
         ref.matmul, backward=(), free=("weights",)),
    Case("inner_product", {"src": _ROWS, "weights": (24, 16), "bias": (24,), "dst": (3, 24)},
         ref.inner_product, backward=_TWO_PASSES, free=("src", "weights", "dst")),
    _recurrent("lstm", 4, ref.lstm),
    _recurrent("gru", 3, ref.gru),
    Case("batch_normalization", _SAME, ref.normalization(lambda at: at[1]), _NORM),
    Case("layer_normalization", {"src": _ROWS, "dst": _ROWS},
         ref.normalization(lambda at: at[0]), _NORM),
    Case("group_normalization", _SAME, ref.normalization(lambda at: (at[0], at[1] // 4)),
         {**_NORM, "groups": 2}),
    Case("lrn", _SAME, ref.lrn,
         {"alg_kind": "lrn_across_channels", "local_size": 5, "alpha": 2, "beta": 0.75, "k": 1}),
    Case("softmax", {"src": _ROWS, "dst": _ROWS}, ref.softmax,
         {"alg_kind": "softmax_accurate", "softmax_axis": 1}),
    Case("eltwise", _SAME, lambda t, at: math.tanh(t["src"][at]), {"alg_kind": "eltwise_tanh"}),
    Case("binary", {"src": _IMAGE, "src_1": _IMAGE, "dst": _IMAGE},
         lambda t, at: t["src"][at] * t["src_1"][at], {"alg_kind": "binary_mul"}, backward=()),
    Case("prelu", {"src": _IMAGE, "weights": (1, 8, 1, 1), "dst": _IMAGE}, ref.prelu),
    Case("pooling", {"src": (2, 8, 4, 4), "dst": _IMAGE}, ref.pooling,
         {"alg_kind": "pooling_max", "strides": (2, 2), "kernel": (2, 2), "dilation": (0, 0),
          "padding_l": (0, 0), "padding_r": (0, 0)}),
    Case("reduction", {"src": _IMAGE, "dst": (2, 8, 1, 1)}, ref.reduction,
         {"alg_kind": "reduction_sum"}, backward=()),
    Case("resampling", {"src": _IMAGE, "dst": (2, 8, 4, 4)},
         lambda t, at: t["src"][at[0], at[1], at[2] // 2, at[3] // 2],
         {"alg_kind": "resampling_nearest"}),
    Case("reorder", _SAME, lambda t, at: t["src"][at], backward=()),
    Case("concat", {**_PAIR, "dst": (3, 32)}, ref.concat, {"concat_dimension": 1}, backward=()),
    Case("sum", {**_PAIR, "dst": _ROWS},
         lambda t, at: 2 * t["multiple_src:0"][at] - t["multiple_src:1"][at],
         {"scales": (2, -1)}, backward=()),
    Case("shuffle", _SAME, ref.shuffle, {"axis": 1, "group_size": 2}),
)
# fmt: on
