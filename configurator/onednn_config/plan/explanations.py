"""Show a plan to the user: why a source is in it, or its components as a Graphviz graph."""

import json
from collections import Counter
from pathlib import Path

from onednn_config.plan.plan import Plan
from onednn_config.plan.scan.components import CORE
from onednn_config.util.errors import InputError, unknown_name


def _sources_named(plan: Plan, root: Path, name: str) -> list[str]:
    """The sources whose paths end in `name`. Raises `InputError` if there are none."""
    wanted = name.removeprefix(f"{root}/").removeprefix("./")
    known = sorted({*plan.reasons, *plan.unused})
    if matches := [source for source in known if f"/{source}".endswith(f"/{wanted}")]:
        return matches
    if any(file.name == wanted.rpartition("/")[2] for file in (root / "src").rglob("*")):
        raise InputError(
            f"{name} is in the tree, but upstream does not compile it for these engines",
            "Name a .cpp file of an engine that is on.",
        )
    nearest = unknown_name("source file", wanted, {s.rpartition("/")[2] for s in known})
    raise InputError(nearest.cause, nearest.hint.partition("Choose")[0] or "Name a .cpp file.")


def explain(plan: Plan, root: Path, name: str) -> str:
    """For each source called `name`, the chain of needs that leads from it to a root."""
    paragraphs = []
    for source in _sources_named(plan, root, name):
        if source not in plan.reasons:
            paragraphs.append(f"{source} is not compiled: nothing that is selected reaches it.")
            continue
        lines = [f"{source} is compiled, in the component '{plan.components[source]}':"]
        link = plan.reasons[source]
        while link.by is not None:
            lines.append(f"  {link.by} needs {link.name} from it;")
            link = plan.reasons[link.by]
        lines.append(f"  {link.name}.")
        paragraphs.append("\n".join(lines))
    return "\n\n".join(paragraphs) + "\n"


def dot(plan: Plan) -> str:
    """The components as a Graphviz graph. All depend on the core, so those edges are left out."""
    sizes = Counter(plan.components.values())
    edges = {(a, b) for a, b in plan.dependencies if b != CORE}
    edges |= {
        ("libdnnl", plan.components[s]) for s, link in plan.reasons.items() if link.by is None
    }
    lines = ["digraph onednn {", "  rankdir=LR;", "  node [shape=box];", "  libdnnl [style=bold];"]
    for name, count in sorted(sizes.items()):
        label = json.dumps(f"{name}\n{count} files")
        lines.append(f"  {json.dumps(name)} [label={label}];")
    lines += [f"  {json.dumps(a)} -> {json.dumps(b)};" for a, b in sorted(edges)]
    return "\n".join([*lines, "}\n"])
