"""What a merge does with the BLAS functions and the OpenMP runtime."""

import itertools

import pytest
from test_import_logs import line

from onednn_config.selection.importers import import_files
from onednn_config.selection.resolver import resolve
from onednn_config.upstream import catalog, releases
from small_binaries import c_binary, caller, shaped_like_onednn

NAMES = [
    each.name for each in catalog.PRIMITIVES if releases.named(catalog.DEFAULT_RELEASE).has(each)
]
INPUTS = {
    "unsaid": 'primitives = ["lrn"]',
    "the rest": f"primitives = {[name for name in NAMES if name != 'lrn']}",
    "everything": 'workload = "inference"',
    "fast": 'primitives = ["sum"]\nblas = true',
    "stubs": 'primitives = ["shuffle"]\nblas = false',
    "everything with stubs": "blas = false",
    "log": line("softmax"),
    "log with a call": line("gemm_api", "", "undef"),
    "flags": "-DDNNL_ENABLE_PRIMITIVE=PRELU",
    "gpu": 'primitives = ["lrn"]\n[cpu]\nisa = "none"\n[gpu]\nisa = ["xe2"]',
}


@pytest.fixture
def merged(tmp_path):
    def run(*texts):
        files = [tmp_path / str(index) for index in range(len(texts))]
        for file, text in zip(files, texts, strict=True):
            file.write_text(text)
        return import_files(files)

    return run


def test_stubs_survive_only_where_asked_for_and_needed_by_no_other_input(merged):
    asking = {"stubs", "everything with stubs"}
    indifferent = {"log", "gpu"}
    fast = {"fast", "log with a call", "flags", "everything"}
    for pair in itertools.product(INPUTS, repeat=2):
        result = merged(*map(INPUTS.get, pair))
        has_stubs = bool(asking & {*pair}) and {*pair} <= asking | indifferent
        assert (result.selection.blas is False) == has_stubs, pair
        assert resolve(result.selection).blas or not fast & {*pair}, pair
        is_noted = any("leaves out the BLAS functions" in note for note in result.notes)
        assert is_noted == (bool(asking & {*pair}) and not has_stubs), pair


def test_the_openmp_runtime_is_carried(merged):
    llvm, intel = (f'[cpu]\nopenmp_runtime = "{name}"' for name in ("libomp.so.5", "libiomp5.so"))
    assert merged(INPUTS["log"], llvm).selection.openmp_runtime == "libomp.so.5"
    assert merged(INPUTS["log"], INPUTS["fast"]).selection.openmp_runtime == "auto"
    both = merged(intel, llvm)
    assert both.selection.openmp_runtime == "libiomp5.so"
    assert "differ on the OpenMP runtime" in both.notes[0]


def test_a_binary_gives_its_openmp_runtime(tmp_path):
    functions = ["matmul_primitive_desc_create"]
    library = shaped_like_onednn(tmp_path / "libdnnl.so.3", functions)
    openmp = c_binary(tmp_path / "libomp.so.5", "int team;", "-shared", "-Wl,-soname,libomp.so.5")
    plain = caller(tmp_path / "plain", functions, library)
    code = f"extern int team, dnnl_{functions[0]}();"
    code += f"int main() {{ return team + dnnl_{functions[0]}(); }}"
    threaded = c_binary(tmp_path / "threaded", code, library, openmp)
    assert import_files([plain]).selection.openmp_runtime == "auto"
    selection = import_files([plain, threaded]).selection
    assert (selection.openmp_runtime, selection.blas) == ("libomp.so.5", None)
