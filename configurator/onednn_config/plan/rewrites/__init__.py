"""Generated copies of a few sources, which cut what keeps dead weight alive."""

from collections.abc import Iterable

from onednn_config.errors import FailedError, InputError
from onednn_config.model import Resolution
from onednn_config.plan.rewrites import (
    blas,
    core,
    forward,
    gemm_tables,
    gpu,
    graph_api,
    isa_range,
    messages,
    outlining,
    sve_cap,
    watching,
)
from onednn_config.plan.rewrites.rewrite import Original
from onednn_config.plan.trim.gemm_use import GemmKernels
from onednn_config.source import Tree

REWRITES = (
    *(*core.REWRITES, *blas.REWRITES, *isa_range.REWRITES, *outlining.REWRITES, *gpu.REWRITES),
    *(graph_api.REWRITE, watching.REWRITE, messages.REWRITE, forward.REWRITE, sve_cap.REWRITE),
)
_EVERY_KERNEL = GemmKernels()


def changing_paths(texts: Iterable[str], release: str) -> set[str]:
    """The sources that differ between selections, and so are kept out of the shared unity groups.

    That of the BLAS functions is always among them. Only some selections rewrite it, and it brings
    the CPU's assembler, whose names clash with those of the other public functions on AArch64.
    """
    fixed = {path for each in REWRITES if each.is_fixed for path in each.paths(release)}
    return {*texts, blas.SOURCE} - fixed


def name_for(path: str, release: str) -> str:
    """The rewrite that changes `path`, if any does."""
    if path.endswith(gemm_tables.SUFFIX):
        return core.GEMM_TABLES.name
    every = (*REWRITES, blas.held_gemm(_EVERY_KERNEL))
    names = (each.name for each in every if path in each.paths(release))
    return next(names, graph_api.REWRITE.name if path.startswith("src/graph/") else "")


def apply(
    tree: Tree, resolution: Resolution, gemm: GemmKernels = _EVERY_KERNEL
) -> tuple[dict[str, str], list[str]]:
    """The texts to compile in place of the tree's files, and a note for each cut not made."""
    texts: dict[str, str] = {}
    notes: list[str] = []
    for rewrite in (*REWRITES, blas.held_gemm(gemm)):
        for path in rewrite.paths(tree.version) if rewrite.is_wanted(resolution) else ():
            changed = None
            if (file := tree.root / path).is_file():
                text = file.read_text(encoding="utf-8", errors="replace")
                changed = rewrite.change(Original(tree.root, path, text, resolution))
            unmatched = f"rewrite '{rewrite.name}' does not match {path} of oneDNN {tree.version}"
            if changed is not None:
                texts |= changed
                notes += filter(None, [rewrite.caveat(tree.root, resolution)])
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
    return texts, list(dict.fromkeys(notes))
