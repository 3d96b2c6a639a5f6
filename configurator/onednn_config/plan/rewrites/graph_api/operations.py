"""Leave out the code of the Graph API's internal operations whose primitive was cut.

The backend lowers a partition to operations of its own. A table gives each a function that chooses
its layouts and one that makes it executable, and so links them all. Both begin by creating the
operation's primitive descriptor, which throws if that primitive or pass was cut. Here they throw at
once, and `guards` turns that into `unimplemented` as before.
"""

import re

from onednn_config.plan import misses
from onednn_config.plan.rewrites.rewrite import Original, Rewrite
from onednn_config.selection.model import Resolution
from onednn_config.upstream import catalog
from onednn_config.upstream.catalog import OLDEST

_FUNCTION = re.compile(r"executable_creator<(\w+)_executable_t>|\blayout_propagator_for_(\w+)")
_OPERATION = re.compile(r"([a-z]+)(?:_fwd|(_bwd(?:_data|_weights)?))?")
_NOT_ALWAYS_CREATED = ("reorder", "binary", "matmul", "sdpa", "gated_mlp")
"""These need no primitive for an empty tensor, or are removed later, or have a second kernel."""
_THROWING = f"""\
#include "oneapi/dnnl/dnnl_common.hpp"
{misses.NOT_BUILT}
template <const char *cut, const char *flags, typename result_t, typename... arguments_t>
static result_t left_out(arguments_t...) {{
    throw dnnl::error(onednn_config_not_built(cut, flags), cut);
}}
"""


def _lack(operation: str, resolution: Resolution) -> tuple[str, str] | None:
    """What an operation such as `pool_bwd` needs that was cut, and the flags that add it."""
    parts = _OPERATION.fullmatch(operation)
    found = parts and catalog.find(parts[1], catalog.PRIMITIVES)
    if not parts or not found or found.name in _NOT_ALWAYS_CREATED:
        return None
    if found.name not in resolution.primitives:
        return found.name, f"--with {found.name}"
    if parts[2] and not resolution.has_pass(found.name, parts[2].replace("_bwd", "backward")):
        return "backward passes", "--workload training"
    return None


def _throwing(file: Original) -> dict[str, str] | None:
    """Put a function that throws in the place of each function of such an operation.

    Before:  table = { {pooling, make<pooling_t>}, {matmul, make<matmul_t>} };
    After:   table = { {pooling, decltype(&make<pooling_t>)(left_out<...>)}, {matmul, ...} };
    """
    names: dict[str, str] = {}

    def replaced(function: re.Match[str]) -> str:
        if not (lack := _lack(function[1] or function[2], file.resolution)):
            return function[0]
        words = (names.setdefault(text, f"left_out_text{len(names)}") for text in lack)
        return f"(decltype(&{function[0]})(left_out<{', '.join(words)}>))"

    text, count = _FUNCTION.subn(replaced, file.text)
    if not names:
        return {} if count else None
    words = (f"static const char {name}[] = {misses.literal(of)};\n" for of, name in names.items())
    return {file.path: f"{_THROWING}{''.join(words)}#line 1\n{text}"}


REWRITE = Rewrite(
    name="Graph API operations",
    saves="the Graph API's code for primitives that were cut",
    places={
        OLDEST: ("src/graph/backend/dnnl/dnnl_op_def.hpp",),
        (3, 12): ("src/graph/backend/dnnl/op_executable.cpp",),
    },
    change=_throwing,
    relies_on=lambda file: sorted({found[0] for found in _FUNCTION.finditer(file.text)}),
    is_wanted=lambda resolution: (
        resolution.graph is not None
        and (not resolution.all_primitives or resolution.workload == "inference")
    ),
)
