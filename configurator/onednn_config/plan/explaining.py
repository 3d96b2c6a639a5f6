"""Show a plan: why one source is in it, and its components as a Graphviz graph."""

import json
from collections import Counter

from onednn_config.errors import InputError, unknown_name
from onednn_config.plan.components import CORE
from onednn_config.plan.planner import Plan


def _sources_named(plan: Plan, name: str) -> list[str]:
    wanted = name.removeprefix(f"{plan.root}/").removeprefix("./")
    known = sorted({c.source for c in plan.upstream.commands if not c.is_generated})
    if matches := [source for source in known if f"/{source}".endswith(f"/{wanted}")]:
        return matches
    if any(file.name == wanted.rpartition("/")[2] for file in (plan.root / "src").rglob("*")):
        raise InputError(
            f"{name} is in the tree, but upstream does not compile it for these engines",
            "Name a .cpp file of an engine that is on.",
        )
    nearest = unknown_name("source file", wanted, {s.rpartition("/")[2] for s in known})
    raise InputError(nearest.cause, nearest.hint.partition("Choose")[0] or "Name a .cpp file.")


def explain(plan: Plan, name: str) -> str:
    paragraphs = []
    for source in _sources_named(plan, name):
        if source not in plan.links:
            paragraphs.append(f"{source} is not compiled: nothing that is selected reaches it.")
            continue
        lines = [f"{source} is compiled, in the component '{plan.component(source)}':"]
        link = plan.links[source]
        while link.by is not None:
            lines.append(f"  {link.by} needs {link.name} from it;")
            link = plan.links[link.by]
        lines.append(f"  {link.name}.")
        paragraphs.append("\n".join(lines))
    return "\n\n".join(paragraphs) + "\n"


def dot(plan: Plan) -> str:
    """Components and their dependencies. All depend on the core, so those edges are left out."""
    sizes = Counter(map(plan.component, plan.links))
    edges = {
        (plan.component(source), plan.component(needed))
        for source in plan.links
        if source.endswith(".cpp") and not source.startswith("/")
        for needed in plan.graph.needs(source)
    }
    edges = {(a, b) for a, b in edges if a != b and b != CORE}
    edges |= {("libdnnl", plan.component(s)) for s, link in plan.links.items() if link.by is None}
    lines = ["digraph onednn {", "  rankdir=LR;", "  node [shape=box];", "  libdnnl [style=bold];"]
    for name, count in sorted(sizes.items()):
        label = json.dumps(f"{name}\n{count} files")
        lines.append(f"  {json.dumps(name)} [label={label}];")
    lines += [f"  {json.dumps(a)} -> {json.dumps(b)};" for a, b in sorted(edges)]
    return "\n".join([*lines, "}\n"])
