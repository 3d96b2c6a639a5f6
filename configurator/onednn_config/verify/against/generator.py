"""Random problems for each primitive, in the form that a verbose log gives them."""

from collections.abc import Callable

from onednn_config.selection.model import Problem
from onednn_config.verify.against.draws import Draws
from onednn_config.verify.against.parts import BYTES, LAYOUTS, Parts, Space, by, tensor

_ELTWISE = (
    *("relu", "tanh", "elu", "square", "abs", "sqrt", "linear", "soft_relu", "hardsigmoid"),
    *("hardswish", "logistic", "exp", "gelu_tanh", "gelu_erf", "swish", "log", "clip", "pow"),
    *("mish", "clip_v2", "tanh_use_dst_for_bwd", "sqrt_use_dst_for_bwd"),
)
_BINARY = ("add", "sub", "mul", "div", "max", "min", "ge", "ne")
_REDUCTIONS = ("sum", "max", "min", "mean", "mul", "norm_lp_max", "norm_lp_power_p_sum")
_CELLS = ("vanilla_rnn", "vanilla_lstm", "vanilla_gru", "lbr_gru", "vanilla_augru", "lbr_augru")
_DIRECTIONS = (
    *("unidirectional_left2right", "unidirectional_right2left"),
    *("bidirectional_concat", "bidirectional_sum"),
)


def problem_in(space: Space, draws: Draws) -> Problem:
    primitive = draws.pick("primitive", space.primitives)
    return MAKERS[primitive](Parts(space, draws, primitive))


def _convolution(parts: Parts) -> Problem:
    draws = parts.draws
    parts.choose_direction("backward_data", "backward_weights")
    axes, ic, oc = parts.axes(least=1), parts.channels("ic"), parts.channels("oc")
    groups = draws.pick("groups", (0, 0, 0, 2, -1))
    if groups < 0:  # Depthwise.
        groups = oc = ic
    elif groups:
        ic, oc = ic * groups, oc * groups
    src, weights, dst = parts.product_types(3 if groups else 1)
    layout = parts.layout(2 + len(axes), free=4)
    plain = "abcdef"[: 2 + len(axes) + bool(groups)]
    tensors = [
        tensor("src", layout, src),
        tensor("wei", plain if draws.one_in("plain weights", 5) else "any", weights),
        *[tensor("bia", "a")] * draws.one_in("bias", 2),
        tensor("dst", layout, dst),
    ]
    parts.add_post_ops(sums=True)
    window = parts.window(axes, is_transposed=parts.primitive == "deconvolution")
    sizes = f"{f'g{groups}' * bool(groups)}mb{parts.batch()}_ic{ic}oc{oc}_{window}"
    return parts.problem(tensors, sizes, f"alg:{parts.primitive}_direct")


def _inner_product(parts: Parts) -> Problem:
    parts.choose_direction("backward_data", "backward_weights")
    dims = [parts.channels("rows"), parts.channels("ic")]
    dims += [min(size, 7) for size in parts.lengths(parts.draws.pick("axes", ("", "", "hw")))]
    src, weights, dst = parts.product_types(1, shifts=False)
    layout = parts.draws.pick("layout", ("any", *LAYOUTS[:2])).format("cde"[: len(dims) - 2])
    tensors = [
        tensor("src", layout, src),
        tensor("wei", parts.draws.pick("weights", ("any", layout)), weights),
        *[tensor("bia", "a")] * parts.draws.one_in("bias", 2),
        tensor("dst", "ab", dst),
    ]
    parts.add_post_ops(sums=True)
    return parts.problem(tensors, f"{parts.image(dims)}oc{parts.channels('oc')}")


