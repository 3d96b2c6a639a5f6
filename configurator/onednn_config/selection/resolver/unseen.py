"""What `--unseen` adds to a selection: all that the program can call, and did not.

A selection names the work that runs at full speed. With `slow` or `fast`, the library is built from
a wider selection, which decides the defines and what verification requires. `fast` cuts nothing
from the wider selection. `slow` trims the chosen work as `refuse` does, and keeps a few general
implementations for the added work (`plan.trim.general`).
"""

from dataclasses import replace

from onednn_config.selection.model import UNSEEN, Cause, Member, Resolution, Selection
from onednn_config.upstream import api_functions, catalog, optional_apis

_CAUSE = Cause(UNSEEN, False, "the program can call it")


def callable_through(functions: frozenset[str]) -> list[str]:
    """The value of `callable` for a program that imports these `functions` of oneDNN."""
    if api_functions.any_internal(functions):
        return ["all"]  # An internal function may reach anything.
    created = list(filter(None, map(api_functions.created_by, functions)))
    apis = optional_apis.among(functions)
    return [
        *(each.primitive for each in created),
        *(["training"] if any(each.backward for each in created) else []),
        *(["blas"] if any(map(api_functions.is_blas, functions)) else []),
        *(name for name in ("graph", "ukernel") if name in apis),
    ]


def _callable(selection: Selection) -> set[str]:
    if selection.callable is not None:
        return set(selection.callable)
    # A program cannot link to an optional API that the library has no functions for.
    apis = {"graph", "ukernel"}.intersection(selection.stubs)
    return {*selection.release.primitives, "training", "blas", *apis}


def widened(chosen: Resolution, selection: Selection) -> Selection:
    """`selection` with the callable work added. `chosen` is its resolution without that work."""
    release, reach, is_fast = selection.release, _callable(selection), selection.unseen == "fast"
    has_graph = chosen.graph is not None or ("graph" in reach and selection.graph is not False)
    # A graph can hold any operation. With `slow`, the caller runs those that have no pattern.
    if is_fast and has_graph:
        reach |= {*release.primitives, "training"}
    added = {name for name in reach if is_fast or not catalog.PRIMITIVE[name].graph_only}
    names = added.union(chosen.primitives) - set(selection.without)
    options = dict(selection.options)
    if "ukernel" in reach and chosen.has_cpu and release.has(catalog.UKERNEL):
        options.setdefault(catalog.UKERNEL.spelled, "ON")
    wider = replace(
        selection,
        onednn=chosen.onednn,
        unseen="refuse",
        primitives=tuple(name for name in release.in_order("primitives") if name in names),
        workload="training" if "training" in reach else selection.workload,
        dtypes=None,
        post_ops=None,
        graph=has_graph,
        options=tuple(sorted(options.items())),
    )
    if not is_fast:
        return wider
    blas = True if "blas" in reach and selection.blas is None else selection.blas
    return replace(wider, implementations=(), gpu_implementations=(), picks=(), blas=blas)


def explained(wide: Resolution, chosen: Resolution, selection: Selection) -> Resolution:
    """`wide` as the resolution of `selection`. What the user did not choose says why it is in."""

    def member(own: Member | None, wider: Member) -> Member:
        if own:
            forcing = tuple(c for c in wider.causes if c.forced and c not in own.causes)
            is_now_forced = forcing and own.state == "implied"
            return Member("forced" if is_now_forced else own.state, (*own.causes, *forcing))
        if wider.state != "chosen":
            return wider
        return Member("forced" if wider.forced_by else "implied", (_CAUSE, *wider.causes))

    return replace(
        wide,
        selection=selection,
        primitives={n: member(chosen.primitives.get(n), m) for n, m in wide.primitives.items()},
        graph=wide.graph and member(chosen.graph, wide.graph),
        notes=tuple(dict.fromkeys((*chosen.notes, *wide.notes))),
    )
