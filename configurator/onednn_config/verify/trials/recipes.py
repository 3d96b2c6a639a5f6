"""From a logged problem to the call that describes it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from onednn_config.selection.model import Problem
from onednn_config.verify.trials import notation
from onednn_config.verify.trials.notation import Attributes, Dims, Spec, UnreadableError

EPSILON = 1e-3
_NORM_FLAGS = {
    "G": "use_global_stats",
    "C": "use_scale",
    "H": "use_shift",
    "R": "fuse_norm_relu",
    "A": "fuse_norm_add_relu",
    "M": "rms_norm",
}
_GATES = {"rnn": 1, "lstm": 4, "gru": 3, "augru": 3, "lbr_gru": 3, "lbr_augru": 3}


@dataclass
class Recipe:
    """The forward problem. A backward one has the same tensors, and their gradients."""

    primitive: str
    prop_kind: str
    attributes: Attributes
    stem: str
    """How its C functions' names begin."""
    suffix: str = ""
    inputs: dict[str, Spec] = field(default_factory=dict)
    outputs: dict[str, Spec] = field(default_factory=dict)
    """The first is the one that post-ops apply to."""
    gradients: dict[str, Spec] = field(default_factory=dict)
    """The layouts that the log shows for gradients, by the name of their tensor."""
    values: dict[str, Any] = field(default_factory=dict)
    flags: set[str] = field(default_factory=set)

    @property
    def backward(self) -> bool:
        return self.prop_kind.startswith("backward")


class _Line:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem.problem
        self.listed = notation.memory(problem.memory)
        self.named = dict(self.listed)
        self.aux = notation.words(problem.auxiliary)
        self.sizes = notation.sizes(problem.problem)

    @property
    def shapes(self) -> list[Dims]:
        return [notation.dims(part) for part in self.problem.split(":")]

    def spec(self, name: str, dims: Dims) -> Spec:
        """Primitives that keep the layout call both of their tensors 'data'."""
        return replace(self.named.get(name) or self.named["data"], dims=dims)

    def sources(self) -> list[Spec]:
        return [spec for name, spec in self.listed if name == "src"]

    def spatial(self, letter: str) -> Dims:
        """The sizes named, for 'k', kd, kh and kw."""
        return tuple(self.sizes[letter + axis] for axis in "dhw" if letter + axis in self.sizes)

    def image(self, letter: str = "i", channels: str = "ic") -> Dims:
        return (self.sizes["mb"], self.sizes[channels], *self.spatial(letter))


def recipe_of(problem: Problem) -> Recipe:
    if problem.primitive not in _FILLERS:
        raise UnreadableError(f"{problem.primitive} has no public function that creates it")
    attributes = notation.attributes(problem.attributes)
    recipe = Recipe(problem.primitive, problem.prop_kind, attributes, stem=problem.primitive)
    line = _Line(problem)
    if "alg" in line.aux:
        recipe.values["alg_kind"] = line.aux["alg"]
    _FILLERS[problem.primitive](recipe, line)
    for name, spec in line.listed:
        if name.startswith("diff"):
            of = ("src", "dst") if name == "diff" else (_tensor(name.removeprefix("diff_")),)
            recipe.gradients |= dict.fromkeys(of, spec)
    return recipe


def _tensor(logged: str) -> str:
    return logged.replace("wei", "weights").replace("_proj", "_projection")


def _ends(recipe: Recipe, line: _Line, src: Dims, dst: Dims) -> None:
    recipe.inputs["src"], recipe.outputs["dst"] = line.spec("src", src), line.spec("dst", dst)


def _window(recipe: Recipe, line: _Line, large: Dims, small: Dims) -> None:
    """A log has no right padding. Take the likeliest of those that give its sizes."""
    kernel, strides, dilations, left = map(line.spatial, "ksdp")
    right = []
    for i, o, k, s, d, p in zip(large, small, kernel, strides, dilations, left, strict=True):
        least = (o - 1) * s + (k - 1) * (d + 1) + 1 - i - p
        right.append(next(pad for pad in (p, 0, least) if least <= pad < least + max(s, 1)))
    recipe.values |= {"kernel": kernel, "strides": strides, "padding_l": left, "padding_r": right}
    recipe.values |= {"dilates": dilations, "dilation": dilations}


