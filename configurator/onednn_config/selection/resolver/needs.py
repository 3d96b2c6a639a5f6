"""Follow the catalog's needs from what was chosen to everything that is in."""

from collections.abc import Iterator

from onednn_config.selection.model import Cause, Member, Selection
from onednn_config.upstream import catalog, releases
from onednn_config.util.errors import InputError


def close(
    selection: Selection, release: str, chosen: list[str], available: list[str]
) -> tuple[dict[str, Member], Member | None]:
    """The primitives that are in, in the catalog's order, and the Graph API if it is."""
    inside = set(chosen)
    while True:
        graph = _graph(selection, inside, everything=inside.issuperset(available))
        causes: dict[str, list[Cause]] = {}
        for name, cause in _causes(selection, release, chosen, inside, graph is not None):
            if name in available and (cause.forced or name not in selection.without):
                causes.setdefault(name, []).append(cause)
        if inside.issuperset(causes):
            break
        inside.update(causes)
    members = {
        name: _member(name in chosen, causes.get(name, [])) for name in available if name in inside
    }
    for name in selection.without:
        if name in members:
            raise _cannot_leave_out(selection, name, members)
    return members, graph


def _member(chosen: bool, causes: list[Cause]) -> Member:
    if chosen:
        return Member("chosen", tuple(causes))
    return Member("forced" if any(cause.forced for cause in causes) else "implied", tuple(causes))


def _graph(selection: Selection, inside: set[str], everything: bool) -> Member | None:
    causes = [
        Cause(primitive.name, False, "it has no other public API")
        for primitive in catalog.PRIMITIVES
        if primitive.graph_only and primitive.name in inside
    ]
    if selection.graph or (selection.graph is None and (causes or everything)):
        return _member(bool(selection.graph) or everything, causes)
    return None


def _causes(
    selection: Selection, release: str, chosen: list[str], inside: set[str], graph: bool
) -> Iterator[tuple[str, Cause]]:
    version = catalog.parse_version(release)
    engines = {None: True, "cpu": selection.cpu_isa != "none", "gpu": bool(selection.gpu_isa)}
    for need in catalog.NEEDS:
        if (
            need.primitive in (chosen if need.chosen_only else inside)
            and engines[need.engine]
            and need.since <= version
            and (graph or not need.with_graph)
            and (selection.workload == "training" or not need.training_only)
        ):
            for name in need.needs:
                yield name, Cause(need.primitive, need.forced, need.reason)
    if graph:
        yield "reorder", Cause("graph", True, catalog.GRAPH_NEEDS_REORDER)
    if engines["gpu"] and version == (3, 12):
        yield "sdpa", Cause("gpu", True, catalog.GPU_NEEDS_SDPA)


def _cannot_leave_out(selection: Selection, name: str, members: dict[str, Member]) -> InputError:
    member = members[name]
    forcing = [name]
    for current in forcing:
        if current in members:
            forcing += [by for by in members[current].forced_by if by not in forcing]
    reasons = "; ".join(f"{c.by} forces it: {c.reason}" for c in member.causes if c.forced)
    if "gpu" in forcing:
        way = "give --source a tree of" if selection.source_facts else "use --onednn"
        fix = f"{way} {releases.NEWEST}"
    else:
        fix = f"leave out what forces it too: --without {','.join(forcing)}"
    return InputError(f"{name} cannot be left out. {reasons}", f"Keep it, or {fix}")
