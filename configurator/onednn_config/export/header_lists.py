"""Which of the tree's headers go to the users of a library."""

from onednn_config.selection.model import Resolution
from onednn_config.upstream.source import Tree
from onednn_config.upstream.source.tree import files_in

_HEADERS = (".h", ".hpp", ".hxx")


def _headers(tree: Tree, folder: str) -> list[str]:
    found = files_in(tree.root / folder) if (tree.root / folder).is_dir() else ()
    return [str(file.relative_to(tree.root)) for file in found if file.suffix in _HEADERS]


def public_headers(tree: Tree, resolution: Resolution) -> list[str]:
    found = _headers(tree, "include")
    return [path for path in found if resolution.graph or "dnnl_graph" not in path]


def unbuilt_folders(resolution: Resolution) -> set[str]:
    """By name, at any depth."""
    gpu = () if resolution.has_gpu else ("gpu", "xpu", "ngen", "level_zero", "opencl")
    graph = () if resolution.graph else ("graph",)
    sycl = () if "sycl" in resolution.optional_apis else ("sycl",)
    return {*resolution.target.foreign_folders, "gtest", *sycl, *gpu, *graph}


def private_headers(tree: Tree, resolution: Resolution) -> list[str]:
    """With every symbol exported: the headers of the parts that are built."""
    if resolution.selection.exports != "all":
        return []
    unbuilt = unbuilt_folders(resolution)
    found = (*_headers(tree, "src"), *_headers(tree, "third_party"))
    return [path for path in found if unbuilt.isdisjoint(path.split("/"))]
