"""Lay out the relocatable folder around a linked library."""

import re
import shutil
from pathlib import Path
from string import Template

from onednn_config.machine import openmp
from onednn_config.plan.plan import Plan
from onednn_config.selection.model import Resolution
from onednn_config.upstream.source import Tree
from onednn_config.upstream.source.tree import LICENCES, files_in
from onednn_config.util import paths

_HEADERS = (".h", ".hpp", ".hxx")


class _Template(Template):
    delimiter = "@"


def _dependencies(plan: Plan, resolution: Resolution) -> list[str]:
    """What the library links to, as flags that hold no path of this machine."""
    flags = [flag for flag in plan.link_flags if "openmp" in flag] + ["-pthread"]
    for library in plan.libraries:
        if named := re.fullmatch(r".*/lib([^/]+?)\.(?:so[.\d]*|a)", library):
            flags.append(f"-l{named[1]}")
        elif library.startswith("-l"):
            flags.append(library)
    if resolution.openmp_runtime:
        flags = [f"-l:{resolution.openmp_runtime}", *openmp.without_runtime(flags)]
    return list(dict.fromkeys(flags))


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


def _copy_headers(tree: Tree, plan: Plan, resolution: Resolution, include: Path) -> None:
    places = {path: include.parent / path for path in public_headers(tree, resolution)}
    places |= {path: include / "dnnl-private" / path for path in private_headers(tree, resolution)}
    for path, target in places.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(tree.root / path, target)
    for name, text in plan.headers.items():
        (include / "oneapi/dnnl" / name).write_text(text)


def lay_out(stage: Path, library: Path, resolution: Resolution, tree: Tree, plan: Plan) -> None:
    """Add headers, licences and the CMake and pkg-config files for `library`, in stage/lib."""
    _copy_headers(tree, plan, resolution, stage / "include")
    (stage / "share/doc/dnnl").mkdir(parents=True)
    for name in LICENCES:
        shutil.copyfile(tree.root / name, stage / "share/doc/dnnl" / name)
    is_static = library.name == resolution.target.static_name
    private = _dependencies(plan, resolution)
    # The public headers call OpenCL themselves.
    public = [*private, "-lstdc++", "-lm"] if is_static else [f for f in private if "OpenCL" in f]
    values = {
        "version": tree.version,
        "major": tree.version.partition(".")[0],
        "kind": "STATIC" if is_static else "SHARED",
        "library": library.name,
        "location": resolution.library_path(is_static),
        "link_name": resolution.target.link_name,
        "libs": " ".join(public),
        "cpu_runtime": resolution.cmake["ONEDNN_CPU_RUNTIME"],
        "gpu_runtime": resolution.cmake["ONEDNN_GPU_RUNTIME"],
    }
    for template in (paths.data_dir() / "cmake/package").iterdir():
        folder = stage / ("lib/pkgconfig" if template.stem == "dnnl.pc" else "lib/cmake/dnnl")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / template.stem).write_text(_Template(template.read_text()).substitute(values))
    if resolution.target.is_elf and not is_static and library.name != resolution.target.link_name:
        # A wheel cannot hold a link, and would hold a second copy instead.
        (stage / "lib" / resolution.target.link_name).write_text(f"INPUT({library.name})\n")
