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
_OPERATIONS = "src/graph/backend/dnnl/dnnl_opset.hpp"

_REGISTRATION = re.compile(r"^ +DNNL_BACKEND_REGISTER_PATTERN_CALL\(\s*(\w+),[^;]*;", re.MULTILINE)
_INTERNAL_OPERATIONS = re.compile(r"^ +register_dnnl_opset_schema\(\);", re.MULTILINE)
"""Registering the backend's internal operations links their code, which no pattern would use."""


def _is_subset(resolution: Resolution) -> bool:
    """Whether the Graph API is built while a primitive, data type or implementation is left out."""
    chosen = at_full_speed(resolution)
    trimmed = chosen.dtypes is not None or any(map(chosen.selection.recorded, TRIM_OF))
    is_whole = chosen.graph and chosen.all_primitives and not trimmed
    return resolution.graph is not None and not is_whole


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
        guarded = guards.saying_that_it_has_no_patterns(guarded)
    if guarded is None or not _REGISTRATION.search(backend.text):
        return None
    texts = {INTERFACE: guarded}
    emptied = set()
    for file in sorted((backend.root / PATTERNS).glob("*.cpp")):
        path = f"{PATTERNS}/{file.name}"
        group = patterns.parse(backend.read(path))
        dropped = [p for p in group.patterns if not (resolution.graph and p.runs_with(resolution))]
        if dropped and len(dropped) == len(group.patterns):
            emptied.add(group.name)
            # Empty the file as well as unregister it. Otherwise the planner could still read the
            # names of its kernels there, and compile them.
            texts[path] = "// None of this file's patterns can run with this selection.\n"
        elif dropped:
            texts[path] = group.without(dropped)
    if emptied:
        texts[BACKEND] = _REGISTRATION.sub(lambda m: "" if m[1] in emptied else m[0], backend.text)
    if not resolution.graph:
        texts[BACKEND] = _INTERNAL_OPERATIONS.sub("", texts.get(BACKEND, backend.text))
    return texts


REWRITE = Rewrite(
    name="Graph API subset",
    saves="every fusion pattern",
    places={OLDEST: (BACKEND,)},
    change=_subset,
    relies_on=lambda backend: (
        *guards.places(backend.read(INTERFACE)),
        *spans.statements(backend.read(_OPERATIONS), r"void register_dnnl_opset_schema\b"),
        *spans.macros(backend.read(f"{PATTERNS}/fusions.hpp"), r"DNNL_BACKEND_REGISTER_\w+"),
        *spans.macros(backend.text, r"DNNL_BACKEND_REGISTER_\w+"),
    ),
    is_wanted=_is_subset,
    way_out="Add --without graph, keep every primitive and data type, or use another source.",
)
