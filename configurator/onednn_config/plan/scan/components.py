"""Find the sources that a selection reaches, and sort them into components.

A source is reached if a root needs it, directly or not. The roots are chiefly the public API and
the implementation lists. A source's owners are the primitives whose lists reach it before any
trimming. Its component is the named part of the library that it belongs to, and mostly follows from
its owners:

    reached from the public API alone              "core"
    owned only by pooling                          "pooling"
    in the folder brgemm, with several owners      "shared brgemm"

A unity group never spans two components.
"""

from collections.abc import Iterable, Mapping
from functools import cache

from onednn_config.machine.target import Target
from onednn_config.plan.commands import GENERATED
from onednn_config.plan.plan import Link
from onednn_config.plan.scan import scanner
from onednn_config.plan.scan.index import Index

CORE = "core"
_GENERIC_FOLDERS = {"src", "cpu", "utils"}


class Graph:
    """Which source needs which. `texts`, such as trimmed lists, stand in for the tree's files."""

    def __init__(self, index: Index, texts: Mapping[str, str]) -> None:
        self._index = index
        self._texts = texts
        self.needs = cache(self._needs)

    def _needs(self, source: str) -> dict[str, str]:
        if source in self._texts:
            return self._index.needs(scanner.read(self._texts[source]).words, source)
        return self._index.needs_of(source)

    def reach(self, roots: Mapping[str, str], stop: Iterable[str] = ()) -> dict[str, Link]:
        """`roots` and all that they need, each with the last link of a shortest chain to it.

        `roots` gives the reason for each root. The search does not enter the sources in `stop`.
        """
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
    """For each source, the primitives whose untrimmed lists reach it, or `CORE` if `core` does.

    `lists` gives each list's primitive by path. The answer depends on the tree and not on what is
    selected, which keeps unity groups the same from one selection to the next.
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
    """For each source, the first pass that needs it: "forward" or "backward data".

    A source that only the backward pass for weights needs is left out. Inference needs the forward
    sources, deconvolution adds those for backward data, and training needs all. Grouping the three
    kinds apart lets those selections share their objects.
    """
    found: dict[str, str] = {}
    for name, later in (("backward data", "bwd_w"), ("forward", "bwd")):
        texts = {p: " ".join(w for w in index.facts(p).words if later not in w) for p in lists}
        found |= dict.fromkeys(Graph(index, texts).reach(dict.fromkeys([*core, *texts], "")), name)
    return found


def component(source: str, owned_by: frozenset[str], target: Target) -> str:
    """The name of the component of `source`, given the primitives that own it.

    A CPU source with one owner belongs to that owner. Any other is shared, and its component is
    named after its folder. The Graph API and the GPU engine are split by path alone.
    """
    folders = source.removeprefix(target.architecture.kernel_folder).split("/")[:-1]
    if folders[:2] == ["src", "graph"]:
        return "graph"
    if source.startswith(GENERATED):
        return "OpenCL kernels"
    if source.startswith("src/gpu/"):
        # The GPU's sources are small beside their headers, so a unit for each primitive would take
        # twice the time to compile.
        return "GPU generators" if "jit" in folders else "GPU primitives"
    if len(owned_by) == 1:
        return next(iter(owned_by))
    family = [folder for folder in folders if folder not in _GENERIC_FOLDERS]
    return f"shared {family[0] if family else 'kernels'}"
