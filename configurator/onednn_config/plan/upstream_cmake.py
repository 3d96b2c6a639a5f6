"""Configure oneDNN's own CMake, and read from it how each file is compiled."""

import json
import re
import shlex
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from onednn_config.machine.target import Target
from onednn_config.machine.toolchain import Toolchain
from onednn_config.plan.commands import GENERATED, TREE, Command, Upstream
from onednn_config.plan.unity.config_views import with_defines
from onednn_config.selection.model import Resolution
from onednn_config.upstream import catalog
from onednn_config.upstream.source import Tree
from onednn_config.upstream.source.options import declared, require_declared
from onednn_config.util.errors import InputError
from onednn_config.util.journal import Journal

_FIXED = {
    # Static libraries are made from the same objects, so the cache serves both.
    "ONEDNN_LIBRARY_TYPE": "SHARED",
    "ONEDNN_LIBRARY_NAME": "dnnl",
    "ONEDNN_BUILD_TESTS": "OFF",
    "ONEDNN_BUILD_EXAMPLES": "OFF",
}
_ACL_PLACES = ("ACL_INCLUDE_DIR", "ACL_EXTRA_INCLUDE_DIR", "ACL_LIBRARY", "ACL_GRAPH_LIBRARY")
_CACHE_ENTRY = re.compile(r"^(\w+):\w+=(.*)", re.M)
_WARNING = re.compile(r"-W(?![alp],)")


def options_for(resolution: Resolution, tree: Tree) -> dict[str, str]:
    """The resolution's options, each spelled as the tree declares it."""
    require_declared(resolution.selection, tree.root, tree.version)
    spelled = declared(tree.root)
    for name, value in resolution.selection.options:
        if name == "ONEDNN_LIBRARY_NAME" and value != _FIXED[name]:
            raise InputError("the library cannot be renamed", f"Remove the option {name}.")
    options = resolution.cmake | _FIXED
    if resolution.graph:
        # Upstream refuses Graph beside a subset. `configure` puts the subset into the header.
        options |= {"ONEDNN_BUILD_GRAPH": "ON", "ONEDNN_ENABLE_PRIMITIVE": "ALL"}
    return {spelled.get(name, name): value for name, value in options.items()}


def cross_options(target: Target) -> dict[str, str]:
    machine = target.architecture.machines[0]
    options = {"CMAKE_SYSTEM_NAME": target.system, "CMAKE_SYSTEM_PROCESSOR": machine}
    return {} if target.is_native else options


def configure(
    resolution: Resolution, tree: Tree, toolchain: Toolchain, journal: Journal
) -> Upstream:
    """Always in a new folder, so that no value of an earlier run is inherited.

    CMake reaches the tree through a link, since it cannot take every character in a path.
    """
    with tempfile.TemporaryDirectory(prefix="onednn-config-") as scratch:
        link = Path(scratch).resolve() / TREE
        link.symlink_to(tree.root)
        return _configure(resolution, replace(tree, root=link), toolchain, journal)


def _configure(
    resolution: Resolution, tree: Tree, toolchain: Toolchain, journal: Journal
) -> Upstream:
    folder = tree.root.with_name("build")
    api = folder / ".cmake/api/v1"
    (api / "query").mkdir(parents=True)
    (api / "query/codemodel-v2").touch()
    options = options_for(resolution, tree) | {
        "CMAKE_BUILD_TYPE": "Release",
        # Only the documentation uses Python, and searching for it can take most of the time.
        "Python_EXECUTABLE": sys.executable,
        "CMAKE_EXPORT_COMPILE_COMMANDS": "ON",
        "CMAKE_POLICY_VERSION_MINIMUM": "3.5",
        "CMAKE_CXX_SCAN_FOR_MODULES": "OFF",
    }
    options |= cross_options(resolution.target)
    if resolution.selection.compute_library == "acl" and "ACL_ROOT_DIR" not in dict(
        toolchain.environment
    ):
        # Only a plan is made, which needs no file of it.
        options |= dict.fromkeys(_ACL_PLACES, str(folder / "acl"))
        (folder / "acl").mkdir()
    journal.run(
        ["cmake", "-S", str(tree.root), "-B", ".", "-GNinja", "--no-warn-unused-cli", "-Wno-dev"]
        + [f"-D{name}={value}" for name, value in options.items()],
        folder,
        toolchain.variables,
    )
    entries = json.loads((folder / "compile_commands.json").read_bytes())
    entries = [entry for entry in entries if not entry["file"].endswith(("_main.cpp", ".rc"))]
    if generated := [entry["file"] for entry in entries if not Path(entry["file"]).exists()]:
        journal.run(["ninja", "--quiet", *generated], folder)
    commands = tuple(_command(Path(e["file"]), e["command"], tree.root, folder) for e in entries)
    headers = {file.name: file.read_text() for file in (folder / "include/oneapi/dnnl").iterdir()}
    if resolution.graph:
        names = ["BUILD_PRIMITIVE_ALL", *(p.define for p in catalog.PRIMITIVES)]
        subset = {name: value for name, value in resolution.defines.items() if name in names}
        headers["dnnl_config.h"] = with_defines(headers["dnnl_config.h"], subset)
    link_flags, libraries = _link_line(api / "reply")
    # CMake gives the linker the compiler's flags too, -fopenmp among them, but does not list them.
    flags = next(command.flags for command in commands if command.is_scanned)
    shared = tuple(flag for flag in flags if flag.startswith(("-f", "-m", "-q", "-stdlib", "--")))
    cached = dict(_CACHE_ENTRY.findall((folder / "CMakeCache.txt").read_text(errors="replace")))
    values = {name: cached[own] for name, own in declared(tree.root).items() if own in cached}
    return Upstream(commands, shared + link_flags, libraries, headers, values)


def _command(file: Path, line: str, root: Path, folder: Path) -> Command:
    words = shlex.split(line)
    flags = tuple(
        word.replace(str(root), TREE)
        for word in words[: words.index("-o")]
        if not _WARNING.match(word) and not word.startswith(f"-I{folder}/")
    )
    if file.is_relative_to(folder):
        return Command(GENERATED + file.name, flags, file.read_text())
    return Command(str(file.relative_to(root)), flags)


def _link_line(replies: Path) -> tuple[tuple[str, ...], tuple[str, ...]]:
    target = json.loads(next(replies.glob("target-dnnl-*.json")).read_bytes())
    words: dict[bool, list[str]] = {False: [], True: []}
    for part in target["link"]["commandFragments"]:
        # A run path would tie the library to this machine.
        kept = [w for w in shlex.split(part["fragment"]) if not w.startswith("-Wl,-rpath")]
        words[part["role"] != "flags"] += kept
    return tuple(word for word in words[False] if word != "-shared"), tuple(words[True])