def _matmul(parts: Parts) -> Problem:
    draws = parts.draws
    m, k, n = map(parts.channels, "mkn")
    batch = [parts.batch()] * draws.one_in("batched", 3)
    plain, turned = ("abc", "acb") if batch else ("ab", "ba")
    columns = 2 << len(batch)
    if (narrow := parts.kept(*BYTES, "s4", "u4")) and draws.one_in("compressed", 6):
        src = dst = draws.pick("type", parts.kept("f32", "bf16", "f16"))
        weights, k, n = draws.pick("weights' type", narrow), k + k % 2, n + n % 2
        parts.attributes.append(f"attr-fpmath:{'bf16' if src == 'bf16' else 'f16'}:true")
        parts.add_quantization("scales", wei=[0, columns])
    else:
        src, weights, dst = parts.product_types(columns)
    tensors = [
        tensor("src", draws.pick("layout", (plain, plain, turned)), src),
        tensor("wei", draws.pick("weights", ("any", plain, turned)), weights),
        *[f"{tensor('bia', plain)}_mask{columns}"] * draws.one_in("bias", 2),
        tensor("dst", plain, dst),
    ]
    parts.add_post_ops(sums=True)
    return parts.problem(tensors, f"{by(*batch, m, k)}:{by(*parts.broadcast(batch), k, n)}")


def _reorder(parts: Parts) -> Problem:
    dims = parts.dims()
    types = [parts.dtype("from", (*BYTES, "s32")), parts.dtype("to", (*BYTES, "s32"))]
    if parts.draws.one_in("narrow", 8):
        types[1] = parts.draws.pick("narrow type", parts.kept("f32", "s4", "u4", "f4_e2m1"))
        dims[1] += dims[1] % 2  # Two 4-bit numbers share a byte.
    layouts = [parts.layout(len(dims), name) for name in ("layout", "result's layout")]
    if parts.draws.one_in("of weights", 4):
        blocks = ("ba{}", "{}ba", "AB{}8b8a", "AB{}16b16a", "AB{}4b16a4b", "A{}b16a")
        layouts[1] = parts.draws.pick("weights", blocks).format("cde"[: len(dims) - 2])
        dims[0] = parts.channels("oc") % 100 or 1
    if parts.draws.one_in("quantized", 3):
        parts.add_quantization("scales", src0=[0, 2], dst=[0])
        if types[0] in BYTES:
            parts.add_quantization("zero-points", src0=[0])
    if parts.draws.one_in("sum", 8):
        parts.attributes.append("attr-post-ops:sum")
    return parts.problem(map(tensor, ("src", "dst"), layouts, types), by(*dims))


def _ends(parts: Parts, rank: int, *, converts: bool = False) -> list[str]:
    """A source and a result in one layout."""
    layout, src = parts.layout(rank), parts.dtype()
    dst = parts.result_type(src) if converts and parts.is_forward else src
    return [tensor("src", layout, src), tensor("dst", layout, dst)]


def _pooling(parts: Parts) -> Problem:
    parts.choose_direction()
    axes = parts.axes(least=1)
    kind = parts.draws.pick("kind", ("max", "avg_include_padding", "avg_exclude_padding"))
    parts.add_post_ops()
    sizes = f"mb{parts.batch()}ic{parts.channels('ic')}_{parts.window(axes, is_dilated=False)}"
    return parts.problem(_ends(parts, 2 + len(axes)), sizes, f"alg:pooling_{kind}")


def _resampling(parts: Parts) -> Problem:
    parts.choose_direction()
    axes, kind = parts.axes(least=1), parts.draws.pick("kind", ("nearest", "linear"))
    factors = [parts.draws.pick(f"factor {axis}", (1, 2, 3)) for axis in axes]
    spatial = zip(axes, parts.lengths(axes), factors, strict=True)
    sizes = f"mb{parts.batch()}ic{parts.channels('ic')}_"
    sizes += "_".join(f"i{axis}{size}o{axis}{size * factor}" for axis, size, factor in spatial)
    parts.add_post_ops()
    tensors = _ends(parts, 2 + len(axes), converts=True)
    return parts.problem(tensors, sizes, f"alg:resampling_{kind}")


