"""Pass the outcome of each public function that creates a primitive descriptor to misses.cpp."""

import re

from onednn_config import catalog
from onednn_config.plan import misses
from onednn_config.plan.rewrites.rewrite import Original, Rewrite

_CREATES = re.compile(
    r"^(\w+ (dnnl_\w+_primitive_desc_create\w*)\(([^{};]*)\)\s*\{)(.*?)^\}", re.M | re.S
)
_RESULT = re.compile(r"primitive_desc\w*_t \*\*\s*(\w+)")
_ENGINE = re.compile(r"engine_t \*\s*(\w+)")
_DESCRIPTOR = re.compile(r"memory_desc_t \*(const \*)?\s*(\w+)")


def _watched(file: Original) -> dict[str, str] | None:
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
        # The body keeps its lines, which oneDNN's own messages name.
        return (
            f"{head} const auto outcome = [&]() -> dnnl_status_t {{{body} }}();"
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
    saves="quiet about the problems that it refuses",
    places={
        catalog.OLDEST: tuple(
            f"src/common/{each.name}.cpp" for each in catalog.PRIMITIVES if not each.graph_only
        )
    },
    change=_watched,
    is_fixed=True,
)
