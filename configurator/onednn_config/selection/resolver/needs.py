"""Follow the catalog's needs from what was chosen to everything that is in, engine by engine."""

from collections.abc import Iterator

from onednn_config.selection.model import Cause, Member, Selection
from onednn_config.upstream import catalog, releases
from onednn_config.upstream.catalog import Engine
from onednn_config.util.errors import InputError


def close(
    selection: Selection, release: str, chosen: list[str], available: list[str]
) -> tuple[dict[str, Member], Member | None]:
    """The primitives that are in, in the catalog's order, and the Graph API if it is."""
    is_built: dict[Engine, object] = {"cpu": selection.cpu_isa != "none", "gpu": selection.gpu_isa}
    on = {engine: set(chosen) for engine in is_built if is_built[engine]}
    while True:
        inside, before = set[str]().union(*on.values()), sum(map(len, on.values()))
        is_everything = inside.issuperset(available)
        graph = _graph(selection, inside, is_everything)
        causes: dict[str, list[Cause]] = {}
        for name, cause, engines in _causes(selection, release, chosen, on, graph is not None):
            if name in available and (cause.forced or name not in selection.without):
                causes.setdefault(name, []).append(cause)
                for engine in on if _serves_both(name) else engines:
                    on[engine].add(name)
        if sum(map(len, on.values())) == before:
            break

    def only_on(name: str) -> Engine | None:
        having = [engine for engine in on if name in on[engine]]
        return None if is_everything or len(having) == len(on) else having[0]

    members = {
        name: _member(name in chosen, causes.get(name, []), only_on(name))
        for name in available
        if name in inside
    }
    for name in selection.without:
        if name in members:
            raise _cannot_leave_out(selection, name, members)
    return members, graph


def _serves_both(name: str) -> bool:
    """Data moves between the engines by reorder, and the Graph API's patterns are for both."""
    return name == "reorder" or catalog.PRIMITIVE[name].graph_only


def _member(chosen: bool, causes: list[Cause], only_on: Engine | None = None) -> Member:
    if chosen:
        return Member("chosen", tuple(causes))
    is_forced = any(cause.forced for cause in causes)
    return Member("forced" if is_forced else "implied", tuple(causes), only_on)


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
    selection: Selection, release: str, chosen: list[str], on: dict[Engine, set[str]], graph: bool
) -> Iterator[tuple[str, Cause, list[Engine]]]:
    """What the primitives `on` each engine need, why, and on which engines."""
    version = catalog.parse_version(release)
    for need in catalog.NEEDS:
        engines = [e for e in on if need.engine in (None, e) and need.primitive in on[e]]
        if (
            engines
            and (need.primitive in chosen or not need.chosen_only)
            and need.since <= version
            and (graph or not need.with_graph)
            and (selection.workload == "training" or not need.training_only)
        ):
            for name in need.needs:
                yield name, Cause(need.primitive, need.forced, need.reason), engines
    if graph:
        yield "reorder", Cause("graph", True, catalog.GRAPH_NEEDS_REORDER), [*on]
    if "gpu" in on and version == (3, 12):
        yield "sdpa", Cause("gpu", True, catalog.GPU_NEEDS_SDPA), [*on]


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
