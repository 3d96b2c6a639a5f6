"""The table of rewrites, and applying those that a selection wants."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import replace

from onednn_config.plan.rewrites import (
    blas,
    core,
    creation,
    depthwise_brgemm,
    forward,
    gemm_packing,
    gemm_tables,
    gpu,
    graph_api,
    graph_schemas,
    injectors,
    isa_range,
    messages,
    miss_hooks,
    parallel_loops,
    reorders,
    reviews,
    shared_code,
    sve_cap,
)
from onednn_config.plan.rewrites.graph_api import operations
from onednn_config.plan.rewrites.rewrite import Original, Rewrite
from onednn_config.plan.scan.index import Index
from onednn_config.plan.trim.gemm_use import GemmKernels
from onednn_config.selection.model import Resolution
from onednn_config.upstream import post_ops
from onednn_config.upstream.source import Tree
from onednn_config.util.errors import InputError

REWRITES = (
    *(*core.REWRITES, *blas.REWRITES, *isa_range.REWRITES, *shared_code.REWRITES, *gpu.REWRITES),
    *(graph_api.REWRITE, miss_hooks.REWRITE, messages.REWRITE, forward.REWRITE, sve_cap.REWRITE),
    *(gemm_packing.REWRITE, *creation.REWRITES, parallel_loops.REWRITE, *reorders.REWRITES),
    *(graph_schemas.REWRITE, operations.REWRITE),
)
_EVERY_KERNEL = GemmKernels()
EVERY_REWRITE = (
    *(*REWRITES, blas.held_gemm(_EVERY_KERNEL)),
    *(*injectors.rewrites(set()), depthwise_brgemm.rewrite(is_needed=False)),
)


def changing_paths(texts: Iterable[str], release: str) -> set[str]:
    """The sources that differ between selections, and so are kept out of the shared unity groups.

    The source of the BLAS functions is always among them. Only some selections rewrite it, and it
    includes the CPU's assembler, whose names on AArch64 clash with names in the sources of the
    other public functions.
    """
    fixed = {path for each in EVERY_REWRITE if each.is_fixed for path in each.paths(release)}
    return {*texts, blas.SOURCE} - fixed


def name_for(path: str, release: str) -> str:
    """The name of the rewrite that changes `path`, or "". An export writes it atop the file."""
    if path.endswith(gemm_tables.SUFFIX):
        return core.GEMM_TABLES.name
    names = (each.name for each in EVERY_REWRITE if path in each.paths(release))
    return next(names, graph_api.REWRITE.name if path.startswith("src/graph/") else "")


def apply(
    tree: Tree, resolution: Resolution, gemm: GemmKernels = _EVERY_KERNEL
) -> tuple[dict[str, str], list[str]]:
    """The texts to compile in place of the tree's files, by path, and notes for the user.

    Where a rewrite does not match the text that it was reviewed against, the file stays as it is,
    and a note says what the library keeps. If the library would then be wrong, it is an error.
    """
    return _applied((*REWRITES, blas.held_gemm(gemm)), tree, resolution, {})


def after_scan(
    tree: Tree, resolution: Resolution, earlier: Mapping[str, str], read: Set[str], index: Index
) -> tuple[dict[str, str], list[str]]:
    """As `apply`, on top of its texts, for the rewrites that depend on which files are `read`."""
    cut = set(post_ops.cut_by(resolution.post_ops))
    cut -= injectors.used_by(read, index) if cut else set()
    depthwise = depthwise_brgemm.rewrite(is_needed=depthwise_brgemm.is_described(read, index))
    return _applied((*injectors.rewrites(cut), depthwise), tree, resolution, earlier)


def _applied(
    rewrites: Iterable[Rewrite], tree: Tree, resolution: Resolution, earlier: Mapping[str, str]
) -> tuple[dict[str, str], list[str]]:
    texts, notes = dict(earlier), list[str]()
    for rewrite in rewrites:
        for path in rewrite.paths(tree.version) if rewrite.is_wanted(resolution) else ():
            changed, pristine = None, Original(tree.root, path, "", resolution)
            pristine = replace(pristine, text=pristine.read(path))
            if pristine.text and reviews.covers(rewrite.name, rewrite.relies_on(pristine)):
                text = texts.get(path, pristine.text)
                changed = rewrite.change(replace(pristine, text=text, rewritten=texts))
            unmatched = f"rewrite '{rewrite.name}' does not match {path} of oneDNN {tree.version}"
            if changed is not None:
                texts |= changed
                notes += filter(None, [rewrite.caveat(tree.root, resolution)])
            elif rewrite.way_out:
                raise InputError(f"the {unmatched}", rewrite.way_out)
            else:
                notes.append(f"The {unmatched}, so the library keeps {rewrite.saves}.")
    return texts, list(dict.fromkeys(notes))
