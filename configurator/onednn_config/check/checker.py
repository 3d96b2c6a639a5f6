"""Check a tree or a single header against a resolution."""

import re
from pathlib import Path

from onednn_config.check import config_header as configuring
from onednn_config.check import mismatch_rules, scanner
from onednn_config.check.lists import ImplList, find_files, read_file
from onednn_config.check.report import Report
from onednn_config.selection.model import Resolution
from onednn_config.upstream import catalog, cpp, releases
from onednn_config.upstream.source import Tree
from onednn_config.util.errors import InputError

_REGISTRATION = "src/common/impl_registration.hpp"
_MACRO_HEADERS = ("src/common/z_magic.hpp", _REGISTRATION, "src/cpu/platform.hpp")
_ENGINE_HEADERS = {
    "cpu": ("src/cpu/cpu_engine.hpp", "src/cpu/reorder/cpu_reorder.hpp"),
    "gpu": ("src/gpu/gpu_impl_list.hpp",),
}


def check_tree(resolution: Resolution, tree: Tree, config_header: str | None = None) -> Report:
    """Check the macros and the lists of the engines that are on.

    `config_header` is the text of a generated dnnl_config.h; without it, one is made from the
    resolution.
    """
    engines = mismatch_rules.engines(resolution)
    header = config_header
    if header is None:
        header = configuring.render(cpp.read(tree.root / configuring.TEMPLATE), resolution)
    headers = [*_MACRO_HEADERS, *(name for engine in engines for name in _ENGINE_HEADERS[engine])]
    files = [name for engine in engines for name in find_files(tree.root, engine)]
    scan = scanner.remembered_scan(
        configuring.compiler_defines(resolution),
        {"dnnl_config.h": header} | {name: cpp.read(tree.root / name) for name in headers},
        {name: read_file(tree.root / name) for name in files},
    )
    primitives = resolution.release.primitives
    lists = tuple(ImplList.parse(name, text, primitives) for name, text in scan.texts.items())
    mismatches = (
        *scan.errors,
        *mismatch_rules.header_mismatches(resolution, scan.values),
        *mismatch_rules.macro_mismatches(resolution, resolution.macros, scan.macros),
        *mismatch_rules.list_mismatches(resolution, lists),
    )
    return Report(
        f"oneDNN {tree.version}",
        {name: scan.macros[name] for name in resolution.macros if name in scan.macros},
        mismatches,
        tuple(mismatch_rules.macro_notes(resolution.macros, scan.macros)),
        lists,
    )


def check_header(resolution: Resolution, file: Path) -> Report:
    """Check one impl_registration.hpp. Needs no tree."""
    defines = {name: str(value) for name, value in resolution.defines.items()}
    scan = scanner.scan(
        configuring.compiler_defines(resolution) | defines, {file.name: _read_header(file)}, {}
    )
    # The CPU ISA macros are in platform.hpp.
    release = resolution.release
    elsewhere = {release.macro(catalog.CPU_ISA[name]) for name in release.cpu_isas} - {*scan.macros}
    promised = {name: on for name, on in resolution.macros.items() if name not in elsewhere}
    return Report(
        file.name,
        {name: scan.macros[name] for name in promised if name in scan.macros},
        (*scan.errors, *mismatch_rules.macro_mismatches(resolution, promised, scan.macros)),
        tuple(mismatch_rules.macro_notes(promised, scan.macros)),
    )


def release_of_header(file: Path) -> str:
    """The pinned release whose macros are nearest to the header's. A header names no version."""
    words = set(re.findall(r"REG_\w+", _read_header(file)))
    choices: tuple[catalog.Primitive | catalog.Isa, ...] = (*catalog.PRIMITIVES, *catalog.GPU_ISAS)
    return max(
        map(releases.named, releases.PREFERRED),
        key=lambda release: sum((release.macro(c) in words) == release.has(c) for c in choices),
    ).version


def _read_header(file: Path) -> str:
    text = cpp.directives(cpp.read(file))
    if not re.search(r"^#\s*define\s+REG_\w+\(", text, re.MULTILINE):
        raise InputError(
            f"{file} is not a registration header: it defines no REG_* macro",
            f"Give --header oneDNN's {_REGISTRATION}, saved as UTF-8.",
        )
    return text