def _weights(recipe: Recipe, line: _Line, weights: Dims, bias: Dims) -> None:
    recipe.inputs["weights"] = line.spec("wei", weights)
    if "bia" in line.named:
        recipe.inputs["bias"] = line.spec("bia", bias)


def _convolution(recipe: Recipe, line: _Line) -> None:
    _ends(recipe, line, line.image(), line.image("o", "oc"))
    ends = line.spatial("i"), line.spatial("o")
    _window(recipe, line, *(ends if recipe.primitive == "convolution" else ends[::-1]))
    groups, oc, ic = line.sizes.get("g"), line.sizes["oc"], line.sizes["ic"]
    channels = (groups, oc // groups, ic // groups) if groups else (oc, ic)
    _weights(recipe, line, (*channels, *line.spatial("k")), (oc,))
    if recipe.prop_kind == "backward_data":
        recipe.inputs.pop("bias", None)


def _inner_product(recipe: Recipe, line: _Line) -> None:
    src, oc = line.image(), line.sizes["oc"]
    _ends(recipe, line, src, (src[0], oc))
    _weights(recipe, line, (oc, *src[1:]), (oc,))


def _matmul(recipe: Recipe, line: _Line) -> None:
    src, weights = line.shapes[:2]
    dst = (*map(max, src[:-2], weights[:-2]), src[-2], weights[-1])
    _ends(recipe, line, src, dst)
    _weights(recipe, line, weights, notation.masked(dst, line.named.get("bia", Spec()).mask))
    left, right = map(int, line.aux.get("runtime_dims_masks", "0:0").split(":"))
    columns = 1 << len(dst) - 1
    result = left & ~columns | right & ~(columns >> 1)
    masks = {"src": left, "weights": right, "bias": result, "dst": result}
    for tensors in (recipe.inputs, recipe.outputs):
        for name, spec in tensors.items():
            axes = spec.mask if name == "bias" else -1
            tensors[name] = replace(spec, runtime=masks[name] & axes)


def _pooling(recipe: Recipe, line: _Line) -> None:
    _resampling(recipe, line)
    _window(recipe, line, line.spatial("i"), line.spatial("o"))


def _resampling(recipe: Recipe, line: _Line) -> None:
    _ends(recipe, line, line.image(), line.image("o"))


def _normalization(recipe: Recipe, line: _Line) -> None:
    if recipe.primitive == "layer_normalization":
        dims = line.shapes[0]
        channels, statistics = dims[-1], line.named.get("stats", Spec())
        statistics = replace(statistics, dims=dims[:-1] or (1,))
    else:
        dims, groups = line.image(), line.sizes.get("g")
        channels, statistics = dims[1], Spec(dims=(dims[0], groups) if groups else dims[1:2])
        recipe.values["groups"] = groups
    _ends(recipe, line, dims, dims)
    recipe.flags = {_NORM_FLAGS[letter] for letter in line.aux["flags"]}
    recipe.values["epsilon"] = EPSILON
    moments = dict.fromkeys(("mean", "variance")["rms_norm" in recipe.flags :], statistics)
    if "use_global_stats" in recipe.flags:
        recipe.inputs |= moments
    elif recipe.prop_kind != "forward_inference":
        recipe.outputs |= moments
    for name in ("scale", "shift"):
        if f"use_{name}" in recipe.flags:
            recipe.inputs[name] = Spec(dtype := line.named.get(name, Spec()).dtype, (channels,))
            if dtype != "f32":
                recipe.suffix = "_v2"
                recipe.values |= {f"{d}scale_shift_data_type": dtype for d in ("", "diff_")}
    if "fuse_norm_add_relu" in recipe.flags:
        recipe.inputs["src_1"] = recipe.inputs["src"]


def _lrn(recipe: Recipe, line: _Line) -> None:
    _ends(recipe, line, line.image(), line.image())
    beta = float(line.problem.partition("beta")[2])
    # A log has neither alpha nor k.
    recipe.values |= {"local_size": line.sizes["ls"], "alpha": 1, "beta": beta, "k": 1}


def _same_shape(**parameters: tuple[str, type]) -> Callable[[Recipe, _Line], None]:
    """Each parameter is given with its name in the log and its type."""

    def fill(recipe: Recipe, line: _Line) -> None:
        _ends(recipe, line, line.shapes[0], line.shapes[0])
        recipe.values |= {name: kind(line.aux[word]) for name, (word, kind) in parameters.items()}

    return fill


def _prelu(recipe: Recipe, line: _Line) -> None:
    data, weights = line.shapes
    _ends(recipe, line, data, data)
    recipe.inputs["weights"] = line.spec("wei", weights)


def _reduction(recipe: Recipe, line: _Line) -> None:
    _ends(recipe, line, *line.shapes)
    recipe.values |= {name: float(line.aux[name]) for name in ("p", "eps")}


def _binary(recipe: Recipe, line: _Line) -> None:
    for name, spec, dims in zip(
        ("src", "src_1", "src_2"), line.sources(), line.shapes, strict=False
    ):
        recipe.inputs[name] = replace(spec, dims=dims)
    recipe.outputs["dst"] = line.spec("dst", tuple(map(max, *line.shapes)))
    if line.aux["alg"] == "binary_select":
        recipe.suffix = "_v2"
        recipe.inputs.setdefault("src_2", replace(recipe.inputs["src"], dtype="s8"))


def _several(recipe: Recipe, line: _Line, shapes: list[Dims], dst: Dims) -> None:
    for index, (spec, dims) in enumerate(zip(line.sources(), shapes, strict=True)):
        recipe.inputs[f"multiple_src:{index}"] = replace(spec, dims=dims)
    recipe.outputs["dst"] = line.spec("dst", dst)


def _sum(recipe: Recipe, line: _Line) -> None:
    count = len(line.sources())
    _several(recipe, line, line.shapes * count, line.shapes[0])
    recipe.values["scales"] = [1 + index % 2 for index in range(count)]  # A log has none.


def _concat(recipe: Recipe, line: _Line) -> None:
    axis, shapes = int(line.aux["axis"]), line.shapes
    joined = sum(dims[axis] for dims in shapes)
    _several(recipe, line, shapes, (*shapes[0][:axis], joined, *shapes[0][axis + 1 :]))
    recipe.values["concat_dimension"] = axis


def _rnn(recipe: Recipe, line: _Line) -> None:
    cell, direction = line.aux["alg"].removeprefix("vanilla_"), line.aux["direction"]
    recipe.stem = "vanilla_rnn" if cell == "rnn" else cell
    recipe.values |= {"cell": cell, "direction": direction}
    if cell == "rnn":
        recipe.values["activation"] = line.aux["activation"]
    t, n, sic, slc, dhc, dic = (line.sizes[key] for key in ("t", "mb", "sic", "slc", "dhc", "dic"))
    stack, gates = (line.sizes["l"], 2 if direction.startswith("bi") else 1), _GATES[cell]
    shapes = {
        "src_layer": (t, n, slc),
        "src_iter": (*stack, n, sic),
        "wei_layer": (*stack, slc, gates, dhc),
        "wei_iter": (*stack, sic, gates, dhc),
        "wei_peephole": (*stack, 3, dhc),
        "wei_proj": (*stack, dhc, dic),
        "bias": (*stack, gates + cell.startswith("lbr"), dhc),
        "dst_layer": (t, n, dic * (2 if direction.endswith("concat") else 1)),
        "dst_iter": (*stack, n, dic),
    }
    for name, dims in shapes.items():
        if name in line.named:
            tensors = recipe.outputs if name.startswith("dst") else recipe.inputs
            tensors[_tensor(name)] = line.spec(name, dims)
            if cell == "lstm" and name in ("src_iter", "dst_iter"):
                tensors[f"{name}_c"] = Spec(dims=(*stack, n, dhc))
    if cell.endswith("augru"):
        recipe.inputs["augru_attention"] = Spec(line.named["src_layer"].dtype, (t, n, 1))


_FILLERS: dict[str, Callable[[Recipe, _Line], None]] = {
    "convolution": _convolution,
    "deconvolution": _convolution,
    "matmul": _matmul,
    "inner_product": _inner_product,
    "rnn": _rnn,
    "batch_normalization": _normalization,
    "layer_normalization": _normalization,
    "group_normalization": _normalization,
    "lrn": _lrn,
    "softmax": _same_shape(softmax_axis=("axis", int)),
    "eltwise": _same_shape(alpha=("alpha", float), beta=("beta", float)),
    "binary": _binary,
    "prelu": _prelu,
    "pooling": _pooling,
    "reduction": _reduction,
    "resampling": _resampling,
    "reorder": _same_shape(),
    "concat": _concat,
    "sum": _sum,
    "shuffle": _same_shape(axis=("axis", int), group_size=("group", int)),
}
