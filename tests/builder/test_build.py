"""inference-matmul, really compiled, and used as a program would use it."""

import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from examples import compile_example, implementations, run_example
from exported import machine_code
from onednn_config import api
from onednn_config.builder.request import prepare
from onednn_config.selection import manifest
from onednn_config.selection.model import BuildOptions
from onednn_config.util import cache, process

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
    assert (built(*MATMUL) / "lib/libdnnl.so").stat().st_size <= 3_800_000


def test_the_plan_was_right_the_first_time(built):
    assert manifest.read(built(*MATMUL)).extra["notes"] == []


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


def test_only_the_public_api_is_exported(built):
    library = built(*MATMUL) / "lib/libdnnl.so"
    symbols = subprocess.check_output(["nm", "-Dg", "--defined-only", library], text=True)
    assert {line.split()[-1][:5] for line in symbols.splitlines()} == {"dnnl_"}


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
    job = prepare(api.select("inference-matmul", exports="all"), BuildOptions(), print)
    shutil.rmtree(job.folder, ignore_errors=True)
    command = [sys.executable, "-m", "onednn_config", *flags, "--out", tmp_path / "a"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as first:
        next(line for line in first.stderr if re.match("compiling [1-9]", line))
        process.end_tree(first.pid)
    assert not (tmp_path / "a").exists()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: cli(*flags, "--out", tmp_path / name), "ab"))
    one, other = ((tmp_path / name / "lib/libdnnl.so") for name in "ab")
    assert one.read_bytes() == other.read_bytes()
    assert "dnnl::impl::" in subprocess.check_output(["nm", "-DC", one], text=True)
    include = tmp_path / "a/include"
    reading = ["c++", "-fsyntax-only", "-fopenmp", f"-I{include}", f"-I{include}/dnnl-private/src"]
    subprocess.run([*reading, include / "dnnl-private/src/common/memory.hpp"], check=True)


def contents(folder):
    return {str(f.relative_to(folder)): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


def misses(result):
    return int(re.search(r"^ccache: .*; (\d+) misses", result.log.read_text(), re.M)[1])


def test_a_second_build_plans_and_compiles_nothing_unless_its_export_is_damaged(built, tmp_path):
    wanted, selection = contents(built(*MATMUL)), api.select("inference-matmul")
    stored = prepare(selection, BuildOptions(), print).folder / "export.zip"
    for is_damaged in (False, True):
        if is_damaged:
            data = stored.read_bytes()
            stored.write_bytes(data[:100_000] + bytes(100) + data[100_100:])
        result = api.build(selection, tmp_path / "out")
        assert ("== planning" in result.log.read_text(), misses(result)) == (is_damaged, 0)
        assert contents(result.path) == wanted


def test_an_edit_of_a_source_in_any_folder_costs_one_unit(tree, built, tmp_path):
    wanted = machine_code(built(*MATMUL) / "lib/libdnnl.so")
    root = shutil.copytree(tree.root, tmp_path / 'a $b;"c" [d]', symlinks=True)
    selection = api.select("inference-matmul")
    assert machine_code(api.build(selection, tmp_path / "out", source=root).library) == wanted
    with (root / "src/cpu/x64/brgemm/brgemm_containers.cpp").open("a") as file:
        file.write(f'static const int edited = setenv("EDITED_{os.getpid()}", "1", 0);\n')
    (root / "LICENSE").write_text("another")
    result = api.build(selection, tmp_path / "out", source=root)
    # The other is the unit that carries the manifest, which holds the tree's checksum.
    assert misses(result) == 2
    assert b"EDITED_" in result.library.read_bytes()
    assert (result.path / "share/doc/dnnl/LICENSE").read_text() == "another"

    (root / "include/omp.h").write_text("#error the new header was read\n")
    with pytest.raises(api.FailedError, match="the new header was read"):
        api.build(selection, tmp_path / "out", source=root)
    cache.remove(result.log.parent)


@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
def test_the_users_linker_wins(cli, built, tmp_path, linker):
    built(*MATMUL)
    if not shutil.which(f"ld.{linker}"):
        pytest.skip(f"needs ld.{linker}")
    cli(*MATMUL, "--out", tmp_path, env=os.environ | {"LDFLAGS": f"-fuse-ld={linker}"})
    result = manifest.read(tmp_path)
    assert (result.extra["linker"], result.extra["notes"]) == (linker, [])
    assert 0.8 < sum(result.extra["components"].values()) / result.library.stat().st_size < 1.1
    assert b".note.gnu.gold-version" not in result.library.read_bytes()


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
    fractions = [progress.fraction for progress in seen if progress.fraction is not None]
    assert fractions == sorted(fractions)
    assert (fractions[0], fractions.index(1)) == (0, len(fractions) - 1)
