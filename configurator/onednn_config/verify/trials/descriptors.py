"""Make a recipe's memory descriptors, attributes and primitive descriptor."""

import ctypes
import math
import re
import struct
from collections.abc import Mapping
from dataclasses import replace

from onednn_config.verify.loader.capi import dims_array
from onednn_config.verify.loader.primitives import Descriptor, Engine, Primitive
from onednn_config.verify.trials import notation, quantized_rnn
from onednn_config.verify.trials.notation import Quantization, Spec, UnreadableError
from onednn_config.verify.trials.recipes import Recipe

MAX_ELEMENTS = 1 << 28

_RUNTIME_SIZE = -(1 << 63)
_CHOOSERS = ("convolution", "deconvolution", "inner_product")
"""Those whose backward passes are separate functions, and which take `any` for every tensor."""


def descriptor(engine: Engine, spec: Spec) -> Descriptor:
    if not 0 < math.prod(spec.dims) <= MAX_ELEMENTS:
        raise UnreadableError(f"a tensor is empty, or has over {MAX_ELEMENTS:,} elements")
    if spec.on_host:
        return engine.descriptor("create_host_scalar", spec.dtype)
    dims = [_RUNTIME_SIZE if spec.runtime >> axis & 1 else n for axis, n in enumerate(spec.dims)]
    if spec.free and not spec.runtime:
        return engine.tagged(dims, spec.dtype, "format_tag_any")
    if spec.opaque:
        raise UnreadableError("the log does not describe an opaque layout")
    plain = re.fullmatch("[a-l]*", spec.tag)
    if spec.tag and sorted(re.split("[0-9]", spec.tag)[0].lower()) != [
        *"abcdefghijkl"[: len(dims)]
    ]:
        raise UnreadableError(f"the layout {spec.tag[:40]} does not fit the sizes")
    if plain and not spec.runtime:
        made = engine.strided(dims, spec.dtype, spec.strides or _strides(spec))
    elif spec.strides and not spec.runtime:
        raise UnreadableError("no public function makes a blocked layout with gaps")
    elif f"dnnl_{spec.tag}" in engine.api.headers.constants:
        made = engine.tagged(dims, spec.dtype, spec.tag)
    else:
        made = _spelled(engine, spec)
    return _with_compensation(engine, made, spec.extra) if spec.extra else made


def _strides(spec: Spec) -> list[int]:
    order = [ord(letter) - ord("a") for letter in spec.tag]
    sizes = [spec.dims[axis] for axis in order]
    return [math.prod(sizes[order.index(axis) + 1 :]) for axis in range(len(order))]


def _spelled(engine: Engine, spec: Spec) -> Descriptor:
    """A layout with no public name, through a function that upstream exports for its tests."""
    api, handle = engine.api, ctypes.c_void_p()
    if address := api.address("dnnl_memory_desc_create_with_string_tag"):
        create = api.loaded.function(address, [False] * 5)
        shape = (len(spec.dims), dims_array(spec.dims), api.constant(spec.dtype))
        create(ctypes.byref(handle), *shape, spec.tag.encode())
    if not handle.value:
        raise UnreadableError(f"this library cannot make the layout {spec.tag[:40]}")
    return Descriptor(api, engine.own("memory_desc", handle.value))


