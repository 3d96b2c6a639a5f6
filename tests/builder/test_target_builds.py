"""Libraries for AArch64 and Windows, really compiled, and run under QEMU and Wine."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import reorder_picks
from onednn_config.machine import compilers
from onednn_config.machine.target import LINUX_AARCH64, WINDOWS_X86_64
from onednn_config.selection import manifest
from onednn_config.size.estimates import estimate
from onednn_config.util import process
from onednn_config.verify.loader import emulation
from places import ROOT

pytestmark = [pytest.mark.compiles, pytest.mark.long]

ARM_MATMUL = "--preset", "inference-matmul", "--target", "linux-aarch64"
ARM_CNN = "--preset", "inference-aarch64"
WINDOWS_MATMUL = "--preset", "inference-matmul", "--target", "windows-x86_64"
UPSTREAM_ARM_BYTES = 27_077_104
"""Of the smaller of the two, by benchmarks/build_time.py."""
LAYERS = ("convolution", "pooling", "inner_product")
PROJECT = """\
cmake_minimum_required(VERSION 3.20)
project(program CXX)
find_package(dnnl REQUIRED)
add_executable(program {source})
target_include_directories(program PRIVATE {examples})
target_link_libraries(program DNNL::dnnl)
"""


@pytest.fixture(scope="module", autouse=True)
def tools():
    targets = LINUX_AARCH64, WINDOWS_X86_64
    packages = [name for t in targets for name in (t.cross_packages[0], t.emulator.package)]
    subprocess.run([ROOT / "scripts/setup", "--dev", *packages], check=True)


def build_with_cmake(target, work, *options):
    compiler = compilers.compiler_for(target)[0]
    env = os.environ | {"PATH": process.search_path(), "CXX": compiler}
    env["CC"] = compiler.replace("g++", "gcc")
    system = f"-DCMAKE_SYSTEM_NAME={target.system}"
    processor = f"-DCMAKE_SYSTEM_PROCESSOR={target.architecture.machines[0]}"
    for words in (("-Bb", system, processor, *options), ("--build", "b", "-j2")):
        subprocess.run(["cmake", *words], cwd=work, env=env, check=True)


def run_everywhere(target, work):
    """The example's log from each emulated CPU."""
    logs = {}
    with emulation.machines(target) as machines:
        for each in machines:
            variables = os.environ | dict(each.variables) | {"ONEDNN_VERBOSE": "1"}
            command = [*each.emulator, next(work.glob("b/program*"))]
            logs[each.title] = subprocess.check_output(command, env=variables, text=True)
            assert "Example passed" in logs[each.title]
    return logs


def run_example(tree, folder, name, work):
    """Build an example through find_package(dnnl), and run it."""
    target, examples = manifest.read(folder).resolution.target, tree.root / "examples"
    (work := work / name).mkdir()
    source = examples / f"primitives/{name}.cpp"
    (work / "CMakeLists.txt").write_text(PROJECT.format(source=source, examples=examples))
    build_with_cmake(target, work, f"-Ddnnl_DIR={folder}/lib/cmake/dnnl")
    if not target.is_elf:
        shutil.copy(manifest.read(folder).library, work / "b")
    return run_everywhere(target, work)


@pytest.mark.parametrize(("flags", "examples"), [(ARM_MATMUL, ["matmul"]), (ARM_CNN, LAYERS)])
def test_aarch64_verifies_and_runs_examples_at_each_width(
    cli, built, tree, tmp_path, flags, examples
):
    folder = built(*flags)
    assert manifest.read(folder).extra["notes"] == []
    size = (record := manifest.read(folder)).library.stat().st_size
    assert size <= 0.4 * UPSTREAM_ARM_BYTES
    assert estimate(record.resolution).size_bytes == pytest.approx(size, rel=0.1)
    report = cli("verify", folder).stdout
    assert re.search(r"ok +cpu matmul, any layout on asimd .*\[gemm", report)
    for bits in (256, 512):
        assert re.search(rf"ok +cpu matmul, any layout on sve{bits} .*\[brg:sve_{bits}\]", report)
    for name in examples:
        run_example(tree, folder, name, tmp_path)


def test_the_generated_reorder_takes_the_layouts_of_those_that_are_dropped(built, tree, tmp_path):
    folder = built(*ARM_MATMUL)
    found = reorder_picks.picks(tree, folder / "include", folder / "lib/libdnnl.so.3", tmp_path)
    assert len({problem.partition(",")[0] for problem in found}) == 452
    assert set(found.values()) == {"jit:uni"}


