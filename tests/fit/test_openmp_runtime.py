"""A library that takes another's place uses that one's OpenMP runtime, and no second one."""

import os
import re
import subprocess
import sys

import pytest

from onednn_config import api
from onednn_config.machine import elf, openmp
from onednn_config.plan.inputs import toolchain_for
from onednn_config.selection import like, manifest
from onednn_config.util import process
from onednn_config.verify.verifier import verify
from selections import ELTWISE, MATMUL
from small_binaries import c_binary, shaped_like_onednn

LLVM = "libomp.so.5"
COUNTS_THREADS = """\
import ctypes, os, sys
ctypes.CDLL(sys.argv[1]).omp_set_num_threads(3)
size, matrix = ctypes.c_int64(512), (ctypes.c_float * 512**2)
one, plain = ctypes.c_float(1), ctypes.c_char(b"N")
ctypes.CDLL(sys.argv[2]).dnnl_sgemm(
    plain, plain, size, size, size, one, matrix(), size, matrix(), size, one, matrix(), size
)
print(len(os.listdir("/proc/self/task")))
"""


def needed(library):
    with elf.opened(library) as binary:
        return [name for name in binary.needed if "omp" in name]


@pytest.fixture
def with_intels(tmp_path):
    """An original that finds a runtime in a folder of its own, as a wheel's does."""
    (tmp_path / "libs").mkdir()
    runtime = c_binary(tmp_path / "libs/libiomp5.so", "", "-shared", "-Wl,-soname,libiomp5.so")
    linking = "-Wl,--no-as-needed", runtime, "-Wl,-rpath,$ORIGIN/libs"
    return shaped_like_onednn(tmp_path / "a.so", [], *linking)


def test_like_takes_the_runtime_and_knows_where_it_is(with_intels, tmp_path):
    resolution = api.resolve(api.select("inference-matmul", like=with_intels))
    assert resolution.openmp_runtime == "libiomp5.so"
    found = toolchain_for(resolution, near=like.runtime_folders(with_intels))
    assert found.openmp_library == str(tmp_path / "libs/libiomp5.so")


def test_a_runtime_that_cannot_be_used_stops_the_build_at_once(cli, tmp_path):
    building = "build", *ELTWISE, "--out", tmp_path / "out", "--openmp-runtime"
    assert "Set LIBRARY_PATH" in cli(*building, "libomp-0abc.so.5", code=2).stderr
    clang = os.environ | {"CXX": "clang++"}
    assert "Build with gcc" in cli(*building, "libgomp.so.1", env=clang, code=2).stderr
    assert "not the name of an OpenMP" in cli(*building, "../libomp.so", code=2).stderr


def test_a_link_to_a_runtime_of_another_name_is_not_taken(with_intels, tmp_path):
    (tmp_path / "libomp.so").symlink_to("libs/libiomp5.so")
    assert openmp.locate("libomp.so", near=[tmp_path]) is None


def test_an_export_has_the_selections_runtime_and_flags_in_place_of_the_usual(cli, tmp_path):
    selection = *ELTWISE, "--openmp-runtime", LLVM, "--option", "ARCH_OPT_FLAGS=-mavx2 -mfma"
    cli("export", *selection, "--out", folder := tmp_path / "onednn")
    bazel = (folder / "BUILD.bazel").read_text()
    assert '"-mfma"' in bazel and "-msse4.1" not in bazel
    (linking,) = re.findall(r"linkopts = \[(.*?)\]", bazel, re.S)
    assert f"-l:{LLVM}" in linking and "-fopenmp" not in linking
    env = os.environ | {"PATH": process.search_path()}
    subprocess.run(["cmake", "-GNinja", "-S", folder, "-B", tmp_path / "b"], env=env, check=True)
    rules = (tmp_path / "b/build.ninja").read_text()
    (libraries,) = re.findall(r"LINK_LIBRARIES = (.*)", rules)
    assert LLVM in libraries and "gomp" not in libraries
    compiling = re.findall(r"  FLAGS = (.*-std=.*)", rules)
    assert compiling and all("-fopenmp" in f and "-mavx2 -mfma" in f for f in compiling)


@pytest.mark.compiles
@pytest.mark.parametrize("static", [(), pytest.param(("--static",), marks=pytest.mark.long)])
def test_gccs_code_runs_on_llvms_runtime_and_obeys_it(built, static):
    folder = built(*MATMUL, "--openmp-runtime", LLVM, *static)
    if static:
        assert f"-l:{LLVM}" in (folder / "lib/pkgconfig/dnnl.pc").read_text()
        return
    library = manifest.read(folder).library
    assert needed(library) == [LLVM]
    env = os.environ | {"OMP_NUM_THREADS": "1"}
    counting = [sys.executable, "-c", COUNTS_THREADS, LLVM]
    assert subprocess.check_output([*counting, library], env=env) == b"3\n"
    # With a runtime of its own, the library does not hear of the program's wish.
    usual = manifest.read(built(*MATMUL)).library
    assert subprocess.check_output([*counting, usual], env=env) == b"1\n"


@pytest.mark.compiles
def test_a_runtime_from_a_newer_system_does_not_fail_the_verification(built, tmp_path):
    lacking = "void of_a_newer_libc(); void start() { of_a_newer_libc(); }"
    newer = c_binary(tmp_path / LLVM, lacking, "-shared", f"-Wl,-soname,{LLVM},-z,now")
    assert openmp.locate(LLVM, near=[tmp_path]) == newer
    assert verify(built(*MATMUL, "--openmp-runtime", LLVM), (), [tmp_path]).is_verified


@pytest.mark.compiles
def test_clang_builds_a_library_on_its_own_runtime(cli, built):
    folder = built(*ELTWISE, CXX="clang++")
    assert "clang" in manifest.read(folder).compiler
    assert needed(manifest.read(folder).library) == [LLVM]
    assert cli("verify", folder).stdout.splitlines()[-1].startswith("verified: ")