def _normalization(parts: Parts) -> Problem:
    parts.choose_direction("backward")
    dims, flags = parts.dims(), ["CH", "C", "GCH"]
    # The variance of a few numbers can be so near to zero that it magnifies every rounding.
    if parts.primitive == "layer_normalization":
        dims, layout = [*dims[:1], *dims[2:], dims[1] + 3], "abcde"[: len(dims)]
        src = parts.dtype()
        tensors = [tensor("src", layout, src), tensor("dst", layout, parts.result_type(src))]
        tensors.append(tensor("stats", parts.draws.pick("stats", (layout[:-1], layout[-2::-1]))))
        sizes = by(*dims)
    elif parts.primitive == "group_normalization":
        groups = parts.draws.pick("groups", (1, 2, 4))
        dims += [1] * (len(dims) == 2)  # With no spatial axis, oneDNN 3.7.2 damages the heap.
        tensors = _ends(parts, len(dims), converts=True)
        sizes = f"g{groups}{parts.image([dims[0], groups * (dims[1] // 4 + 4), *dims[2:]])}"
    else:
        flags.append("CHR")
        tensors, sizes = _ends(parts, len(dims)), parts.image([dims[0] + 3, *dims[1:]])
    return parts.problem(tensors, sizes, f"flags:{parts.draws.pick('flags', flags)}")


def _lrn(parts: Parts) -> Problem:
    parts.choose_direction()
    dims = [parts.batch(), parts.channels("channels"), *parts.lengths("hw")]
    kind = parts.draws.pick("kind", ("across_channels", "within_channel"))
    sizes = f"{parts.image(dims)}ls{parts.draws.pick('size', (5, 3))}beta0.75"
    return parts.problem(_ends(parts, 4), sizes, f"alg:lrn_{kind}")


def _softmax(parts: Parts) -> Problem:
    parts.choose_direction()
    dims, kind = parts.dims(), parts.draws.pick("kind", ("accurate", "log"))
    axis = parts.draws.pick("axis", (1, len(dims) - 1, 0))
    parts.add_post_ops()
    tensors = _ends(parts, len(dims), converts=True)
    return parts.problem(tensors, by(*dims), f"alg:softmax_{kind} axis:{axis}")


def _eltwise(parts: Parts) -> Problem:
    parts.choose_direction()
    dims = parts.dims()
    tensors = _ends(parts, len(dims))
    is_whole = any(f":{name}:" in tensors[0] for name in BYTES)
    kinds = ("relu", "linear", "clip") if is_whole else _ELTWISE
    kind = parts.draws.pick("kind", parts.served(f"eltwise_{each}" for each in kinds))
    return parts.problem(tensors, by(*dims), f"alg:{kind} alpha:0.25 beta:1.5")


