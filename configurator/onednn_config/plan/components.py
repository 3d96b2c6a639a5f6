"""The component graph: what reaches each source, and the component that makes it part of."""

from collections.abc import Iterable, Mapping
from functools import cache

from onednn_config.plan import scan
from onednn_config.plan.commands import GENERATED
from onednn_config.plan.index import Index
from onednn_config.plan.plan import Link
from onednn_config.target import Target

CORE = "core"
_GENERIC_FOLDERS = {"src", "cpu", "utils"}


class Graph:
    """Reachability over an Index, with `texts` compiled in place of the tree's files."""

    def __init__(self, index: Index, texts: Mapping[str, str]) -> None:
        self._index = index
        self._texts = texts
        self.needs = cache(self._needs)

    def _needs(self, source: str) -> dict[str, str]:
        if source in self._texts:
            return self._index.needs(scan.read(self._texts[source]).words, source)
        return self._index.needs_of(source)

    def reach(self, roots: Mapping[str, str], stop: Iterable[str] = ()) -> dict[str, Link]:
        """All that `roots` need, each by a shortest chain, without entering `stop`."""
        closed = set(stop)
        links = {root: Link(None, reason) for root, reason in roots.items()}
        queue = list(roots)
        for source in queue:
            for needed, name in self.needs(source).items():
                if needed not in links and needed not in closed:
                    links[needed] = Link(source, name)
                    queue.append(needed)
        return links


def owners(
    index: Index, core: Iterable[str], lists: Mapping[str, str]
) -> dict[str, frozenset[str]]:
    """For each source, the primitives whose untrimmed lists reach it, or CORE.

    This depends on the tree and not on what is selected, which keeps unity groups stable.
    """
    graph = Graph(index, {})
    always = graph.reach(dict.fromkeys(core, ""), stop=lists)
    found: dict[str, set[str]] = {source: {CORE} for source in always}
    for primitive in sorted(set(lists.values())):
        roots = {path: "" for path, name in lists.items() if name == primitive}
        for source in graph.reach(roots, stop={*always, *lists}):
            found.setdefault(source, set()).add(primitive)
    return {source: frozenset(names) for source, names in found.items()}


def passes(index: Index, core: Iterable[str], lists: Iterable[str]) -> dict[str, str]:
    """The sources that forward passes reach, and those that backward-data adds to them.

    Grouping them apart lets inference, deconvolution and training share their objects.
    """
    found: dict[str, str] = {}
    for name, later in (("backward data", "bwd_w"), ("forward", "bwd")):
        texts = {p: " ".join(w for w in index.facts(p).words if later not in w) for p in lists}
        found |= dict.fromkeys(Graph(index, texts).reach(dict.fromkeys([*core, *texts], "")), name)
    return found


def component(source: str, owned_by: frozenset[str], target: Target) -> str:
    """'core', a primitive, a part of the GPU engine, or a shared family, named after its folder."""
    folders = source.removeprefix(target.architecture.kernel_folder).split("/")[:-1]
    if folders[:2] == ["src", "graph"]:
        return "graph"
    if source.startswith(GENERATED):
        return "OpenCL kernels"
    if source.startswith("src/gpu/"):
        # Its files are small beside their headers. A unit for each primitive takes twice the time.
        return "GPU generators" if "jit" in folders else "GPU primitives"
    if len(owned_by) == 1:
        return next(iter(owned_by))
    family = [folder for folder in folders if folder not in _GENERIC_FOLDERS]
    return f"shared {family[0] if family else 'kernels'}"