def _with_compensation(engine: Engine, bare: Descriptor, extra: Mapping[str, float]) -> Descriptor:
    """Programs get such a descriptor from a primitive that the line does not name.

    So its fields are set in the serialized form, whose tail they are. The tail's length depends
    on the release: the right one makes room for exactly the sums that the masks ask for.
    """
    api, flags = engine.api, int(extra["f"])
    masks = [int(extra[name]) for name in ("s8m", "zpm") if name in extra]
    known = masks and not flags & ~0b1011
    if known and "dnnl_memory_desc_get_blob" in api.headers.functions:
        size = ctypes.c_size_t()
        api.call("memory_desc_get_blob", None, ctypes.byref(size), bare.handle)
        room = sum(4 * math.prod(notation.masked(bare.padded_dims, mask)) for mask in masks)
        adjust = extra.get("sa", 1.0 if flags & 0b10 else 0.0)
        fields = (flags, int(extra.get("s8m", 0)), adjust, int(extra.get("zpm", 0)))
        for tail in (128, 24):
            blob = ctypes.create_string_buffer(size.value)
            api.call("memory_desc_get_blob", blob, ctypes.byref(size), bare.handle)
            struct.pack_into("Qifi", blob, size.value - tail, *fields)
            made = engine.descriptor("create_with_blob", blob)
            if 0 <= made.size - bare.size - room < 4:
                return made
    raise UnreadableError(f"cannot make a layout with the extra flags f{flags}")


