"""A made-up tree of a few lines, for the real compile step."""

import io
from types import SimpleNamespace

from onednn_config.builder.compiling import Compiler

from onednn_config import api
from onednn_config.builder import making
from onednn_config.machine import compilers, launcher
from onednn_config.machine.toolchain import SMALL
from onednn_config.plan import planner
from onednn_config.plan.plan import Plan
from onednn_config.plan.unity import units
from onednn_config.upstream.source import Tree
from onednn_config.util.journal import Journal


class Project:
    """Sources that form one group, or one each if they are `apart`."""

    def __init__(self, top):
        self.top, self.root = top, top / "a tree's $name;[1]"
        self.sources = []
        self.write("heavy.hpp", "#pragma once\n#include <vector>\n#define HEAVY 1\n")

    def write(self, name, text):
        (self.root / "src").mkdir(parents=True, exist_ok=True)
        (self.root / "src" / name).write_text(text)

    def add(self, apart=False, **files):
        settings = units.Settings(("c++", "-fPIC", "-Itree/src"), SMALL, "", ("src/heavy.hpp",))
        for name, text in files.items():
            self.write(f"{name}.cpp", text)
            common = {"component": "c", "settings": settings, "size": 1, "cell": (name * apart,)}
            self.sources.append(units.Source(path=f"src/{name}.cpp", **common))

    def plan(self, corrections):
        parts = [part for group in units.group(self.sources) for part in corrections.parts(group)]
        nothing = dict.fromkeys(("link_flags", "libraries", "dependencies", "unused", "notes"), ())
        made = tuple(planner._unit(part, part[0].settings.flags) for part in parts)
        nothing |= {name: {} for name in ("headers", "reasons", "components", "texts", "options")}
        return Plan(units=made, **nothing)

    def build(self, name="first", use_cache=True, named=None):
        """The units of the library, and those that the compiler was started for."""
        (folder := self.top / "the $cache;[1]/builds" / name).mkdir(parents=True, exist_ok=True)
        resolution = api.resolve(api.select(exports="all"))
        request = SimpleNamespace(
            resolution=resolution,
            tree=Tree(self.root, "3.7.2", "", "folder"),
            toolchain=compilers.find(resolution),
            use_cache=use_cache,
            folder=folder,
        )
        self.log, self.folder = io.StringIO(), folder
        self.log.name = "log"
        journal = Journal(self.log, lambda progress: None)
        self.compiler = Compiler(
            folder, self.root, request.toolchain, launcher.find(use_cache, named), journal, 2
        )
        _, objects = making._compile_and_link(request, self, self.compiler, journal)
        lines = self.log.getvalue().splitlines()
        started = [line.partition("] ")[2] for line in lines if "] src/" in line]
        return sorted(unit.label for unit in objects.values()), sorted(started)
