"""An export under small parents, in the forms that real projects use for stock oneDNN."""

import json
import shutil
import subprocess
import sys

import pytest

from exported import build, configure
from onednn_config import api
from onednn_config.export.parent_options import SWITCHES
from onednn_config.plan import upstream_cmake
from onednn_config.plan.inputs import gather
from onednn_config.selection.model import is_true
from onednn_config.util.journal import Journal
from places import ROOT

SMALL = {"primitives": "softmax", "workload": "inference", "cpu_isa": "sse41", "blas": False}
QUIET = {"ENABLE_ITT_TASKS": False, "ENABLE_JIT_PROFILING": False, "VERBOSE": False}
BY_EXTERNAL_PROJECT = """\
include(ExternalProject)
ExternalProject_Add(onednn SOURCE_DIR "${ONEDNN}" BINARY_DIR onednn INSTALL_DIR installed
  CMAKE_ARGS -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX=<INSTALL_DIR> -DDNNL_TARGET_ARCH=X64
    -DDNNL_LIBRARY_TYPE=STATIC -DDNNL_LIBRARY_NAME=ours -DDNNL_BUILD_TESTS=OFF -DDNNL_VERBOSE=OFF
    -DDNNL_ENABLE_JIT_PROFILING=OFF -DDNNL_ENABLE_CONCURRENT_EXEC=ON)"""
OWN_ITTNOTIFY = "void *__itt_domain_create_ptr__3_0; int __itt_init_ittlib() { return 0; }"


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return api.export(api.select(**SMALL), tmp_path_factory.mktemp("export") / "small").path


def commands(work):
    return [each["command"] for each in json.loads((work / "b/compile_commands.json").read_text())]


def test_the_switches_define_what_upstreams_cmake_does(tree):
    def upstream(**options):
        inputs = gather(api.select(**SMALL, options=options), None)
        found = upstream_cmake.configure(inputs.resolution, tree, inputs.toolchain, Journal())
        defines = {flag for each in found.commands for flag in each.flags if flag[:2] == "-D"}
        return {name: is_true(found.options[f"ONEDNN_{name}"]) for name in SWITCHES}, defines, found

    usual, before, plain = upstream()
    turned, after, other = upstream(**{name: not is_on for name, is_on in usual.items()})
    for values, own, others in ((usual, before, after), (turned, after, before)):
        ours = {SWITCHES[name].flag(is_on) for name, is_on in values.items()}
        # ittnotify's own sources read that macro, and no other does.
        assert {f for f in ours if f[:2] == "-D"} == own - others - {"-DITT_API_IPT_SUPPORT"}
    assert plain.headers == other.headers


def test_a_parent_may_repeat_an_option_but_not_contradict_it(tree, small, tmp_path):
    agreeing = "-DDNNL_CPU_RUNTIME=omp", "-DONEDNN_BUILD_GRAPH=0", "-DDNNL_ENABLE_PRIMITIVE=SOFTMAX"
    idle = "-DDNNL_ENABLE_PRIMITIVE_GPU_ISA=XE2", "-DONEDNN_GPU_VENDOR=INTEL"
    done = configure(tmp_path, tree, small, (), *agreeing, *idle, "-DDNNL_BUILD_TESTS=ON")
    assert "BUILD_TESTS is not read" in done.stderr
    for option in ("ONEDNN_ENABLE_PRIMITIVE=SOFTMAX;MATMUL", "DNNL_ENABLE_WORKLOAD=TRAINING"):
        done = configure(tmp_path, tree, small, (), f"-D{option}", check=False)
        assert done.returncode and f"{option.partition('=')[0]} is" in done.stderr


def test_a_switch_is_the_parents_unless_its_sources_are_missing(tree, tmp_path):
    selection = api.select(**SMALL | {"workload": "training"}, options=QUIET)
    export = api.export(selection, tmp_path / "export").path
    fetching = """\
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(ONEDNN_VERBOSE "ON")
set(ONEDNN_ENABLE_MAX_CPU_ISA OFF)
set(ONEDNN_ENABLE_WORKLOAD "INFERENCE")
include(FetchContent)
FetchContent_Declare(oneDNN SOURCE_DIR "${ONEDNN}")
FetchContent_MakeAvailable(oneDNN)"""
    configure(tmp_path / "a", tree, export, embedding=fetching)
    (command,) = (each for each in commands(tmp_path / "a") if "/cpu_isa_traits" in each)
    for macro in ("DISABLE_VERBOSE", "DNNL_ENABLE_MAX_CPU_ISA"):
        assert command.index(f"-D{macro}") < command.index(f"-U{macro}")
    done = configure(tmp_path / "b", tree, export, (), "-DDNNL_ENABLE_ITT_TASKS=ON", check=False)
    assert done.returncode and "DNNL_ENABLE_ITT_TASKS is" in done.stderr


@pytest.mark.compiles
def test_an_archive_that_is_found_by_its_path_needs_no_flag(tree, small, tmp_path):
    configure(tmp_path, tree, small, embedding=BY_EXTERNAL_PROJECT)
    in_the_build_folder = build(tmp_path) / "libours.a"
    installed = tmp_path / "b/installed"
    assert in_the_build_folder.read_bytes() == (installed / "lib/libours.a").read_bytes()
    (tmp_path / "itt.c").write_text(OWN_ITTNOTIFY)
    subprocess.run(["cc", "-c", "itt.c"], cwd=tmp_path, check=True)

    def link(name, *flags):
        sources = ROOT / "examples/program/main.cpp", "itt.o", installed / "lib/libours.a"
        command = ["c++", "-O2", "-s", *sources, f"-I{installed}/include", "-fopenmp", *flags]
        subprocess.run([*command, "-o", name], cwd=tmp_path, check=True)
        return tmp_path / name

    plain, collected = link("plain"), link("collected", "-Wl,--gc-sections")
    # The parent turned verbose mode off, so the program prints nothing else.
    printed = subprocess.check_output([plain], env={"ONEDNN_VERBOSE": "1"}, text=True)
    assert printed == "0.090 0.245 0.665\n"
    assert plain.stat().st_size < 1.4 * collected.stat().st_size


@pytest.mark.compiles
@pytest.mark.long
def test_a_wheel_brings_its_library_into_a_new_environment(tmp_path):
    subprocess.run([ROOT / "scripts/setup", "--dev", "python3-dev"], check=True)
    package = shutil.copytree(ROOT / "examples/python-package", tmp_path / "package")
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    python = tmp_path / "env/bin/python"
    for words in (
        ("wheel", "--no-deps", "-w", "tool", ROOT),
        ("wheel", "--find-links", "tool", "-w", "wheels", package),
        ("install", "--no-index", "--find-links", "wheels", "tiny-softmax"),
    ):
        subprocess.run([python, "-m", "pip", *words], cwd=tmp_path, check=True)
    code = "import tiny_softmax; print([round(x, 3) for x in tiny_softmax.softmax([1, 2, 3])])"
    assert subprocess.check_output([python, "-c", code], text=True) == "[0.09, 0.245, 0.665]\n"
