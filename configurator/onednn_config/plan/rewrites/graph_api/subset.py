"""The rewrite that filters the patterns and guards the partitions."""

import re

from onednn_config.plan.rewrites.graph_api import guards, patterns
from onednn_config.plan.rewrites.rewrite import Original, Rewrite
from onednn_config.selection.model import TRIM_OF, Resolution
from onednn_config.selection.resolver import at_full_speed
from onednn_config.upstream import spans
from onednn_config.upstream.catalog import OLDEST

BACKEND = "src/graph/backend/dnnl/dnnl_backend.cpp"
PATTERNS = "src/graph/backend/dnnl/patterns"
INTERFACE = "src/graph/interface/partition.cpp"

_REGISTRATION = re.compile(r"^ +DNNL_BACKEND_REGISTER_PATTERN_CALL\(\s*(\w+),[^;]*;", re.MULTILINE)
_REGISTERS_ITSELF = re.compile(r"^(\w+) register_dnnl_backend\(\) \{", re.MULTILINE)


def _is_subset(resolution: Resolution) -> bool:
    """Whether the Graph API is built while a primitive, data type or implementation is left out."""
    chosen = at_full_speed(resolution)
    trimmed = chosen.dtypes is not None or any(map(chosen.selection.recorded, TRIM_OF))
    is_whole = chosen.graph and chosen.all_primitives and not trimmed
    return resolution.graph is not None and not is_whole


def _without_a_backend(backend: Original, guarded: str) -> dict[str, str] | None:
    """Leave only the backend that calls every operation unsupported.

    Before:  /* The backend's passes and kernels. */ status_t register_backend() { add(backend); }
    After:   status_t register_backend() { return status_t(); }
    """
    registers = _REGISTERS_ITSELF.search(backend.text)
    if not (registers and (interface := guards.saying_that_it_has_no_patterns(guarded))):
        return None
    # The result is `void` or a status whose zero is success, by the release.
    function = f"{registers[0]} return {registers[1]}(); }}"
    inside = f"namespace dnnl {{ namespace impl {{ namespace graph {{\n{function}\n}} }} }}\n"
    return {INTERFACE: interface, BACKEND: f'#include "graph/interface/backend.hpp"\n{inside}'}


def _subset(backend: Original) -> dict[str, str] | None:
    """Drop the patterns that cannot run, unregister each file that has none left, and add guards.

    The example is for a library with matmul and without pooling. `guards.guarded` shows the guards.

    Before:  REGISTER_PATTERN(matmul_relu).kernel(matmul_t);
             REGISTER_PATTERN(pool_add).kernel(pooling_t);
    After:   REGISTER_PATTERN(matmul_relu).kernel(matmul_t);
    """
    resolution, guarded = at_full_speed(backend.resolution), guards.guarded(backend.read(INTERFACE))
    # `--unseen slow` keeps the API for a program that can call it, and its caller runs the graph.
    if guarded and not resolution.graph:
        return _without_a_backend(backend, guarded)
    if guarded is None or not _REGISTRATION.search(backend.text):
        return None
    texts = {INTERFACE: guarded}
    emptied = set()
    for file in sorted((backend.root / PATTERNS).glob("*.cpp")):
        path = f"{PATTERNS}/{file.name}"
        group = patterns.parse(backend.read(path))
        dropped = [pattern for pattern in group.patterns if not pattern.runs_with(resolution)]
        if dropped and len(dropped) == len(group.patterns):
            emptied.add(group.name)
            # Empty the file as well as unregister it. Otherwise the planner could still read the
            # names of its kernels there, and compile them.
            texts[path] = "// None of this file's patterns can run with this selection.\n"
        elif dropped:
            texts[path] = group.without(dropped)
    if emptied:
        texts[BACKEND] = _REGISTRATION.sub(lambda m: "" if m[1] in emptied else m[0], backend.text)
    return texts


REWRITE = Rewrite(
    name="Graph API subset",
    saves="every fusion pattern",
    places={OLDEST: (BACKEND,)},
    change=_subset,
    relies_on=lambda backend: (
        *guards.guarded_heads(backend.read(INTERFACE)),
        *spans.macros(backend.read(f"{PATTERNS}/fusions.hpp"), r"DNNL_BACKEND_REGISTER_\w+"),
        *spans.macros(backend.text, r"DNNL_BACKEND_REGISTER_\w+"),
    ),
    is_wanted=_is_subset,
    way_out="Add --without graph, keep every primitive and data type, or use another source.",
)
