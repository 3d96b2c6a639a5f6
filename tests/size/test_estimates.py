"""Estimates, held to the source's own lists and to a real library."""

import json
import os
import random

import pytest

from onednn_config import api
from onednn_config.selection import presets
from onednn_config.selection.presets import writer
from onednn_config.size.estimates import estimate, measurements
from onednn_config.upstream import catalog
from selections import asked

CPU_PRIMITIVES = [p.name for p in catalog.PRIMITIVES if not p.graph_only]


def size(preset=None, **settings):
    return estimate(api.resolve(api.select(preset, **settings))).size_bytes


def random_settings(rng):
    return {
        "primitives": rng.sample(CPU_PRIMITIVES, rng.randint(1, 6)),
        "workload": rng.choice(["inference", "training"]),
        "cpu_isa": rng.choice(["all", *(isa.name for isa in catalog.CPU_ISAS)]),
        "gpu_isa": rng.choice(["none", "xehpg", "xelp,xe2"]),
    }


def entries(lists):
    return sorted((each.path, entry.cls, entry.key) for each in lists for entry in each.entries)


@pytest.mark.parametrize("seed", range(6))
def test_the_measured_lists_are_those_that_the_source_registers(tree, seed):
    selection = api.select(**random_settings(random.Random(seed)))
    resolution, engines = api.resolve(selection), measurements.load().engines
    measured = engines["cpu"].registered(resolution)
    measured += engines["gpu"].registered(resolution) if resolution.has_gpu else []
    assert entries(measured) == entries(api.check(selection).lists)


@pytest.mark.parametrize("seed", range(15))
def test_choosing_more_never_estimates_less(seed):
    rng = random.Random(seed)
    settings = random_settings(rng)
    base = size(**settings)
    for more in (
        {"with_": rng.choice(CPU_PRIMITIVES)},
        {"with_": "graph"},
        {"with_": "blas"},
        {"workload": "training"},
        {"cpu_isa": "all"},
        {"gpu_isa": "all"},
        {"exports": "all"},
    ):
        assert size(**settings | more) >= base, more
    for less in ({"dtypes": "f32"}, {"gemm": "avx2"}):
        assert size(**settings | less) <= base, less


def test_each_way_of_trimming_shows():
    whole = size("inference-cnn")
    f32 = size("inference-cnn", dtypes="f32")
    assert f32 < 0.8 * whole
    assert size("inference-cnn", gemm="sse41") < 0.98 * whole
    assert size("inference-cnn", cpu_isa="avx2") < 0.9 * whole


def test_exporting_everything_does_not_bring_the_graph_api():
    assert size("openvino-gpu") - size("openvino-gpu", exports="public") < 200_000


def test_two_engines_share_their_core():
    cpu, gpu = size("inference-cnn"), size("inference-cnn", cpu_isa="none", gpu_isa="xe2")
    assert max(cpu, gpu) < size("inference-cnn", gpu_isa="xe2") < cpu + gpu


@pytest.mark.parametrize("name", presets.shipped())
def test_a_preset_is_estimated_roughly_if_its_release_was_not_measured(name):
    resolution = api.resolve(api.select(name))
    assert bool(estimate(resolution).stand_in) == (resolution.onednn != catalog.DEFAULT_RELEASE)


def test_aarch64_has_estimates_of_its_own_and_windows_a_rough_one(cli):
    whole = size("inference-aarch64")
    assert whole < 0.9 * size("inference-cnn")
    assert size("inference-aarch64", cpu_isa="asimd") < size("inference-aarch64", cpu_isa="sve256")
    assert size("inference-aarch64", dtypes="f32") < 0.8 * whole
    assert "go by Linux on x86-64" in cli("size", "--target", "windows").stderr


def test_the_command_needs_no_source(cli, tmp_path):
    env = os.environ | {"ONEDNN_CONFIG_CACHE": str(tmp_path)}
    flags = ("--preset", "inference-matmul", "--option", "VERBOSE=OFF")
    shown = json.loads(cli("size", *flags, "--format", "json", env=env).stdout)
    assert shown["size_bytes"] == size("inference-matmul")
    assert shown["at_most"] is True
    assert shown["cpu_seconds"] > 0
    assert "about" in cli("size", "--preset", "inference-matmul", env=env).stdout
    assert not list(tmp_path.iterdir())


def test_another_release_is_named_as_unmeasured(cli):
    assert "size        roughly" in cli("size", "--onednn", "3.13.4").stdout
    assert '"rough": true' in cli("size", "--onednn", "latest", "--format", "json").stdout
    assert '"rough": false' in cli("size", "--format", "json").stdout


@pytest.mark.compiles
def test_a_real_library_is_within_a_tenth_of_its_estimate(built):
    real = (built("--preset", "inference-matmul") / "lib/libdnnl.so").stat().st_size
    assert size("inference-matmul") == pytest.approx(real, rel=0.1)


@pytest.mark.compiles
def test_an_f32_gemm_does_not_count_the_generators_of_other_types(built, tmp_path):
    said = {"primitives": "matmul", "workload": "inference", "dtypes": "f32"}
    selection = api.select(**said, **asked({"matmul": ["gemm:jit:f32"]}))
    writer.save(selection, preset := tmp_path / "gemm.toml")
    real = (built("--preset", preset) / "lib/libdnnl.so").stat().st_size
    assert size(preset) == pytest.approx(real, rel=0.1)
