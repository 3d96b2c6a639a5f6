"""--min-cpu-isa: what goes, what stays, and what an older CPU gets."""

import os
import re

import pytest

from examples import compile_example, run_example
from onednn_config import api
from onednn_config.plan import trim
from onednn_config.selection import manifest, presets
from onednn_config.selection.importers import import_files
from onednn_config.selection.presets import writer


@pytest.fixture(scope="module")
def gone(tree):
    def at(minimum):
        selection = api.select(min_cpu_isa=minimum)
        lists = api.check(selection).lists
        kept = trim.trim(lists, api.resolve(selection), tree)[1].entries
        return {e.cls for each in lists for e in each.entries if e not in kept[each.path]}

    return at


def test_only_kernels_below_avx2_are_dropped(gone):
    """On AVX-512, a whole oneDNN gives a convolution of small groups to AVX2's brgemm."""
    assert set() == gone("sse41") < gone("avx2") == gone("avx512") == gone("amx")
    assert [cls for cls in gone("avx2") if not re.search(r"sse41|<avx[,>]", cls)] == []
    assert "jit_sse41_1x1_convolution_fwd_t" in {cls.removeprefix("x64::") for cls in gone("avx2")}


def test_the_only_kernel_for_blocks_of_8_stays(gone):
    assert [cls for cls in gone("avx512") if "jit_uni_shuffle_t<avx>" in cls] == []


def test_a_minimum_above_the_top_is_refused(cli):
    refusal = cli("resolve", "--cpu-isa", "avx2", "--min-cpu-isa", "AVX-512", code=2).stderr
    assert "avx512, is above the highest that is built, avx2" in refusal


@pytest.mark.parametrize("key", ["min_isa", "Min-ISA"])
def test_a_preset_keeps_its_spelling(tmp_path, key):
    (preset := tmp_path / "mine.toml").write_text(f'[cpu]\n{key} = "avx2"\n')
    writer.save(api.select(preset, min_cpu_isa="avx512"), preset)
    assert preset.read_text() == f'[cpu]\n{key} = "avx512"\n'
    assert presets.load(preset).min_cpu_isa == "avx512"


@pytest.mark.parametrize(
    ("isa", "suggested"),
    [("Intel AVX2", "avx2"), ("Intel AVX-512 with Intel DL Boost", "avx512"), ("Intel AVX", None)],
)
def test_a_trim_suggests_it_and_never_sets_it(tmp_path, isa, suggested):
    (log := tmp_path / "run.log").write_text(
        f"onednn_verbose,v1,info,cpu,isa:{isa}\n"
        "onednn_verbose,v1,primitive,exec,cpu,softmax,jit:avx2,undef,src:f32::blocked:ab::f0,,,2x2,1\n"
    )
    imported = import_files([log], trim=True)
    assert imported.selection.min_cpu_isa == "sse41"
    assert re.findall(r"--min-cpu-isa (\w+)", " ".join(imported.notes)) == [suggested] * bool(
        suggested
    )


@pytest.mark.compiles
def test_an_older_cpu_is_refused_with_the_reason(cli, built, tree, tmp_path):
    folder = built("--preset", "inference-matmul", "--min-cpu-isa", "avx2")
    assert manifest.read(folder).selection.min_cpu_isa == "avx2"
    assert re.search(r"ok +a CPU below the minimum", cli("verify", folder).stdout)
    older = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX"}
    verdict = cli("verify", folder, env=older).stdout.splitlines()[-1]
    assert verdict.startswith("not verified: ") and "this CPU lacks avx2" in verdict
    program = compile_example(tree, folder, "primitives/matmul.cpp", tmp_path)
    assert "Example passed" in run_example(program, folder, ONEDNN_MAX_CPU_ISA="AVX2").stdout
    done = run_example(program, folder, ONEDNN_MAX_CPU_ISA="AVX")
    assert "this library needs a CPU with avx2" in done.stderr
    assert done.returncode == 1


@pytest.mark.parametrize(
    ("top", "higher"), [("sse41", "avx|amx"), ("avx2", "avx512|amx"), ("avx512", "amx")]
)
def test_no_list_keeps_a_kernel_above_the_top(tree, top, higher):
    selection = api.select(cpu_isa=top)
    lists = api.check(selection).lists
    kept = trim.trim(lists, api.resolve(selection), tree)[1].entries
    for each in lists:
        assert kept[each.path] == [e for e in each.entries if not re.search(higher, e.cls)]
