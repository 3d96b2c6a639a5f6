"""The table of rewrites, and applying those that a selection wants."""

from collections.abc import Iterable

from onednn_config.plan.rewrites import (
    blas,
    core,
    forward,
    gemm_tables,
    gpu,
    graph_api,
    isa_range,
    messages,
    miss_hooks,
    shared_code,
    sve_cap,
)
from onednn_config.plan.rewrites.rewrite import Original
from onednn_config.plan.trim.gemm_use import GemmKernels
from onednn_config.selection.model import Resolution
from onednn_config.upstream.source import Tree
from onednn_config.util.errors import FailedError, InputError

REWRITES = (
    *(*core.REWRITES, *blas.REWRITES, *isa_range.REWRITES, *shared_code.REWRITES, *gpu.REWRITES),
    *(graph_api.REWRITE, miss_hooks.REWRITE, messages.REWRITE, forward.REWRITE, sve_cap.REWRITE),
)
_EVERY_KERNEL = GemmKernels()


def changing_paths(texts: Iterable[str], release: str) -> set[str]:
    """The sources that differ between selections, and so are kept out of the shared unity groups.

    The source of the BLAS functions is always among them. Only some selections rewrite it, and it
    includes the CPU's assembler, whose names on AArch64 clash with names in the sources of the
    other public functions.
    """
    fixed = {path for each in REWRITES if each.is_fixed for path in each.paths(release)}
    return {*texts, blas.SOURCE} - fixed


def name_for(path: str, release: str) -> str:
    """The name of the rewrite that changes `path`, or "". An export writes it atop the file."""
    if path.endswith(gemm_tables.SUFFIX):
        return core.GEMM_TABLES.name
    every = (*REWRITES, blas.held_gemm(_EVERY_KERNEL))
    names = (each.name for each in every if path in each.paths(release))
    return next(names, graph_api.REWRITE.name if path.startswith("src/graph/") else "")


def apply(
    tree: Tree, resolution: Resolution, gemm: GemmKernels = _EVERY_KERNEL
) -> tuple[dict[str, str], list[str]]:
    """The texts to compile in place of the tree's files, by path, and notes for the user.

    A rewrite that does not match its file is an error if the library would be wrong without it, or
    if the release is pinned, since every rewrite is meant to match those. On any other tree the
    file stays as it is, and a note says what the library keeps as a result.
    """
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
                assert texts.keys().isdisjoint(changed), f"'{rewrite.name}' would undo a rewrite"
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
