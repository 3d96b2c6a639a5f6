"""The BLAS functions give right numbers in every library, unless stubs were asked for."""

import os
import re
import subprocess
import sys

import pytest

from onednn_config import api
from onednn_config.plan import rewrites
from onednn_config.plan.trim import gemm_use, trim
from onednn_config.plan.trim.classes import base_name
from onednn_config.selection import manifest
from onednn_config.selection.importers import import_files
from places import PROGRAMS
from selections import ELTWISE, MATMUL
from small_binaries import caller

CALLS = PROGRAMS / "blas_calls.py"
GEMM_FUNCTIONS = {
    "f32": r"extended_sgemm",
    "bf16": r"gemm_bf16bf16f32",
    "int8": r"gemm_s8[xsu]8s32",
}
SLOW = "onednn-config: GEMM fell to the reference loop"


@pytest.mark.parametrize(
    ("said", "whole"),
    [
        ({}, "f32 bf16 int8"),
        ({"dtypes": "f32"}, "f32"),
        ({"dtypes": "s8"}, "f32 int8"),
        ({"primitives": "eltwise"}, ""),
        ({"primitives": "eltwise", "blas": True}, "f32 bf16 int8"),
        ({"primitives": "rnn", "dtypes": "f32"}, "f32 bf16 int8"),
    ],
)
def test_a_library_holds_the_gemm_kernels_that_its_primitives_call(tree, said, whole):
    selection = api.select("inference-matmul", **said)
    kernels = trim(api.check(selection).lists, api.resolve(selection), tree)[1].gemm
    assert kernels.whole == set(whole.split())


def test_the_tree_agrees_on_the_types_for_which_each_implementation_calls_gemm(tree):
    entries = [entry for each in api.check(api.select()).lists for entry in each.entries]
    seen = set()
    for folder in ("", "x64", "matmul", "x64/matmul", "rnn", "x64/rnn"):
        for source in (tree.root / "src/cpu" / folder).glob("*.cpp"):
            text = source.read_text()
            called = {k for k, name in GEMM_FUNCTIONS.items() if re.search(rf"\b{name}[(<]", text)}
            header = source.with_suffix(".hpp").read_text() if called else ""
            classes = set(re.findall(r"^(?:struct|using) (\w+)", header, re.M))
            own = [entry for entry in entries if base_name(entry.cls) in classes]
            assert bool(own) == bool(called), source
            assert [entry.cls for entry in own if not called <= gemm_use.types_of(entry)] == []
            seen |= called
    assert seen == set(gemm_use.TYPES)


def test_only_an_explicit_no_or_the_lack_of_a_cpu_engine_leaves_stubs(tree):
    def public_functions(**said):
        resolution = api.resolve(api.select("inference-matmul", **said))
        return rewrites.apply(tree, resolution)[0].get("src/common/gemm.cpp", "")

    assert public_functions() == public_functions(blas=True) == ""
    assert public_functions(without="blas").count('"--with blas"') == 8
    assert public_functions(cpu_isa="none", gpu_isa="xe2").count('"--cpu-isa all"') == 8
    assert public_functions(gemm="none").count('onednn_config_slow_gemm("--gemm all");') == 8


def call(folder, *types, **variables):
    """The problems that came out wrong, and the lines on stderr."""
    command = [sys.executable, CALLS, manifest.read(folder).library, *types]
    env = os.environ | {"OMP_NUM_THREADS": "3", "OMP_WAIT_POLICY": "passive"} | variables
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
    return done.stdout.splitlines(), done.stderr.splitlines()


@pytest.mark.compiles
def test_beside_matmul_they_are_right_and_quiet(built):
    assert call(built(*MATMUL), "f32", "u8", "s8") == ([], [])


@pytest.mark.compiles
def test_on_compact_kernels_they_are_right_and_say_when_they_are_slow(trimmed):
    for isa in ("ALL", "AVX2", "AVX"):
        assert call(trimmed, "f32", ONEDNN_MAX_CPU_ISA=isa) == ([], [])
    for types, isa in ((["f32"], "SSE41"), (["u8", "s8"], "ALL")):
        wrong, (said,) = call(trimmed, *types, ONEDNN_MAX_CPU_ISA=isa)
        assert not wrong and said.startswith(SLOW)


@pytest.mark.compiles
def test_with_no_gemm_they_are_right_and_say_once_that_they_are_slow(built, tmp_path):
    folder, misses = built(*ELTWISE, CXX="clang++"), tmp_path / "misses"
    wrong, (said,) = call(folder, "f32", "u8", "s8", ONEDNN_CONFIG_MISSES=str(misses))
    assert not wrong and said.startswith(SLOW)
    assert import_files([folder, misses]).selection.blas is True


@pytest.mark.compiles
def test_stubs_say_so_unasked_and_fail_a_program_that_imports_one(cli, built, tmp_path):
    folder = built(*MATMUL, "--without", "blas")
    wrong, (said,) = call(folder, "f32", "u8")
    assert wrong and said.endswith("built without the BLAS functions. Add `--with blas`.")
    program = caller(tmp_path / "program", ["sgemm"], manifest.read(folder).library)
    report = cli("verify", folder, "--for", program, code=1).stdout
    assert "it imports dnnl_sgemm, and the library's compute nothing: add --with blas" in report
    cli("verify", built(*MATMUL), "--for", program)
