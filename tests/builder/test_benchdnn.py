"""benchdnn on the very libraries that are shipped, at each CPU ISA that they keep."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import debian_onednn
from benchdnn import DRIVERS, wrong_cases
from onednn_config.selection import manifest
from places import ROOT

pytestmark = [pytest.mark.compiles, pytest.mark.long]

FLAGS = {"sse41": "sse4_1", "avx2": "avx2", "avx512": "avx512bw", "amx": "amx_tile"}
"""By which /proc/cpuinfo shows each step."""


@pytest.fixture(scope="module")
def program(tree, built, tmp_path_factory):
    """It takes a few internal functions from a second library, and the API from the first."""
    work, tests = tmp_path_factory.mktemp("benchdnn"), tree.root / "tests"
    public = built("--preset", "inference-matmul")
    inner = built("--preset", "inference-matmul", "--exports", "all", "--soname", "libinner.so")
    sources = [file for file in tests.glob("benchdnn/**/*.cpp") if "graph" not in file.parts]
    sources += [tests / "test_thread.cpp", ROOT / "tests/programs/plain_sgemm.cpp"]
    (work / "include").symlink_to(inner / "include")
    folders = "include", tests / "benchdnn", tree.root, tree.root / "src"
    flags = ["-Og", "-w", "-fopenmp", "-Ddnnl_sgemm=plain_sgemm", *(f"-I{f}" for f in folders)]

    def compile_one(source):
        made = f"{source.parent.name}-{source.stem}.o"
        subprocess.run(["ccache", "g++", *flags, "-c", source, "-o", made], cwd=work, check=True)
        return made

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        objects = list(pool.map(compile_one, sources))
    libraries = [manifest.read(folder).library for folder in (public, inner)]
    link = ["g++", "-fopenmp", *objects, *libraries, f"-Wl,-rpath,{inner}/lib", "-o", "benchdnn"]
    subprocess.run(link, cwd=work, check=True)
    return work / "benchdnn"


@pytest.fixture
def check(tree, program):
    def at(step, folder, **words):
        if FLAGS[step] not in Path("/proc/cpuinfo").read_text().split():
            pytest.skip(f"this CPU lacks {step}")
        resolution = manifest.read(folder).resolution
        # avx512 stands for all that there is below AMX.
        isa = {"avx512": "avx512_core_fp16", "amx": "all"}.get(step, step)
        env = os.environ | {"LD_LIBRARY_PATH": str(folder / "lib"), "ONEDNN_MAX_CPU_ISA": isa}
        # Otherwise it looks for each primitive in the second library's cache.
        env["ONEDNN_PRIMITIVE_CACHE_CAPACITY"] = "0"
        drivers = (DRIVERS[name] for name in resolution.primitives if name in DRIVERS)
        tests = tree.root / "tests"
        runs = (wrong_cases(program, tests, name, words.get(name), env) for name in drivers)
        return [case for run in runs for case in run]

    return at


@pytest.mark.parametrize("step", FLAGS)
@pytest.mark.parametrize("preset", ["inference-matmul", "inference-cnn", "inference-attention"])
def test_presets(built, check, preset, step):
    assert check(step, built("--preset", preset)) == []


# The log has no post-op but relu. benchdnn leaves relu, its default algorithm, unsaid.
OTHER_POST_OPS = r"--eltwise .*--alg=(?!relu)|post-ops=(\S*\+)?(?!relu|sum|dw)"
OTHER_TYPES = r"\b(b?f16|[su]8|s32)\b"


@pytest.mark.parametrize(
    ("post_ops", "was_cut", "most_bytes"),
    [("all", OTHER_TYPES, 2_300_000), ("relu", f"{OTHER_TYPES}|{OTHER_POST_OPS}", 2_200_000)],
    ids=["every post-op", "the recorded post-op"],
)
def test_a_trim_for_avx2_alone(shared, built, check, tmp_path, post_ops, was_cut, most_bytes):
    preset = debian_onednn.trim(shared / "logs/resnet50.log", tmp_path / "mine.toml")
    for_avx2 = "--min-cpu-isa", "avx2", "--cpu-isa", "avx2"
    selection = "--preset", preset, *for_avx2, "--post-ops", post_ops
    folder, stubbed = built(*selection), built(*selection, "--without", "blas")
    assert manifest.read(folder).library.stat().st_size <= most_bytes
    assert manifest.read(stubbed).library.stat().st_size <= most_bytes - 100_000
    # The smoke input trains, and benchdnn would fill the workspace through a u8 reorder.
    pooling = "--dir=FWD_I --tag=axb,aBx8b --alg=max,avg_np,avg_p --mb=2 --batch=shapes_basic"
    wrong = check("avx2", folder, pool=pooling.split())
    assert [(s, p) for s, p in wrong if s != "UNIMPLEMENTED" or not re.search(was_cut, p)] == []