def _shuffle(parts: Parts) -> Problem:
    parts.choose_direction()
    dims, group = parts.dims(), parts.draws.pick("group", (2, 4))
    dims[1] = group * (dims[1] // group + 1)
    return parts.problem(_ends(parts, len(dims)), by(*dims), f"axis:1 group:{group}")


def _prelu(parts: Parts) -> Problem:
    parts.choose_direction("backward")
    dims = parts.dims()
    tensors = _ends(parts, len(dims))
    tensors.append(tensor("wei", tensors[0].split(":")[4]))
    return parts.problem(tensors, f"{by(*dims)}:{by(1, *parts.broadcast(dims)[1:])}")


def _binary(parts: Parts) -> Problem:
    dims = parts.dims()
    src, dst = _ends(parts, len(dims), converts=True)
    layout = parts.draws.pick("second layout", (src.split(":")[4], "abcde"[: len(dims)]))
    other = tensor("src", layout, parts.draws.pick("second type", (src.split(":")[1], "f32")))
    if parts.draws.one_in("scaled", 5):
        parts.add_quantization("scales", src0=[0], src1=[0])
    parts.add_post_ops(sums=True)
    sizes = f"{by(*dims)}:{by(*parts.broadcast(dims))}"
    return parts.problem(
        [src, other, dst], sizes, f"alg:binary_{parts.draws.pick('kind', _BINARY)}"
    )


def _reduction(parts: Parts) -> Problem:
    dims = parts.dims()
    reduced, axis = parts.broadcast(dims), parts.draws.between("axis", 0, len(dims) - 1)
    dims[axis], reduced[axis] = dims[axis] + 1, 1
    src = parts.dtype()
    # A product or a power soon overflows a narrow type.
    kind = parts.draws.pick("kind", _REDUCTIONS if src in ("f32", "bf16") else _REDUCTIONS[:4])
    tensors = [tensor("src", parts.layout(len(dims)), src), tensor("dst", "any", src)]
    parts.add_post_ops()
    sizes = f"{by(*dims)}:{by(*reduced)}"
    return parts.problem(tensors, sizes, f"alg:reduction_{kind} p:2 eps:0.5")


def _sources(parts: Parts, rank: int) -> list[str]:
    """Several sources, most often in one layout, and then their result."""
    dtype, usual = parts.dtype(), parts.layout(rank)
    layouts = [usual] * parts.draws.between("sources", 2, 4)
    if parts.draws.one_in("mixed", 3):
        layouts[-1] = parts.layout(rank, "last layout")
    result = tensor("dst", parts.draws.pick("result", ("any", usual)), parts.result_type(dtype))
    return [*(tensor("src", layout, dtype) for layout in layouts), result]


def _sum(parts: Parts) -> Problem:
    dims = parts.dims()
    return parts.problem(_sources(parts, len(dims)), by(*dims))


def _concat(parts: Parts) -> Problem:
    batch, _, *spatial = dims = parts.dims()
    tensors = _sources(parts, len(dims))
    widths = [parts.channels(f"channels {index}") for index in range(len(tensors) - 1)]
    return parts.problem(tensors, ":".join(by(batch, each, *spatial) for each in widths), "axis:1")


def _rnn(parts: Parts) -> Problem:
    draws = parts.draws
    parts.choose_direction("backward")
    cell, width = draws.pick("cell", _CELLS), parts.channels("width") % 300 or 1
    layers, direction = draws.between("layers", 1, 2), draws.pick("direction", _DIRECTIONS)
    if "augru" in cell:  # oneDNN has it for one layer, and its gradient is not exact.
        layers, direction, parts.prop_kind = 1, _DIRECTIONS[0], "forward_inference"
    has_bytes = cell in ("vanilla_lstm", "vanilla_gru") and parts.prop_kind == "forward_inference"
    has_bytes &= not direction.endswith("sum")  # The reference lacks 8-bit sums of directions.
    narrow = ["u8", "s8" if cell == "vanilla_lstm" else "u8"] * has_bytes
    dtype = draws.pick("type", parts.kept("f32", "f32", "f32", "bf16", "f16", *narrow))
    layouts = {"src_layer": "abc", "src_iter": "abcd", "wei_layer": "any", "wei_iter": "any"}
    layouts |= {"dst_layer": "abc", "dst_iter": "abcd"}
    types = dict.fromkeys(layouts, dtype)
    if dtype in narrow:
        parts.attributes.append(f"rnn_data_qparams:64:{64 * (dtype == 'u8')};")
        types |= dict.fromkeys(("wei_layer", "wei_iter"), "s8")
        types |= dict.fromkeys(("src_iter", "dst_iter"), draws.pick("states", ("f32", dtype)))
        types["dst_layer"] = draws.pick("result", ("f32", dtype))
    tensors = [
        *(tensor(name, layouts[name], types[name]) for name in types),
        tensor("bias", "abcd"),
    ]
    if cell == "vanilla_lstm" and dtype == "f32":
        variants = ("", tensor("wei_peephole", "abcd"), tensor("wei_proj", "any"))
        tensors += filter(None, [draws.pick("variant", variants)])
    sizes = f"l{layers}t{draws.between('steps', 1, 3)}mb{parts.batch()}"
    sizes += "".join(f"{name}{width}" for name in ("sic", "slc", "dhc", "dic"))
    about = f"alg:{cell} direction:{direction} activation:eltwise_tanh flags:"
    return parts.problem(tensors, sizes, about)


MAKERS: dict[str, Callable[[Parts], Problem]] = {
    "convolution": _convolution,
    "deconvolution": _convolution,
    "matmul": _matmul,
    "inner_product": _inner_product,
    "rnn": _rnn,
    "batch_normalization": _normalization,
    "layer_normalization": _normalization,
    "group_normalization": _normalization,
    "lrn": _lrn,
    "softmax": _softmax,
    "eltwise": _eltwise,
    "binary": _binary,
    "prelu": _prelu,
    "pooling": _pooling,
    "reduction": _reduction,
    "resampling": _resampling,
    "reorder": _reorder,
    "concat": _concat,
    "sum": _sum,
    "shuffle": _shuffle,
}
