"""Generated copies of a few sources, which cut what keeps dead weight alive."""

from onednn_config.errors import FailedError, InputError
from onednn_config.model import Resolution
from onednn_config.plan.rewrites import (
    core,
    forward,
    gemm_tables,
    gpu,
    graph_api,
    isa_range,
    messages,
    outlining,
    watching,
)
from onednn_config.plan.rewrites.rewrite import Original
from onednn_config.source import Tree

REWRITES = (
    *(*core.REWRITES, *isa_range.REWRITES, *outlining.REWRITES, *gpu.REWRITES),
    *(graph_api.REWRITE, watching.REWRITE, messages.REWRITE, forward.REWRITE),
)


def fixed_paths(release: str) -> set[str]:
    return {path for each in REWRITES if each.is_fixed for path in each.paths(release)}


def name_for(path: str, release: str) -> str:
    """The rewrite that changes `path`, if any does."""
    if path.endswith(gemm_tables.SUFFIX):
        return core.GEMM_TABLES.name
    names = (each.name for each in (*REWRITES, core.COMPACT_GEMM) if path in each.paths(release))
    return next(names, graph_api.REWRITE.name if path.startswith("src/graph/") else "")


def apply(
    tree: Tree, resolution: Resolution, *, compact_gemm: bool = False
) -> tuple[dict[str, str], list[str]]:
    """The texts to compile in place of the tree's files, and a note for each that is missing."""
    texts: dict[str, str] = {}
    notes = []
    for rewrite in (*REWRITES, core.COMPACT_GEMM) if compact_gemm else REWRITES:
        for path in rewrite.paths(tree.version) if rewrite.is_wanted(resolution) else ():
            changed = None
            if (file := tree.root / path).is_file():
                text = file.read_text(encoding="utf-8", errors="replace")
                changed = rewrite.change(Original(tree.root, path, text, resolution))
            unmatched = f"rewrite '{rewrite.name}' does not match {path} of oneDNN {tree.version}"
            if changed is not None:
                texts |= changed
            elif rewrite.way_out:
                raise InputError(f"the {unmatched}", rewrite.way_out)
            elif tree.is_pinned:
                raise FailedError(
                    f"the {unmatched}, a pinned release",
                    "That is a fault of this tool. To build without the rewrite, unpack the "
                    "release and give its folder with --source.",
                )
            else:
                notes.append(f"The {unmatched}, so the library keeps {rewrite.saves}.")
    return texts, notes
