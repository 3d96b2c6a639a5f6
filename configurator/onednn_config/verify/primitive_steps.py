"""Show that each primitive is in or out as promised, and that it computes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from onednn_config.upstream import catalog, post_ops
from onednn_config.verify.cases import CASES, Case
from onednn_config.verify.loader.capi import Api, RefusedError
from onednn_config.verify.loader.child import FAILED, NOTED, Outcome, Step
from onednn_config.verify.loader.primitives import Engine
from onednn_config.verify.promise import (
    CREATED,
    NOT_RUN,
    OK,
    OUT,
    RIGHT_NUMBERS,
    TOLERANCE,
    Promise,
    judged,
)
from onednn_config.verify.trials import descriptors
from onednn_config.verify.trials.trial import Trial


def steps(
    api: Api, promise: Promise, engine: str, trouble: str = FAILED, *, computes: bool = True
) -> Iterator[Step]:
    """A real device computes every case. A simulated one only creates it."""
    untried = (NOT_RUN, "this tool does not know the primitive, so it has no case to try", "")
    for primitive in promise.primitives:
        if primitive not in catalog.PRIMITIVE:
            yield Step(f"{engine} {primitive}", lambda: untried)
    lacking = promise.lacking_on_cpu if engine == "cpu" else promise.lacking_on_gpu
    for case in _served(promise, engine):
        name = f"{engine} {case.title}"
        create = partial(_create, api, engine, case)
        if case.primitive not in promise.primitives or case.primitive in lacking:
            yield Step(name, partial(expect_unimplemented, create))
            continue
        compute = partial(_compute, api, engine, case)
        if not computes:
            yield Step(name, create, trouble)
        else:
            yield Step(name, partial(compute, free=False), trouble)
            # Plain layouts often miss the fastest kernel. An rnn's own layout may be opaque.
            if case.free and case.primitive != "rnn":
                yield Step(f"{name}, any layout", partial(compute, free=True), trouble)
            dtypes = [dtype for dtype in case.other_types if dtype in promise.dtypes]
            if engine == "cpu" and dtypes:
                yield Step(f"{name}, other types", partial(_compute_in, api, case, dtypes))
        for direction in case.backward:
            backward = partial(create, direction)
            if [case.primitive, direction] in promise.lacking_passes:
                backward = partial(expect_unimplemented, backward)
            elif computes:
                backward = partial(compute, direction, free=True)
            yield Step(f"{name}, {direction}", backward, trouble)


def _served(promise: Promise, engine: str) -> Iterator[Case]:
    """`CASES`, with relu in the place of an eltwise algorithm that `--post-ops` leaves out."""
    for case in CASES:
        algorithm = case.values["alg_kind"] if case.primitive == "eltwise" else ""
        is_cut = engine == "cpu" and post_ops.name_of(str(algorithm)) in promise.cut_post_ops
        yield replace(case, values={**case.values, "alg_kind": "eltwise_relu"}) if is_cut else case


def expect_unimplemented(attempt: Callable[[], Outcome]) -> Outcome:
    try:
        _, _, implementation = attempt()
    except RefusedError as error:
        if error.status != "unimplemented":
            raise
        return OUT, "unimplemented, as it should be", ""
    return FAILED, "the manifest leaves it out, but the library has it", implementation


def all_refused(api: Api) -> Outcome:
    for case in CASES:
        if expect_unimplemented(partial(_create, api, "cpu", case))[0] != OUT:
            return FAILED, f"it is given {case.title}", ""
    return OK, "it is refused every primitive", ""


def _create(api: Api, kind: str, case: Case, direction: str = "forward_inference") -> Outcome:
    with Engine(api, kind) as engine:
        primitive = descriptors.either(engine, case.recipe(direction, free=True))
        try:
            primitive.create()
        except RefusedError as error:
            # Not `unimplemented` in the sense of left out: the implementation is in the list.
            status = f"{error.status} for {primitive.implementation}"
            raise RefusedError("primitive_create", status) from None
        return OK, CREATED, primitive.implementation


def _compute(
    api: Api, kind: str, case: Case, direction: str = "forward_inference", *, free: bool
) -> Outcome:
    with Engine(api, kind) as engine:
        trial = Trial(engine, case.recipe(direction, free=free))
        return judged(trial.check(TOLERANCE), trial.primitive.implementation)


def _compute_in(api: Api, case: Case, dtypes: Sequence[str]) -> Outcome:
    """A refusal is no failure: a whole oneDNN also has each type only for some primitives and CPUs.

    `verify --against` tells those refusals from others.
    """
    right, refused = [], []
    for dtype in dtypes:
        with Engine(api, "cpu") as engine:
            if not (trial := _trial_in(engine, case, dtype)):
                refused.append(dtype)
                continue
            if fault := trial.check():
                return judged(f"for {dtype}, {fault}", trial.primitive.implementation)
            right.append(dtype)
    if not right:
        return NOTED, f"it takes none of {', '.join(refused)} on this CPU", ""
    return OK, f"{RIGHT_NUMBERS} for {', '.join(right)}", ""


def _trial_in(engine: Engine, case: Case, dtype: str) -> Trial | None:
    """The case in the layouts that the library prefers, else in plain layouts, else None.

    Some preferred layouts can be filled only by a reorder, which the selection may have cut.
    """
    for free in (True, False):
        try:
            return Trial(engine, case.recipe(free=free, dtype=dtype))
        except RefusedError as error:
            if "primitive_desc_create" not in error.function:
                raise
    return None
