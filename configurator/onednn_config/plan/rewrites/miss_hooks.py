"""Let misses.cpp see the outcome of each public function that creates a primitive descriptor.

That is where oneDNN refuses a problem or picks its implementation, and so where a trimmed library
can tell that it lacks something. `plan.misses` describes the other side.
"""

import re
from collections.abc import Mapping

from onednn_config.plan import misses
from onednn_config.plan.rewrites.rewrite import Original, Rewrite, as_arguments
from onednn_config.upstream import catalog

_CREATES = re.compile(
    r"^(\w+ (dnnl_\w+_primitive_desc_create\w*)\(([^{};]*)\)\s*\{)(.*?)^\}", re.M | re.S
)
_RESULT = re.compile(r"primitive_desc\w*_t \*\*\s*(\w+)")
_ENGINE = re.compile(r"engine_t \*\s*(\w+)")
_DESCRIPTOR = re.compile(r"memory_desc_t \*(const \*)?\s*(\w+)")


def _watched(file: Original) -> dict[str, str] | None:
    """Call each function's body through a pointer that misses.cpp sets, and tell it the outcome.

    The pointer is null for a primitive or a pass that was cut, so the linker drops that body. The
    source itself is the same for every selection, and so is its object.

    misses.cpp is given the primitive's name, whether the pass is backward, and the memory
    descriptors, from which it reads the problem's data types. Of an array of descriptors, as sum
    and concat take, it is given the first.

    Before:  status_t dnnl_x_primitive_desc_create(made, engine, src) { BODY }
    After:   status_t body_of_x(made, engine, src) { BODY }
             status_t dnnl_x_primitive_desc_create(made, engine, src) {
                 const auto outcome = gate_of_x ? gate_of_x(made, engine, src) : unimplemented;
                 const void *tensors[] = {src};
                 return onednn_config_created(outcome, "x", 0, made, engine, tensors, 1);
             }
    """
    primitive = file.path.rpartition("/")[2].removesuffix(".cpp")

    def wrap(function: re.Match[str]) -> str:
        head, name, parameters, body = function.groups()
        result, engine = _RESULT.search(parameters), _ENGINE.search(parameters)
        descriptors = [
            f"n > 0 && {each} ? {each}[0] : nullptr" if is_array else each
            for is_array, each in _DESCRIPTOR.findall(parameters)
        ]
        if not (result and engine and descriptors):
            raise LookupError
        arguments = f'"{primitive}", {int("_backward" in name)}, {result[1]}, {engine[1]}'
        gate, passed = misses.GATE + name, as_arguments(parameters)
        # Add no line break: oneDNN's own messages give line numbers, which should stay upstream's.
        return (
            f'extern "C" {head.replace(name, misses.BODY + name)}{body}}} '
            f'extern "C" decltype(&{name}) const {gate}; {" ".join(head.split())}'
            f" const auto outcome = {gate} ? {gate}({passed}) : dnnl_unimplemented;"
            f" const void *tensors[] = {{{', '.join(descriptors)}}};"
            f" return onednn_config_created(outcome, {arguments}, tensors, {len(descriptors)}); }}"
        )

    try:
        text, count = _CREATES.subn(wrap, file.text)
    except LookupError:
        return None
    return {file.path: misses.declaring(misses.CREATED, text)} if count else None


REWRITE = Rewrite(
    name="misses",
    saves="the checks of cut primitives, and does not say why it refuses a problem",
    places={
        catalog.OLDEST: tuple(
            f"src/common/{each.name}.cpp" for each in catalog.PRIMITIVES if not each.graph_only
        )
    },
    change=_watched,
    relies_on=lambda file: [head for head, *_ in _CREATES.findall(file.text)],
    is_fixed=True,
)


def gated(texts: Mapping[str, str]) -> list[str]:
    """The public functions that have a gate in the rewritten `texts`."""
    own = "".join(texts.get(path, "") for path in REWRITE.places[catalog.OLDEST])
    return re.findall(rf"const {misses.GATE}(\w+);", own)
