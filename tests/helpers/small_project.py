"""A made-up export of a few lines, built by the real CMake files as `build` builds any."""

import ctypes
import io
import re
import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace

from onednn_config import api
from onednn_config.builder import cmake_build
from onednn_config.export import contents, layout
from onednn_config.machine import launcher
from onednn_config.plan import planner
from onednn_config.plan.inputs import toolchain_for
from onednn_config.plan.plan import Plan
from onednn_config.plan.unity import roles, units
from onednn_config.util.journal import Journal


class Project:
    """Sources that form one group, or one each if they are `apart`."""

    def __init__(self, top):
        self.top, self.sources = top, []
        self.files = {"src/heavy.hpp": "#pragma once\n#include <new>\n#define HEAVY 1\n"}
        self.settings = {"exports": "all", "threading": "sequential"}

    def add(self, apart=False, role=roles.SMALL, **files):
        settings = units.Settings(("c++", "-std=c++11", "-Itree/src"), role, "", ("src/heavy.hpp",))
        for name, text in files.items():
            self.files[f"src/{name}.cpp"] = text
            common = {"component": "c", "settings": settings, "size": 1, "cell": (name * apart,)}
            self.sources.append(units.Source(path=f"src/{name}.cpp", **common))

    def export(self, folder):
        """Write the export, and give its units by their files."""
        self.resolution = api.resolve(api.select(**self.settings))
        groups = units.group(self.sources)
        if self.resolution.selection.grouping == "none":
            groups = map(units.alone, self.sources)
        nothing = dict.fromkeys(("libraries", "dependencies", "unused", "notes"), ())
        nothing |= {name: {} for name in ("reasons", "components", "texts", "options")}
        made = tuple(planner._unit(group, group[0].settings.flags) for group in groups)
        plan = Plan(units=made, headers={"dnnl_config.h": ""}, **nothing)
        laid_out = layout.of(plan, self.resolution)
        files = self.files | contents.build_files(laid_out, plan, self.resolution, "0")
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        return laid_out.units

    def build(self, use_cache=True, named=None, static=False):
        """Each build has a new folder. Gives the installed library."""
        self.folder = Path(tempfile.mkdtemp(prefix="a b'", dir=self.top))
        made = self.export(self.folder / cmake_build.SOURCE)
        request = SimpleNamespace(
            resolution=self.resolution,
            toolchain=toolchain_for(self.resolution),
            launcher=launcher.find(use_cache, named),
            static=static,
            debug_symbols=False,
            jobs=2,
        )
        log = io.StringIO()
        log.name = "log"
        try:
            cmake_build.run(request, made, self.folder, Journal(log))
        finally:
            self.log = log.getvalue()
            self.notes = re.findall("^note: (.*)", self.log, re.M)
        return self.folder / cmake_build.INSTALLED / self.resolution.library_path(static)

    def answer(self, **how):
        """Build, and call the library's `answer`."""
        # The loader would take a second library of the same name for the first.
        return ctypes.CDLL(shutil.copy(self.build(**how), self.folder / "to-load")).answer()


def answering(expression, before=""):
    exported = 'extern "C" [[gnu::visibility("default")]]'
    return f"{before}\n{exported} int answer() {{ return {expression}; }}\n"
