"""Show that each primitive is in or out as promised, and that it computes."""

from collections.abc import Callable, Iterator
from functools import partial

from onednn_config.loading.capi import Api, RefusedError
from onednn_config.loading.child import FAILED, Outcome, Step
from onednn_config.loading.primitives import Descriptor, Engine, Primitive
from onednn_config.verify import references
from onednn_config.verify.cases import CASES, Case
from onednn_config.verify.promise import OK, OUT, Promise


def steps(api: Api, promise: Promise, engine: str, trouble: str = FAILED) -> Iterator[Step]:
    """The CPU computes every forward case. A GPU only creates it."""
    for case in CASES:
        name = f"{engine} {case.title}"
        create = partial(_create, api, engine, case)
        if case.primitive not in promise.primitives:
            yield Step(name, partial(expect_unimplemented, create))
            continue
        if engine == "gpu":
            yield Step(name, create, trouble)
        else:
            yield Step(name, partial(_compute, api, case, free=False))
            # Plain layouts often miss the fastest kernel. An rnn's own layout may be opaque.
            if case.free and case.primitive != "rnn":
                yield Step(f"{name}, any layout", partial(_compute, api, case, free=True))
        for direction in case.backward:
            backward = partial(create, direction)
            if _has_backward(promise, case, direction):
                yield Step(f"{name}, {direction}", backward, trouble)
            else:
                yield Step(f"{name}, {direction}", partial(expect_unimplemented, backward), trouble)


def _has_backward(promise: Promise, case: Case, direction: str) -> bool:
    if case.primitive == "shuffle":
        return True  # One class serves both directions, so no workload removes it.
    if (case.primitive, direction) == ("convolution", "backward_data"):
        return promise.backward_data
    return promise.training


def expect_unimplemented(attempt: Callable[[], Outcome]) -> Outcome:
    try:
        _, _, implementation = attempt()
    except RefusedError as error:
        if error.status != "unimplemented":
            raise
        return OUT, "unimplemented, as it should be", ""
    return FAILED, "the manifest leaves it out, but the library has it", implementation


def _describe(engine: Engine, case: Case, direction: str, *, free: bool) -> Primitive:
    tensors = {
        name: engine.tagged(dims, "f32", "format_tag_any")
        if free and name in case.free
        else engine.strided(dims, "f32")
        for name, dims in case.tensors.items()
    }
    if case.primitive == "reorder":
        tensors["dst"] = engine.tagged(case.tensors["dst"], "f32", "acdb")
    if direction == "forward":
        values = {"prop_kind": "forward_inference", **case.values}
        return Primitive(engine, case.function(), tensors, values)
    values = {"prop_kind": "forward_training", **case.values}
    hint = Primitive(engine, case.function(), tensors, values)
    tensors |= {f"diff_{name}": descriptor for name, descriptor in tensors.items()}
    values |= {"prop_kind": "backward", "hint_fwd_pd": hint.handle}
    return Primitive(engine, case.function(direction), tensors, values)


def _create(api: Api, kind: str, case: Case, direction: str = "forward") -> Outcome:
    with Engine(api, kind) as engine:
        primitive = _describe(engine, case, direction, free=True)
        try:
            primitive.create()
        except RefusedError as error:
            # Not `unimplemented` in the sense of left out: the implementation is in the list.
            status = f"{error.status} for {primitive.implementation}"
            raise RefusedError("primitive_create", status) from None
        return OK, "created", primitive.implementation


def _offsets(descriptor: Descriptor) -> list[int]:
    """The offset of each element, in row-major order."""
    offsets, layout = [0], descriptor.layout
    assert layout, "the cases leave no opaque layout to the library"
    for axis, size in enumerate(descriptor.dims):
        steps = layout.offsets(axis, size)
        offsets = [start + step for start in offsets for step in steps]
    return offsets


def _compute(api: Api, case: Case, *, free: bool) -> Outcome:
    *sources, result = case.tensors
    given = {name: references.sample(name, case.tensors[name]) for name in sources}
    with Engine(api, "cpu") as engine:
        primitive = _describe(engine, case, "forward", free=free)
        memories = {
            name: engine.memory(descriptor)
            for name in (*case.tensors, "workspace")
            if (descriptor := primitive.descriptor(name))
        }
        for name, tensor in given.items():
            with memories[name].mapped() as view:
                floats, offsets = view.cast("f"), _offsets(memories[name].descriptor)
                for offset, value in zip(offsets, tensor.values(), strict=True):
                    floats[offset] = value
        primitive.bind(memories)()
        with memories[result].mapped() as view:
            floats = view.cast("f")
            got = [floats[offset] for offset in _offsets(memories[result].descriptor)]
        wanted = (case.reference(given, at) for at in references.indices(case.tensors[result]))
        wrong = references.disagreement(got, wanted)
        return FAILED if wrong else OK, wrong or "right numbers", primitive.implementation
