"""The table of flags, held to upstream's own CMake and to what CMake makes of it."""

import json
import shlex
import subprocess

import pytest

from exported import flags_of_upstream_alone, run_cmake
from onednn_config import api
from onednn_config.export import layout
from onednn_config.plan.planner import plan_for


@pytest.mark.parametrize(
    ("compiler", "family", "target"),
    [("g++", "gcc", None), ("clang++", "clang", None), ("", "gcc", "linux-aarch64")],
)
def test_every_flag_of_upstreams_is_passed(monkeypatch, compiler, family, target):
    monkeypatch.setenv("CXX", compiler)
    selection = api.select(primitives="softmax", workload="inference", target=target)
    assert flags_of_upstream_alone(selection, {family}) == []


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("role", ["fast", "small", "table"])
def test_bazel_gets_the_flags_that_cmake_does(project, tmp_path, compiler, role):
    project.add(role=role, a="int a;")
    project.files |= {"LICENSE": "", "THIRD-PARTY-PROGRAMS": ""}
    project.export(export := tmp_path / "export")
    choosing = f"-DCMAKE_CXX_COMPILER=/usr/bin/{compiler}", "-DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON"
    run_cmake(export, "-Bb", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *choosing)
    (entry,) = json.loads((export / "b/compile_commands.json").read_text())
    words = shlex.split(entry["command"])
    of_cmake = set(words[1 : words.index("-o")])
    (rows,) = export.glob("bazel/*.in")
    said = subprocess.check_output([compiler, "-E", "-P", "-xc", rows], text=True).split()
    of_bazel = {*said, "-msse4.1", "-std=c++14"}
    only_cmakes = ("-I", "-DDNNL_DLL", "-DDNNL_FILES", "-fmacro-prefix-map")
    assert {word for word in of_cmake if not word.startswith(only_cmakes)} == of_bazel
    assert "-w" not in of_bazel


def test_upstreams_sanitizer_option_reaches_the_compiler_and_the_linker(monkeypatch):
    monkeypatch.setenv("CXX", "clang++")
    selection = api.select(primitives="softmax", options={"USE_CLANG_SANITIZER": "Undefined"})
    laid_out = layout.of(plan_for(selection)[0], api.resolve(selection))
    wanted = "-fsanitize=undefined -fno-sanitize=function,vptr"
    assert laid_out.compiling[-1].flags == laid_out.linking[-1].flags == wanted
    assert "-Wl,-z,defs" not in [row.flags for row in laid_out.linking]
