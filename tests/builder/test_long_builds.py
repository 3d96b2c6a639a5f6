"""Many selections, really compiled. Each build ends with its verification."""

import os
import random
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from examples import compile_example, implementations, run_example
from exported import install_clang
from onednn_config import api
from onednn_config.selection import manifest
from onednn_config.upstream import catalog
from places import ROOT
from selections import CPU_PRESETS, ELTWISE

pytestmark = [pytest.mark.compiles, pytest.mark.long]

CPU_PRIMITIVES = [p.name for p in catalog.PRIMITIVES if not p.graph_only]


@pytest.fixture(scope="module", autouse=True)
def tbb():
    subprocess.run([ROOT / "scripts/setup", "--dev", "libtbb-dev"], check=True)


def assert_holds(folder, names):
    assert set(names) <= set(manifest.read(folder).resolution.primitives)
    assert manifest.read(folder).extra["notes"] == []


@pytest.mark.parametrize("workload", ["inference", "training"])
@pytest.mark.parametrize("name", CPU_PRIMITIVES)
def test_each_primitive_alone(built, name, workload):
    resolution = api.resolve(api.select(primitives=name, workload=workload))
    optional = [
        other for other, member in resolution.primitives.items() if member.state == "implied"
    ]
    flags = ["--primitives", name, "--workload", workload, "--without", ",".join(optional)]
    assert_holds(built(*flags), [name])


@pytest.mark.parametrize("seed", range(10))
def test_random_selections(built, seed):
    rng = random.Random(seed)
    names = rng.sample(CPU_PRIMITIVES, rng.randint(2, 8))
    workload = rng.choice(["inference", "training"])
    assert_holds(built("--primitives", ",".join(names), "--workload", workload), names)


@pytest.mark.parametrize("name", CPU_PRESETS)
def test_cpu_presets(built, name):
    assert_holds(built("--preset", name), api.resolve(api.select(name)).primitives)


@pytest.mark.parametrize("runtime", ["sequential", "threadpool", "tbb"])
def test_threading_runtimes(built, runtime):
    folder = built(
        "--primitives",
        "softmax",
        "--workload",
        "inference",
        "--dtypes",
        "f32",
        "--threading",
        runtime,
    )
    wanted = catalog.lookup("runtime", runtime, catalog.THREADING).cmake
    header = (folder / "include/oneapi/dnnl/dnnl_config.h").read_text()
    assert f"#define DNNL_CPU_RUNTIME DNNL_RUNTIME_{wanted}" in header


@pytest.mark.parametrize("primitive", ["deconvolution", "convolution"])
def test_deconvolution_in_inference_runs_on_jit_kernels(tree, built, tmp_path, primitive):
    folder = built("--primitives", "deconv", "--workload", "inference")
    program = compile_example(tree, folder, f"primitives/{primitive}.cpp", tmp_path)
    done = run_example(program, folder)
    assert "Example passed" in done.stdout
    used = implementations(done.stdout, primitive)
    assert used
    assert [name for name in used if "jit" not in name and "brg" not in name] == []


@pytest.mark.parametrize("switch", [("--grouping", "none"), ("--compile", "all")], ids="=".join)
def test_a_library_builds_with_a_guess_of_the_planner_turned_off(built, switch):
    assert_holds(built(*ELTWISE, *switch), ["eltwise"])


def test_another_blas_is_linked(built):
    subprocess.run([ROOT / "scripts/setup", "--dev", "libopenblas-dev"], check=True)
    folder = built(*ELTWISE, "--with", "blas", "--gemm", "none", "--option", "BLAS_VENDOR=OPENBLAS")
    assert "libopenblas.so.0" in manifest.read(folder).extra["runtime_libraries"]


@pytest.mark.parametrize("example", ["convolution", "pooling", "inner_product", "eltwise"])
def test_the_resnet_library_serves_other_shapes_and_cpus(tree, shared, trim_of, tmp_path, example):
    folder = trim_of(shared / "logs/resnet50.log")
    program = compile_example(tree, folder, f"primitives/{example}.cpp", tmp_path)
    for isa in ("ALL", "AVX2", "SSE41"):
        assert "Example passed" in run_example(program, folder, ONEDNN_MAX_CPU_ISA=isa).stdout


def debians_clang(version, *more):
    install_clang(version, *more)
    return {"CXX": f"clang++-{version}", "LDFLAGS": "-fuse-ld=lld"}


def newest_gcc():
    prefix = Path(tempfile.gettempdir(), "onednn-config-tests/gcc")
    if not (prefix / "bin/g++").exists():
        if not shutil.which("micromamba"):
            pytest.skip("needs micromamba, to get conda-forge's gcc")
        create = ["micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", "gxx", "mold"]
        subprocess.run(create, check=True)
    path = f"{prefix}/bin:{os.environ['PATH']}"
    return {"CXX": f"{prefix}/bin/g++", "LDFLAGS": "-fuse-ld=mold", "PATH": path}


def test_clang_16(cli, tmp_path):
    # Debian's OpenMP packages for two versions of clang exclude each other.
    flags = "--preset", "inference-matmul", "--threading", "sequential", "--gemm", "none"
    cli(*flags, "--dtypes", "f32", "--out", tmp_path, env=os.environ | debians_clang(16))
    built = manifest.read(tmp_path)
    assert (" 16." in built.compiler, built.extra["notes"]) == (True, [])


# gcc 16 makes the reorder loops larger, and mold folds fewer of them than gold.
@pytest.mark.parametrize(("name", "linker", "most"), [("clang", "lld", 1.15), ("gcc", "mold", 1.2)])
def test_other_compilers_give_about_the_same_size(cli, built, tmp_path, name, linker, most):
    variables = newest_gcc() if name == "gcc" else debians_clang(19, "libomp-19-dev")
    cli("--preset", "inference-matmul", "--out", tmp_path, env=os.environ | variables)
    other, usual = manifest.read(tmp_path), manifest.read(built("--preset", "inference-matmul"))
    assert other.compiler != usual.compiler
    assert (other.extra["linker"], other.extra["notes"]) == (linker, [])
    assert other.library.stat().st_size <= most * usual.library.stat().st_size
