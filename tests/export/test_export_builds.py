"""Exports of real selections, judged by upstream's examples and benchdnn."""

import re
import shutil
import subprocess

import pytest

import debian_onednn
from benchdnn import wrong_cases
from exported import build, build_and_run, clang_options, configure, machine_code
from onednn_config import api
from onednn_config.selection import manifest

pytestmark = [pytest.mark.compiles, pytest.mark.long]

MATMULS = (
    "primitives/matmul.cpp",
    "tutorials/matmul/inference_int8_matmul.cpp",
    "tutorials/matmul/cpu_matmul_quantization.cpp",
)
LAYERS = tuple(
    f"primitives/{n}.cpp" for n in ("convolution", "pooling", "inner_product", "eltwise")
)
BENCHDNN = """\
add_subdirectory("${ONEDNN}" onednn)
find_package(OpenMP REQUIRED)
file(GLOB_RECURSE sources "${TESTS}/benchdnn/*.cpp")
list(FILTER sources EXCLUDE REGEX "/benchdnn/graph/")
add_executable(benchdnn ${sources} "${TESTS}/test_thread.cpp")
target_include_directories(benchdnn PRIVATE "${TESTS}/benchdnn" "${TESTS}/..")
target_include_directories(benchdnn PRIVATE "${ONEDNN}" "${ONEDNN}/src")
target_compile_options(benchdnn PRIVATE -O1 -w)
target_link_libraries(benchdnn PRIVATE DNNL::dnnl OpenMP::OpenMP_CXX)"""


@pytest.fixture(params=["gcc", "clang"])
def compiler(request):
    """The options that choose it."""
    return clang_options() if request.param == "clang" else []


@pytest.fixture
def as_a_parent(cli, tree, built, compiler, tmp_path):
    """Run examples on a preset's export. With gcc, hold its code to that of `build`."""

    def run(preset, examples, arguments=()):
        export = api.export(api.select(str(preset)), tmp_path / "export").path
        parent = tmp_path / "parent"
        folder = build_and_run(parent, tree, export, examples, *compiler, arguments=arguments)
        subprocess.run(["strip", library := folder / "libdnnl.so.3"], check=True)
        cli("verify", library)
        if not compiler:
            ours = manifest.read(built("--preset", preset)).library
            assert machine_code(library) == machine_code(ours)
        return library

    return run


def test_matmul(as_a_parent):
    as_a_parent("inference-matmul", MATMULS)


def test_a_trim_by_log(cli, shared, as_a_parent, tmp_path):
    log = shared / "logs/resnet50.log"
    debian_onednn.trim(log, tmp_path / "resnet50.toml")
    cli("verify", as_a_parent(tmp_path / "resnet50.toml", LAYERS), "--replay", log)


def test_attention(as_a_parent):
    sizes = ["cpu", "8", "64", "16", "32"]
    library = as_a_parent("inference-attention", ["graph/sdpa.cpp"], sizes)
    # The example passes even if nothing was supported.
    output = subprocess.check_output([library.parents[2] / "sdpa", *sizes], text=True)
    assert re.search(r"\bf32\b.*graph runs: \d+", output), output


def test_a_gpu_export_holds_its_own_generators(cli, tree, tmp_path):
    export = api.export(api.select("inference-xe2"), tmp_path / "export").path
    configure(tmp_path / "parent", tree, export, ["gpu_opencl_interop.cpp"])
    library = build(tmp_path / "parent") / "libdnnl.so.3"
    symbols = subprocess.check_output(["nm", "-C", library], text=True)
    assert set(re.findall(r"BLASKernelGenerator<\(ngen::Core\)(\d+)>", symbols)) == {"8"}
    cli("verify", library)


def test_benchdnn_passes_its_smoke_inputs(cli, tree, tmp_path):
    # Its reference for inner product calls dnnl_sgemm.
    selection = "--preset", "inference-cnn", "--with", "blas", "--exports", "all"
    cli("export", *selection, "--out", export := tmp_path / "export")
    # Alone, so that every private header comes from the export.
    tests = shutil.copytree(tree.root / "tests", tmp_path / "upstream/tests")
    configure(tmp_path / "parent", tree, export, (), f"-DTESTS={tests}", embedding=BENCHDNN)
    program = build(tmp_path / "parent").parents[1] / "benchdnn"
    for driver in ("bnorm", "conv", "eltwise", "ip", "matmul", "pool", "reorder", "sum"):
        assert wrong_cases(program, tests, driver) == []
    # Zero padding is rewritten, and has no smoke input. Its whole set takes a quarter of an hour.
    blocks = (f"--batch=set_{dims}_block_3d" for dims in ("dim1", "dim2", "dim1dim2"))
    assert wrong_cases(program, tests, "zeropad", ["--dt=s8,bf16,f32", *blocks]) == []
