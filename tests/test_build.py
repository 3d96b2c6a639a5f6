"""inference-matmul, really compiled, and used as a program would use it."""

import ctypes
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from examples import compile_example, implementations, run_example
from onednn_config import api, process
from onednn_config.pipeline import making, preparing
from onednn_config.plan.planner import Plan

pytestmark = pytest.mark.compiles
MATMUL = ("--preset", "inference-matmul")


@pytest.fixture
def moved(built, tmp_path):
    return shutil.copytree(built(*MATMUL), tmp_path / "moved", symlinks=True)


def build_with_cmake(tree, folder, work):
    (work / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(user CXX)\n"
        "find_package(dnnl 3.5 REQUIRED)\n"
        f'add_executable(matmul "{tree.root}/examples/primitives/matmul.cpp")\n'
        f'target_include_directories(matmul PRIVATE "{tree.root}/examples")\n'
        "target_link_libraries(matmul PRIVATE DNNL::dnnl)\n"
    )
    for step in (["-B", "b", "-GNinja", f"-DCMAKE_PREFIX_PATH={folder}"], ["--build", "b"]):
        assert process.stream(["cmake", *step], print, cwd=work) == 0
    return work / "b/matmul"


def test_it_is_within_its_size(built):
    assert (built(*MATMUL) / "lib/libdnnl.so").stat().st_size <= 13_000_000


def test_find_package_after_a_move(tree, moved, tmp_path):
    done = subprocess.run([build_with_cmake(tree, moved, tmp_path)], capture_output=True, text=True)
    assert "Example passed" in done.stdout


def test_pkg_config_after_a_move(tree, moved, tmp_path):
    done = run_example(compile_example(tree, moved, "primitives/matmul.cpp", tmp_path), moved)
    assert "Example passed" in done.stdout
    assert not [name for name in implementations(done.stdout, "matmul") if "ref" in name]


def test_the_convolution_example_is_refused(tree, moved, tmp_path):
    done = run_example(compile_example(tree, moved, "primitives/convolution.cpp", tmp_path), moved)
    assert done.returncode == 1
    assert "could not create a primitive descriptor" in done.stdout


def test_only_the_public_api_is_exported_and_cut_functions_say_unimplemented(built):
    library = built(*MATMUL) / "lib/libdnnl.so"
    symbols = subprocess.check_output(["nm", "-Dg", "--defined-only", library], text=True)
    assert {line.split()[-1][:5] for line in symbols.splitlines()} == {"dnnl_"}
    assert ctypes.CDLL(library).dnnl_sgemm() == 3


def test_no_file_names_a_folder_of_the_build(built, tree):
    cache = str(tree.root.parent).encode()
    files = [file for file in built(*MATMUL).rglob("*") if file.is_file()]
    assert [file for file in files if cache in file.read_bytes()] == []


def test_a_static_library_links_into_an_example(tree, built, tmp_path):
    folder = built(*MATMUL, "--static")
    assert [file.name for file in folder.glob("lib/libdnnl*")] == ["libdnnl.a"]
    program = build_with_cmake(tree, folder, tmp_path)
    assert "Example passed" in subprocess.check_output([program], text=True)
    assert "libdnnl" not in subprocess.check_output(["ldd", program], text=True)


def test_a_killed_build_resumes_and_two_at_once_agree(cli, built, tmp_path):
    built(*MATMUL)
    flags = [*MATMUL, "--exports", "all"]
    job = preparing.prepare(api.select("inference-matmul", exports="all"), None, print)
    shutil.rmtree(job.folder, ignore_errors=True)
    command = [sys.executable, "-m", "onednn_config", *flags, "--out", tmp_path / "a"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as first:
        next(line for line in first.stderr if line.startswith("compiling") and "%" in line)
        process.end_tree(first.pid)
    assert not (tmp_path / "a").exists()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: cli(*flags, "--out", tmp_path / name), "ab"))
    one, other = ((tmp_path / name / "lib/libdnnl.so") for name in "ab")
    assert one.read_bytes() == other.read_bytes()
    assert "dnnl::impl::" in subprocess.check_output(["nm", "-DC", one], text=True)


def test_a_wrong_guess_is_repaired_by_the_link(built, tmp_path, monkeypatch):
    built(*MATMUL)
    job = preparing.prepare(api.select("inference-matmul"), None, print, jobs=2)
    monkeypatch.setattr(making.Job, "folder", tmp_path / "work")
    forgotten = "src/cpu/x64/brgemm/brgemm_containers.cpp"

    class Forgetful(Plan):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            del self.links[forgotten]
            self.units = [unit for unit in self.units if unit.label != forgotten]

    monkeypatch.setattr(making, "Plan", Forgetful)
    making.make(job, tmp_path / "out", print)
    assert "undefined: dnnl::impl::cpu::x64::brgemm_containers::" in job.log.read_text()
    repaired = (tmp_path / "out/lib/libdnnl.so.3").read_bytes()
    assert repaired == (built(*MATMUL) / "lib/libdnnl.so.3").read_bytes()


def test_the_python_api(built, tmp_path):
    built(*MATMUL)
    selection = api.select(primitives=["MatMul", "reorder"], workload="inference")
    assert api.resolve(selection).defines["BUILD_MATMUL"] == 1
    assert api.check(selection).kept["cpu"]["convolution"] == 0
    seen = []
    result = api.build(selection, tmp_path / "out", progress=seen.append)
    assert result.library.stat().st_size == result.size_bytes
    assert "== verifying" in result.log.read_text()
    assert "verifying" in {progress.stage for progress in seen}
