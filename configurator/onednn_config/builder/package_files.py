"""Lay out the relocatable folder around a linked library."""

import shutil
from pathlib import Path
from string import Template

from onednn_config.builder.request import Request
from onednn_config.export import cmake_files, layout
from onednn_config.export.header_lists import private_headers, public_headers
from onednn_config.plan.plan import Plan
from onednn_config.selection.model import Resolution
from onednn_config.upstream.source import Tree
from onednn_config.upstream.source.tree import LICENCES
from onednn_config.util import paths


class _Template(Template):
    delimiter = "@"


def _copy_headers(tree: Tree, plan: Plan, resolution: Resolution, include: Path) -> None:
    places = {path: include.parent / path for path in public_headers(tree, resolution)}
    places |= {path: include / "dnnl-private" / path for path in private_headers(tree, resolution)}
    for path, target in places.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(tree.root / path, target)
    for name, text in plan.headers.items():
        (include / "oneapi/dnnl" / name).write_text(text)


def lay_out(stage: Path, request: Request, plan: Plan) -> None:
    """Add headers, licences and the CMake and pkg-config files for the library in `stage`."""
    resolution, tree, is_static = request.resolution, request.tree, request.static
    library = stage / resolution.library_path(is_static)
    _copy_headers(tree, plan, resolution, stage / "include")
    (stage / "share/doc/dnnl").mkdir(parents=True)
    for name in LICENCES:
        shutil.copyfile(tree.root / name, stage / "share/doc/dnnl" / name)
    private = layout.of(plan, resolution).libraries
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
        "settings": "\n".join(cmake_files.package_settings(plan, resolution)),
    }
    for template in (paths.data_dir() / "cmake/package").iterdir():
        folder = stage / ("lib/pkgconfig" if template.stem == "dnnl.pc" else "lib/cmake/dnnl")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / template.stem).write_text(_Template(template.read_text()).substitute(values))
    target = resolution.target
    if target.is_elf and not is_static and library.name != target.link_name:
        # A wheel cannot hold a link, and would hold a second copy instead.
        (stage / "lib" / target.link_name).write_text(f"INPUT({library.name})\n")
