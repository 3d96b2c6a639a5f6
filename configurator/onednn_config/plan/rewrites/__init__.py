"""The rewrites: changed copies of oneDNN's files, which are compiled in place of the originals.

Trimming a list removes the code that only its entries refer to. Other code stays in the library
because one line names it (a `switch` over every ISA, say), or is large because of how it is written
(a table spelled out as calls). Most rewrites change such lines. A few serve another end: they
report misses, or keep a trimmed library correct. The source tree itself is never edited.

To add a rewrite, write a function that turns an `Original` into new texts, show a few lines of C++
before and after in its docstring, and put a `Rewrite` for it in `REWRITES`. Each rewrite is given
the tree's own text, so two that are wanted together must not change the same file: the later text
would replace the earlier.
"""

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
