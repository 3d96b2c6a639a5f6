"""Configure oneDNN's own CMake, and read from it how each file is compiled."""

import json
import re
import shlex
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from scikit_build_core.file_api.query import stateless_query
from scikit_build_core.file_api.reply import load_reply_dir

from onednn_config.machine.toolchain import Toolchain
from onednn_config.plan.commands import GENERATED, TREE, Command, Upstream
from onednn_config.plan.unity.config_views import with_defines
from onednn_config.selection.model import Resolution
from onednn_config.upstream import catalog
from onednn_config.upstream.source import Tree
from onednn_config.upstream.source.options import declared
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
_WARNING = re.compile(r"-W(?![alp],)")


def options_for(resolution: Resolution, tree: Tree) -> dict[str, str]:
    """The resolution's options, each spelled as the tree declares it."""
    spelled = declared(tree.root)
    for name, value in resolution.selection.options:
        if name == "ONEDNN_LIBRARY_NAME" and value != _FIXED[name]:
            raise InputError("the library cannot be renamed", f"Remove the option {name}.")
    options = resolution.cmake | _FIXED
    if resolution.graph:
        # Upstream refuses Graph beside a subset. `configure` puts the subset into the header.
        options |= {"ONEDNN_BUILD_GRAPH": "ON", "ONEDNN_ENABLE_PRIMITIVE": "ALL"}
    return {spelled.get(name, name): value for name, value in options.items()}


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
    replies = stateless_query(folder)
    options = options_for(resolution, tree) | {
        "CMAKE_BUILD_TYPE": "Release",
        # Only the documentation uses Python, and searching for it can take most of the time.
        "Python_EXECUTABLE": sys.executable,
        "CMAKE_EXPORT_COMPILE_COMMANDS": "ON",
        "CMAKE_POLICY_VERSION_MINIMUM": "3.5",
        "CMAKE_CXX_SCAN_FOR_MODULES": "OFF",
    }
    options |= resolution.target.cmake_options
    if (
        resolution.selection.compute_library == "acl"
        and "ACL_ROOT_DIR" not in toolchain.environment
    ):
        # Only a plan is made, which needs no file of it.
        options |= dict.fromkeys(_ACL_PLACES, str(folder / "acl"))
        (folder / "acl").mkdir()
    journal.run(
        ["cmake", "-S", str(tree.root), "-B", ".", "-GNinja", "--no-warn-unused-cli", "-Wno-dev"]
        + [f"-D{name}={value}" for name, value in options.items()],
        folder,
        # A toolchain file may add flags, which could not be told from upstream's.
        toolchain.variables | {"CMAKE_TOOLCHAIN_FILE": None},
    )
    if not (listed := folder / "compile_commands.json").exists():  # CMake does not report that.
        raise InputError(
            f"CMake had no room to write its files in {tempfile.gettempdir()}",
            "Free some space, raise `ulimit -f`, or set TMPDIR.",
        )
    entries = json.loads(listed.read_bytes())
    entries = [entry for entry in entries if not entry["file"].endswith(("_main.cpp", ".rc"))]
    if generated := [entry["file"] for entry in entries if not Path(entry["file"]).exists()]:
        journal.run(["ninja", "--quiet", *generated], folder)
    commands = tuple(_command(entry, toolchain, tree.root, folder) for entry in entries)
    headers = {file.name: file.read_text() for file in (folder / "include/oneapi/dnnl").iterdir()}
    if resolution.graph:
        names = [
            "BUILD_PRIMITIVE_ALL",
            *(catalog.PRIMITIVE[n].define for n in resolution.release.primitives),
        ]
        subset = {name: value for name, value in resolution.defines.items() if name in names}
        headers["dnnl_config.h"] = with_defines(headers["dnnl_config.h"], subset)
    index = load_reply_dir(replies).reply
    assert index.cache_v2 and index.codemodel_v2
    cached = {
        each.name: each.value.replace(str(tree.root), TREE) for each in index.cache_v2.entries
    }
    values = {name: cached[own] for name, own in declared(tree.root).items() if own in cached}
    link = next(t.link for t in index.codemodel_v2.configurations[0].targets if t.name == "dnnl")
    fragments = (link and link.commandFragments) or ()
    libraries = tuple(each.fragment for each in fragments if each.role == "libraries")
    return Upstream(commands, libraries, headers, values)


def _command(entry: dict[str, str], toolchain: Toolchain, root: Path, folder: Path) -> Command:
    file, words = Path(entry["file"]), shlex.split(entry["command"])
    # The user's flags reach the compiler when the export is built, and are no part of the plan.
    variable = {".c": "CFLAGS", ".S": "ASMFLAGS"}.get(file.suffix, "CXXFLAGS")
    for word in (*toolchain.compiler[1:], *shlex.split(toolchain.environment.get(variable, ""))):
        if word in words:
            words.remove(word)
    flags = tuple(
        word.replace(str(root), TREE)
        for word in words[: words.index("-o")]
        if not _WARNING.match(word) and not word.startswith(f"-I{folder}/")
    )
    if file.is_relative_to(folder):
        return Command(GENERATED + file.name, flags, file.read_text())
    return Command(str(file.relative_to(root)), flags)
