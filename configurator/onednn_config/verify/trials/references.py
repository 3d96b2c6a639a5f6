"""What a recipe's forward pass must give, in double precision."""

from collections.abc import Callable, Mapping

import numpy as np

from onednn_config.verify.trials import descriptors, pointwise, recurrent, windows
from onednn_config.verify.trials.arrays import Array
from onednn_config.verify.trials.notation import Dims
from onednn_config.verify.trials.recipes import Recipe

Arrays = Mapping[str, Array]


def results(recipe: Recipe, given: Arrays) -> dict[str, Array]:
    """Every output, not yet rounded to its type. A sum post-op reads given['dst']."""
    real = {
        name: (given[name] - _spread(given, "zero_points", name, spec.dims, 0))
        * _spread(given, "scales", name, spec.dims, 1)
        for name, spec in recipe.inputs.items()
    }
    if recipe.primitive == "rnn":
        found = recurrent.rnn(recipe, real)
    else:
        if recipe.primitive.endswith("_normalization"):
            found = _normalization(recipe, real)
        else:
            found = {"dst": _RESULT[recipe.primitive](recipe, real)}
        dims = recipe.outputs["dst"].dims
        dst = _after_post_ops(recipe, found["dst"], given)
        dst = dst / _spread(given, "scales", "dst", dims, 1)
        found["dst"] = dst + _spread(given, "zero_points", "dst", dims, 0)
    return {name: found[name].reshape(spec.dims) for name, spec in recipe.outputs.items()}


def _spread(given: Arrays, what: str, name: str, dims: Dims, usual: float) -> Array | float:
    """A tensor's scales or zero points, repeated over their groups."""
    values = given.get(f"attr_{what}|{name}")
    if values is None:
        return usual
    for axis, (size, count) in enumerate(zip(dims, values.shape, strict=True)):
        if count > 1:
            values = values.repeat(size // count, axis)
    return values


def _after_post_ops(recipe: Recipe, dst: Array, given: Arrays) -> Array:
    for index, (kind, *words) in enumerate(recipe.attributes.post_ops):
        if taken := descriptors.operand(recipe, index):
            other = given[taken[0]]
            if chooser := descriptors.condition(recipe, index):
                dst = np.where(given[chooser[0]], dst, other)
            elif kind == "prelu":
                dst = pointwise.prelu(dst, other)
            else:
                dst = pointwise.binary(kind, dst, other)
        elif kind == "sum":
            scale, zero_point = descriptors.parameters(words, 1, 0)
            dst = dst + scale * (given["dst"] - zero_point)
        else:
            dst = pointwise.eltwise(kind, dst, *descriptors.parameters(words, 0, 0))
    return dst


def _by_channel(values: Array, ndim: int) -> Array:
    return values.reshape(-1, *[1] * (ndim - 2))


def _convolution(recipe: Recipe, t: Arrays) -> Array:
    dims, transposed = recipe.outputs["dst"].dims, recipe.primitive == "deconvolution"
    dst = windows.convolution(recipe.values, t["src"], t["weights"], dims, transposed)
    return dst + _by_channel(t["bias"], dst.ndim) if "bias" in t else dst


def _inner_product(_: Recipe, t: Arrays) -> Array:
    src, weights = (t[name].reshape(len(t[name]), -1) for name in ("src", "weights"))
    return np.asarray(src @ weights.T + t.get("bias", 0))


def _normalization(recipe: Recipe, t: Arrays) -> dict[str, Array]:
    src = t["src"]
    if recipe.primitive == "batch_normalization":
        rows = src.reshape(*src.shape[:2], -1)
    elif recipe.primitive == "group_normalization":
        rows = src.reshape(1, len(src) * recipe.values["groups"], -1)
    else:
        rows = src.reshape(1, -1, src.shape[-1])
    axes, centred = (0, 2), "rms_norm" not in recipe.flags
    mean = t.get("mean", rows.mean(axes) * centred).reshape(-1, 1)
    variance = t.get("variance", ((rows - mean) ** 2).mean(axes)).reshape(-1, 1)
    dst = ((rows - mean) / np.sqrt(variance + recipe.values["epsilon"])).reshape(src.shape)
    rank = 2 if recipe.primitive == "layer_normalization" else src.ndim
    dst = dst * _by_channel(t.get("scale", np.ones(1)), rank)
    dst = dst + _by_channel(t.get("shift", np.zeros(1)), rank) + t.get("src_1", 0)
    if recipe.flags & {"fuse_norm_relu", "fuse_norm_add_relu"}:
        dst = np.maximum(dst, 0)
    return {"dst": dst, "mean": mean, "variance": variance}


def _softmax(recipe: Recipe, t: Arrays) -> Array:
    axis = recipe.values["softmax_axis"]
    shifted = t["src"] - t["src"].max(axis, keepdims=True)
    logs: Array = shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))
    return logs if recipe.values["alg_kind"] == "softmax_log" else np.exp(logs)


def attention(t: Arrays) -> Array:
    """Scaled and masked."""
    shares = np.exp(t["query"] @ t["key"].swapaxes(-1, -2) / t["scale"] + t["mask"])
    return np.asarray(shares / shares.sum(-1, keepdims=True) @ t["value"])


def _binary(recipe: Recipe, t: Arrays) -> Array:
    if "src_2" in t:
        return np.where(t["src_2"] != 0, t["src"], t["src_1"])
    return pointwise.binary(recipe.values["alg_kind"], t["src"], t["src_1"])


def _reduction(recipe: Recipe, t: Arrays) -> Array:
    src, name = t["src"], recipe.values["alg_kind"].removeprefix("reduction_")
    axes = tuple(axis for axis, size in enumerate(recipe.outputs["dst"].dims) if size == 1)
    if not name.startswith("norm_lp"):
        return np.asarray(getattr(np, "prod" if name == "mul" else name)(src, axes, keepdims=True))
    p, eps = recipe.values["p"], recipe.values["eps"]
    total = (np.abs(src) ** p).sum(axes, keepdims=True)
    total = np.maximum(total, eps) if name.endswith("max") else total + eps
    return np.asarray(total if "power" in name else total ** (1 / p))


def _shuffle(recipe: Recipe, t: Arrays) -> Array:
    axis, group = recipe.values["axis"], recipe.values["group_size"]
    return t["src"].take(np.arange(t["src"].shape[axis]).reshape(-1, group).T.ravel(), axis)


_RESULT: dict[str, Callable[[Recipe, Arrays], Array]] = {
    "convolution": _convolution,
    "deconvolution": _convolution,
    "matmul": lambda r, t: t["src"] @ t["weights"] + t.get("bias", 0),
    "inner_product": _inner_product,
    "lrn": lambda r, t: windows.lrn(r.values, t["src"]),
    "softmax": _softmax,
    "eltwise": lambda r, t: pointwise.eltwise(
        r.values["alg_kind"], t["src"], r.values["alpha"], r.values["beta"]
    ),
    "binary": _binary,
    "prelu": lambda r, t: pointwise.prelu(t["src"], t["weights"]),
    "pooling": lambda r, t: windows.pooling(r.values, t["src"], r.outputs["dst"].dims),
    "reduction": _reduction,
    "resampling": lambda r, t: windows.resampling(r.values, t["src"], r.outputs["dst"].dims),
    "reorder": lambda r, t: t["src"] * r.outputs["dst"].extra.get("sa", 1),
    "concat": lambda r, t: np.concatenate(list(t.values()), r.values["concat_dimension"]),
    "sum": lambda r, t: np.tensordot(r.values["scales"], list(t.values()), 1),
    "shuffle": _shuffle,
}