def test_a_log_from_qemu_trims_builds_and_replays(cli, built, tree, tmp_path):
    whole, log = built(*ARM_CNN), tmp_path / "run.log"
    log.write_text(run_example(tree, whole, "convolution", tmp_path)["sve256"])
    like = "--like", manifest.read(whole).library
    cli("import", "--trim", log, *like, "--out", preset := tmp_path / "mine.toml")
    trimmed = built("--preset", preset)
    assert manifest.read(trimmed).resolution.target == LINUX_AARCH64
    sizes = [manifest.read(each).library.stat().st_size for each in (trimmed, whole)]
    assert sizes[0] < sizes[1] / 2
    report = cli("verify", trimmed, "--replay", log).stdout
    assert re.search(r"replay passed: (\d+) distinct problems: \1 ok$", report)


def test_windows_verifies_and_runs_a_program(cli, built, tree, tmp_path):
    folder = built(*WINDOWS_MATMUL)
    assert "libgomp-1.dll" in manifest.read(folder).extra["runtime_libraries"]
    both = folder, built("--preset", "inference-matmul")
    picks = [re.findall(r"right numbers +(\[.*\])", cli("verify", each).stdout) for each in both]
    assert picks[0] == picks[1] != []
    sizes = [manifest.read(each).library.stat().st_size for each in both]
    assert sizes[0] < 1.4 * sizes[1], "dead code is kept"
    run_example(tree, folder, "matmul", tmp_path)
    served = cli("verify", folder, "--for", tmp_path / "matmul/b/program.exe").stdout
    assert "oneDNN symbols are all there" in served


@pytest.mark.parametrize("target", [WINDOWS_X86_64, LINUX_AARCH64], ids=lambda each: each.name)
def test_an_export_cross_compiles_and_runs(cli, tree, tmp_path, target):
    selection = "--primitives", "eltwise", "--workload", "inference", "--dtypes", "f32"
    cli("export", *selection, "--target", target.name, "--out", tmp_path / "onednn")
    examples = tree.root / "examples"
    project = PROJECT.format(source=examples / "primitives/eltwise.cpp", examples=examples)
    embedding = project.replace("find_package(dnnl REQUIRED)", "add_subdirectory(onednn)")
    (tmp_path / "CMakeLists.txt").write_text(embedding)
    build_with_cmake(target, tmp_path, "-GNinja", "-DCMAKE_BUILD_TYPE=Release")
    for library in tmp_path.glob("b/onednn/src/*.dll"):
        shutil.copy(library, tmp_path / "b")
    assert all("eltwise" in log for log in run_everywhere(target, tmp_path).values())


@pytest.mark.parametrize(
    ("flags", "tag", "name"),
    [
        (ARM_MATMUL, "linux_aarch64", "lib/libdnnl.so.3"),
        (WINDOWS_MATMUL, "win_amd64", "bin/dnnl.dll"),
    ],
)
def test_a_wheel_has_the_targets_tag(cli, tmp_path, flags, tag, name):
    cli(*flags, "--wheel", "--out", tmp_path)
    (wheel,) = tmp_path.glob(f"*-py3-none-{tag}.whl")
    assert f"onednn_config/onednn/{name}" in zipfile.ZipFile(wheel).namelist()


def test_pip_gives_a_wheel_the_targets_tag_too(built, tmp_path):
    built(*ARM_MATMUL)
    settings = "-Conednn.preset=inference-matmul", "-Conednn.target=linux-aarch64"
    pip = sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation"
    subprocess.run([*pip, *settings, "-w", tmp_path, ROOT], check=True)
    assert next(tmp_path.iterdir()).name.endswith("-py3-none-linux_aarch64.whl")


def test_without_an_emulator_the_build_says_that_it_was_not_run(cli, tmp_path):
    (tools := tmp_path / "bin").mkdir()
    for program in Path("/usr/bin").iterdir():
        if not program.name.startswith("qemu"):
            (tools / program.name).symlink_to(program)
    env = os.environ | {"PATH": str(tools)}
    done = cli(*ARM_MATMUL, "--out", out := tmp_path / "out", env=env)
    assert done.stderr.index("apt-get install qemu-user") < done.stderr.index("compiling")
    assert done.stdout.startswith("not verified")
    assert "on the device" in cli("verify", out, env=env, code=2).stderr
    cli("verify", out)
