"""Small libraries of the kinds that inference-matmul is not, so that CI builds one of each."""

import re

import pytest

from examples import compile_example, implementations, run_example

pytestmark = pytest.mark.compiles


def test_an_xe2_library_creates_its_kernels_on_the_simulated_device(cli, built):
    cli("cache", "fetch-driver")
    on_gpu = "--cpu-isa", "none", "--gpu-isa", "xe2"
    folder = built("--primitives", "matmul", "--workload", "inference", *on_gpu)
    report = cli("verify", folder).stdout
    assert re.search(r"ok +bmg matmul +created, as by the untrimmed library +\[jit:gemm", report)


def test_deconvolution_in_inference_runs_on_generated_kernels(tree, built, tmp_path):
    selection = "--primitives", "deconv", "--workload", "inference", "--dtypes", "f32"
    folder = built(*selection, "--without", "inner_product,matmul")
    program = compile_example(tree, folder, "primitives/deconvolution.cpp", tmp_path)
    done = run_example(program, folder)
    assert "Example passed" in done.stdout
    (used,) = implementations(done.stdout, "deconvolution")
    assert re.search("jit|brg", used)
