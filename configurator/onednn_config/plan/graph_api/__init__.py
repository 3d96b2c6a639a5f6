"""The Graph API beside a subset of primitives, which upstream's build refuses.

Patterns whose primitives are out are not registered, so their operations come back as unsupported
partitions and nothing refers to their kernels. What a kept pattern turns out to lack only when it
is compiled comes back as `unimplemented`.
"""

import re

from onednn_config.errors import InputError
from onednn_config.model import Resolution
from onednn_config.plan.graph_api import guards, patterns
from onednn_config.source import Tree

__all__ = ["rewrites"]

BACKEND = "src/graph/backend/dnnl/dnnl_backend.cpp"
PATTERNS = "src/graph/backend/dnnl/patterns"
INTERFACE = "src/graph/interface/partition.cpp"

_REGISTRATION = re.compile(r"^ +DNNL_BACKEND_REGISTER_PATTERN_CALL\(\s*(\w+),[^;]*;", re.MULTILINE)


def rewrites(tree: Tree, resolution: Resolution) -> dict[str, str]:
    """The texts to compile in place of the tree's files, by path relative to its root."""
    trimmed = resolution.dtypes is not None or resolution.selection.implementations
    if resolution.graph is None or (resolution.all_primitives and not trimmed):
        return {}
    backend = _read(tree, BACKEND)
    guarded = guards.guarded(_read(tree, INTERFACE))
    if guarded is None or not _REGISTRATION.search(backend):
        raise _unfamiliar(tree)
    texts = {INTERFACE: guarded}
    emptied = set()
    for file in sorted((tree.root / PATTERNS).glob("*.cpp")):
        path = f"{PATTERNS}/{file.name}"
        group = patterns.parse(_read(tree, path))
        dropped = [pattern for pattern in group.patterns if not pattern.runs_with(resolution)]
        if dropped and len(dropped) == len(group.patterns):
            emptied.add(group.name)
            # Emptied as well as unregistered, so that no reading of the sources finds its kernels.
            texts[path] = "// None of this file's patterns can run with this selection.\n"
        elif dropped:
            texts[path] = group.without(dropped)
    if emptied:
        texts[BACKEND] = _REGISTRATION.sub(lambda m: "" if m[1] in emptied else m[0], backend)
    return texts


def _read(tree: Tree, path: str) -> str:
    file = tree.root / path
    if not file.is_file():
        raise _unfamiliar(tree)
    return file.read_text(encoding="utf-8", errors="replace")


def _unfamiliar(tree: Tree) -> InputError:
    return InputError(
        f"the Graph API in this source of oneDNN {tree.version} is not laid out as in the releases "
        "that can be trimmed",
        "Add --without graph, keep every primitive and data type, or use a pinned release.",
    )
