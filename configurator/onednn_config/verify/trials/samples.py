"""Seeded inputs that keep a problem's results in range, so that a wrong one shows."""

import math

import numpy as np

from onednn_config.verify.trials import arrays, descriptors, quantized_rnn
from onednn_config.verify.trials.arrays import Array
from onednn_config.verify.trials.notation import Spec
from onednn_config.verify.trials.recipes import Recipe

_POSITIVE = ("eltwise_sqrt", "eltwise_log", "eltwise_pow")


def specs(recipe: Recipe) -> dict[str, Spec]:
    """Every tensor that the forward pass reads, by the name of its argument."""
    found = dict(recipe.inputs)
    for what in ("scales", "zero_points"):
        for name, quantization in getattr(recipe.attributes, what).items():
            tensor = (recipe.inputs | recipe.outputs)[name]
            found[f"attr_{what}|{name}"] = descriptors.quantization_spec(tensor, quantization)
    for index, (kind, *_) in enumerate(recipe.attributes.post_ops):
        if taken := descriptors.operand(recipe, index):
            found.update(filter(None, (taken, descriptors.condition(recipe, index))))
        elif kind == "sum":
            found["dst"] = recipe.outputs["dst"]
    return found


def _terms(recipe: Recipe, name: str) -> int:
    """How many of these weights one result adds up."""
    dims = recipe.inputs[name].dims
    if recipe.primitive == "rnn":
        return dims[2]
    if recipe.primitive == "matmul":
        return dims[-2]
    if recipe.primitive == "prelu":
        return 1
    return math.prod(dims) // recipe.outputs["dst"].dims[1]


def sample(recipe: Recipe, name: str, spec: Spec, random: np.random.Generator) -> Array:
    """Values that `spec`'s type holds exactly."""
    algorithm = recipe.values.get("alg_kind", "").removesuffix("_use_dst_for_bwd")
    values: Array
    if name.startswith("attr_scales"):
        level = -1 if name.endswith("dst") else 0
        if name.endswith("weights") and arrays.is_integer(recipe.inputs["weights"].dtype):
            level = -round(math.log2(_terms(recipe, "weights")) / 2) - 1
        values = 2.0 ** (level + random.integers(-1, 1, spec.dims))
    elif name.startswith("attr_zero_points"):
        values = random.integers(1, 4, spec.dims)
    elif name.endswith("|src_2"):
        values = random.integers(0, 2, spec.dims)
    elif arrays.is_integer(spec.dtype) and (rnn := quantized_rnn.of(recipe)):
        values = random.uniform(-1, 1, spec.dims)
        values = np.rint(values * 6) if name.startswith("weights") else rnn.integers(values)
    elif arrays.is_integer(spec.dtype):
        # Small, since kernels without VNNI saturate, and even, since they halve weights.
        values = random.integers(max(-7, int(arrays.limits(spec.dtype)[0])), 8, spec.dims)
        if name.startswith("weights"):
            values = np.trunc(values / 2) * 2
            if "weights" not in recipe.attributes.scales:
                values *= random.random(spec.dims) * _terms(recipe, name) < 8
        elif name.endswith("src_1"):
            values[values == 0] = 1  # It may be a divisor.
    else:
        values = random.uniform(-1, 1, spec.dims)
        if name.startswith("weights"):
            values *= max(2 / math.sqrt(_terms(recipe, name)), arrays.precision(spec.dtype))
        elif name.endswith("src_1"):
            values += np.copysign(0.5, values)
        elif name in ("variance", "augru_attention") or (name == "src" and algorithm in _POSITIVE):
            values = np.abs(values) * 0.75 + 0.25
        elif algorithm == "reduction_mul":
            values = np.sign(values) + values / math.sqrt(values.size)
        elif name == "src" and recipe.primitive in ("eltwise", "softmax", "reorder"):
            values *= 8
    return arrays.rounded(values, spec.dtype)
