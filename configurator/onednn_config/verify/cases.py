"""One small problem, or two, for each primitive that has a public header."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from onednn_config.verify.trials import notation
from onednn_config.verify.trials.notation import Dims, Spec
from onednn_config.verify.trials.recipes import EPSILON, Recipe

_HALVES, _QUARTERS, _BYTES = ("bf16", "f16"), ("f8_e5m2", "f8_e4m3"), ("s8", "u8")


@dataclass(frozen=True)
class Case:
    primitive: str
    tensors: Mapping[str, Dims]
    """The last one is the result."""
    values: Mapping[str, object] = field(default_factory=dict)
    backward: tuple[str, ...] = ("backward",)
    """Its backward passes. With none, its function has no 'forward' in its name either."""
    free: tuple[str, ...] = ()
    """The tensors whose layout a program would leave to the library."""
    variant: str = ""
    """The stem of its functions, if that is not the primitive's name."""
    statistics: Dims = ()
    """The sizes of a normalization's mean and variance."""

    def recipe(
        self, direction: str = "forward_inference", *, free: bool, dtype: str = "f32"
    ) -> Recipe:
        *sources, result = self.tensors
        specs = {
            name: Spec(self._type_of(name, dtype), dims, free=free and name in self.free)
            for name, dims in self.tensors.items()
        }
        if self.primitive == "reorder":
            specs["src"] = Spec(dims=self.tensors["src"])
            specs[result] = Spec(dtype, self.tensors[result], tag="acdb")
        recipe = Recipe(
            self.primitive,
            direction if self.backward else "undef",
            notation.attributes(""),
            stem=self.variant or self.primitive,
            inputs={name: specs[name] for name in sources},
            outputs={result: specs[result]},
            values=dict(self.values),
        )
        if self.primitive == "eltwise" and dtype in _BYTES:
            recipe.values["alg_kind"] = "eltwise_relu"  # Few others take integers.
        if self.statistics and recipe.backward:
            moments = dict.fromkeys(("mean", "variance"), Spec(dims=self.statistics))
            # With statistics of its own, oneDNN's group normalization has no exact gradient.
            if self.primitive == "group_normalization":
                recipe.inputs, recipe.flags = recipe.inputs | moments, {"use_global_stats"}
            else:
                recipe.outputs |= moments
        return recipe

    @property
    def other_types(self) -> tuple[str, ...]:
        """Those beside f32 that oneDNN's CPU engine may have for it.

        It is not asked for others, since it accepts some of them, such as f64, and writes nothing.
        """
        if self.primitive == "rnn":  # Of integers, it needs scales that no case has.
            return _HALVES
        if self.primitive == "reorder":
            return (*_HALVES, *_BYTES, *_QUARTERS, "s32", "s4", "u4", "f4_e2m1")
        multiplies = self.primitive in ("convolution", "matmul", "inner_product")
        return (*_HALVES, *_BYTES, *_QUARTERS * multiplies)

    def _type_of(self, tensor: str, dtype: str) -> str:
        if tensor in ("bias", "src_iter_c"):
            return "f32"
        return "s8" if tensor.startswith("weights") and dtype == "u8" else dtype

    @property
    def title(self) -> str:
        return f"{self.primitive} ({self.variant})" if self.variant else self.primitive


_IMAGE, _ROWS = (2, 8, 2, 2), (3, 16)
_SAME = {"src": _IMAGE, "dst": _IMAGE}
_PAIR = {"multiple_src:0": _ROWS, "multiple_src:1": _ROWS}
_TWO_PASSES = ("backward_data", "backward_weights")
_NORM = {"epsilon": EPSILON}


def _windowed(name: str) -> Case:
    tensors = {"src": (1, 8, 3, 3), "weights": (16, 8, 3, 3), "bias": (16,), "dst": (1, 16, 3, 3)}
    values = {"strides": (1, 1), "dilates": (0, 0), "padding_l": (1, 1), "padding_r": (1, 1)}
    algorithm = {"alg_kind": f"{name}_direct", "kernel": (3, 3)}
    return Case(name, tensors, values | algorithm, _TWO_PASSES, ("src", "weights", "dst"))


def _recurrent(cell: str, gates: int) -> Case:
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
    values = {"direction": "unidirectional_left2right", "cell": cell}
    free = ("weights_layer", "weights_iter")
    return Case("rnn", tensors, values, free=free, variant=cell)


# fmt: off
CASES = (
    _windowed("convolution"),
    _windowed("deconvolution"),
    Case("matmul", {"src": _ROWS, "weights": (16, 24), "bias": (1, 24), "dst": (3, 24)},
         backward=(), free=("weights",)),
    Case("inner_product", {"src": _ROWS, "weights": (24, 16), "bias": (24,), "dst": (3, 24)},
         backward=_TWO_PASSES, free=("src", "weights", "dst")),
    _recurrent("lstm", 4),
    _recurrent("gru", 3),
    Case("batch_normalization", _SAME, _NORM, statistics=(8,)),
    Case("layer_normalization", {"src": _ROWS, "dst": _ROWS}, _NORM, statistics=(3,)),
    Case("group_normalization", _SAME, {**_NORM, "groups": 2}, statistics=(2, 2)),
    Case("lrn", _SAME,
         {"alg_kind": "lrn_across_channels", "local_size": 5, "alpha": 2, "beta": 0.75, "k": 1}),
    Case("softmax", {"src": _ROWS, "dst": _ROWS},
         {"alg_kind": "softmax_accurate", "softmax_axis": 1}),
    Case("eltwise", _SAME, {"alg_kind": "eltwise_tanh", "alpha": 0, "beta": 0}),
    Case("binary", {"src": _IMAGE, "src_1": _IMAGE, "dst": _IMAGE}, {"alg_kind": "binary_mul"},
         backward=()),
    Case("prelu", {"src": _IMAGE, "weights": (1, 8, 1, 1), "dst": _IMAGE}),
    Case("pooling", {"src": (2, 8, 4, 4), "dst": _IMAGE},
         {"alg_kind": "pooling_max", "strides": (2, 2), "kernel": (2, 2),
          **dict.fromkeys(("dilation", "dilates", "padding_l", "padding_r"), (0, 0))}),
    Case("reduction", {"src": _IMAGE, "dst": (2, 8, 1, 1)}, {"alg_kind": "reduction_sum"},
         backward=()),
    Case("resampling", {"src": _IMAGE, "dst": (2, 8, 4, 4)}, {"alg_kind": "resampling_nearest"}),
    Case("reorder", _SAME, backward=()),
    Case("concat", {**_PAIR, "dst": (3, 32)}, {"concat_dimension": 1}, backward=()),
    Case("sum", {**_PAIR, "dst": _ROWS}, {"scales": (2, -1)}, backward=()),
    Case("shuffle", _SAME, {"axis": 1, "group_size": 2}),
)
# fmt: on