def quantization_spec(tensor: Spec, quantization: Quantization) -> Spec:
    """One value for each index of the masked axes, or for each group of the last ones."""
    dims = notation.masked(tensor.dims, quantization.mask)
    groups = (1,) * (len(dims) - len(quantization.groups)) + quantization.groups
    counts = tuple(-(-n // g) for n, g in zip(dims, groups, strict=True))
    return Spec(quantization.dtype, counts, on_host=quantization.on_host)


def operand(recipe: Recipe, index: int) -> tuple[str, Spec] | None:
    """The tensor that a post-op takes, if any."""
    kind, *given = recipe.attributes.post_ops[index]
    full = next(iter(recipe.outputs.values())).dims
    if kind == "prelu":
        dims = notation.masked(full, int(given[0]) if given else 0)
        channels_last = "a" + "cdefghijkl"[: len(dims) - 2] + "b" if len(dims) > 1 else ""
        return f"post_op:{index}|weights", Spec(dims=dims, tag=channels_last)
    if kind.startswith("binary_"):
        dtype, mask, tag, strides = (*given, "", "")[:4]
        dims, gaps = notation.masked(full, int(mask)), notation.dims(strides) if strides else ()
        return f"post_op:{index}|src_1", Spec(dtype, dims, tag, free=tag == "any", strides=gaps)
    return None


def condition(recipe: Recipe, index: int) -> tuple[str, Spec] | None:
    """The third tensor of a select post-op. A log omits it, so it gets the result's sizes."""
    if recipe.attributes.post_ops[index][0] != "binary_select":
        return None
    return f"post_op:{index}|src_2", Spec("s8", next(iter(recipe.outputs.values())).dims)


def parameters(given: list[str], *usual: float) -> list[float]:
    """The leading numbers of a post-op. A log leaves out those that have their usual value."""
    return [*map(float, given[: len(usual)]), *usual[len(given) :]]


def _post_ops(engine: Engine, recipe: Recipe) -> int:
    api = engine.api
    chain = engine.own("post_ops", api.new("post_ops_create"))
    for index, (kind, *given) in enumerate(recipe.attributes.post_ops):
        taken = operand(recipe, index)
        if kind == "sum" and given[2:] in ([], [recipe.outputs["dst"].dtype]):
            scale, zero_point = parameters(given, 1, 0)
            api.call("post_ops_append_sum", chain, scale, int(zero_point), (*given[2:], 0)[0])
        elif kind.startswith("eltwise_") and len(given) < 3:
            api.call("post_ops_append_eltwise", chain, kind, *parameters(given, 0, 0))
        elif kind == "prelu":
            api.call("post_ops_append_prelu", chain, int(given[0]) if given else 0)
        elif taken and (chooser := condition(recipe, index)):
            tensors = (descriptor(engine, each[1]).handle for each in (taken, chooser))
            api.call("post_ops_append_binary_v2", chain, kind, *tensors)
        elif taken:
            api.call("post_ops_append_binary", chain, kind, descriptor(engine, taken[1]).handle)
        else:
            raise UnreadableError(f"the post-op {':'.join([kind, *given])[:40]} is not supported")
    return chain


def _attributes(engine: Engine, recipe: Recipe) -> int:
    api = engine.api
    handle = engine.own("primitive_attr", api.new("primitive_attr_create"))

    def set_(what: str, *arguments: object) -> None:
        api.call(f"primitive_attr_set_{what}", handle, *arguments)

    for name, (value, *more) in recipe.attributes.modes.items():
        if name == "scratchpad":
            set_("scratchpad_mode", f"scratchpad_mode_{value}")
        elif name == "fpmath":
            set_(
                f"fpmath_mode{'_v2' if more else ''}", f"fpmath_mode_{value}", *[1] * len(more[:1])
            )
        elif name in ("acc-mode", "acc"):
            set_("accumulation_mode", f"accumulation_mode_{value}")
        elif name == "deterministic":
            set_("deterministic", 1)
        else:
            raise UnreadableError(f"the attribute {name[:40]} is not supported")
    for what, usual in (("scales", "f32"), ("zero_points", "s32")):
        for name, given in getattr(recipe.attributes, what).items():
            groups = (len(given.groups), dims_array(given.groups))
            if given.on_host:
                set_(f"{what}_v2", api.argument(name), given.mask, *groups, given.dtype, 1)
            elif given.groups or given.dtype != usual:
                set_(what, api.argument(name), given.mask, *groups, given.dtype)
            else:
                set_(f"{what}_mask", api.argument(name), given.mask)
    if rnn := quantized_rnn.of(recipe):
        set_("rnn_data_qparams", rnn.scale, rnn.shift)
        for name in ("weights", *{"weights_projection"} & recipe.inputs.keys()):
            set_(f"rnn_{name}_qparams", 1, 0, (ctypes.c_float * 1)(rnn.weights_scale))
    if recipe.attributes.post_ops:
        set_("post_ops", _post_ops(engine, recipe))
    return handle


def _primitive(
    engine: Engine, recipe: Recipe, direction: str, specs: Mapping[str, Spec], **values: object
) -> Primitive:
    tensors = {name: descriptor(engine, spec) for name, spec in specs.items()}
    flags = sum(map(engine.api.constant, recipe.flags))
    values |= {**recipe.values, "flags": flags, "attr": _attributes(engine, recipe)}
    function = "_".join(filter(None, (recipe.stem, direction)))
    return Primitive(engine, function, tensors, values, recipe.suffix)


def forward(engine: Engine, recipe: Recipe) -> Primitive:
    """The recipe's primitive, or for a backward one the forward pass that goes before it."""
    specs = recipe.inputs | recipe.outputs
    if not recipe.backward:
        direction = "" if recipe.prop_kind == "undef" else "forward"
        return _primitive(engine, recipe, direction, specs, prop_kind=recipe.prop_kind)
    if recipe.primitive not in _CHOOSERS:
        # A forward pass needs the layout of its source, and an rnn's wants other weights.
        chosen = ("weights_layer", "weights_iter", "weights_projection")
        specs = {name: replace(spec, free=name in chosen) for name, spec in specs.items()}
    return _primitive(engine, recipe, "forward", specs, prop_kind="forward_training")


def backward(engine: Engine, recipe: Recipe, hint: Primitive) -> Primitive:
    specs = recipe.inputs | recipe.outputs
    specs |= {
        f"diff_{name}": replace(recipe.gradients.get(name, spec), dims=spec.dims)
        for name, spec in specs.items()
    }
    direction = recipe.prop_kind if recipe.primitive in _CHOOSERS else "backward"
    values = {"prop_kind": recipe.prop_kind, "hint_fwd_pd": hint.handle}
    return _primitive(engine, recipe, direction, specs, **values)


def either(engine: Engine, recipe: Recipe) -> Primitive:
    """The recipe's own primitive, whichever its direction."""
    first = forward(engine, recipe)
    return backward(engine, recipe, first) if recipe.backward else first
