"""The resolver's rules, and the selections it refuses."""

import json
import random
import shlex
from dataclasses import replace

import pytest

from onednn_config import api
from onednn_config.selection import choices
from onednn_config.selection.model import Selection
from onednn_config.selection.resolver import resolve
from onednn_config.upstream import catalog, releases
from onednn_config.util.errors import InputError
from typed_selections import any_selection, resolutions, resolved


def test_deconvolution_forces_convolution_and_backward_data(cli):
    done = cli("resolve", "--primitives", "deconv", "--workload", "inference", "--format", "json")
    data = json.loads(done.stdout)
    assert data["primitives"]["deconvolution"] == {"state": "chosen", "because": []}
    assert data["primitives"]["convolution"] == {"state": "forced", "because": ["deconvolution"]}
    assert data["primitives"]["reorder"]["state"] == "implied"
    assert "pooling" not in data["primitives"]
    assert data["macros"]["REG_CONV_P"] and data["macros"]["REG_BWD_D_PK"]
    assert not data["macros"]["REG_BWD_PK"]
    assert (data["defines"]["BUILD_INFERENCE"], data["defines"]["BUILD_TRAINING"]) == (1, 0)


def test_nothing_said_is_upstreams_default():
    resolution = resolved()
    assert {name for name, value in resolution.defines.items() if value} == {
        "BUILD_TRAINING",
        "BUILD_PRIMITIVE_ALL",
        "BUILD_PRIMITIVE_CPU_ISA_ALL",
        "BUILD_PRIMITIVE_GPU_ISA_ALL",
        "BUILD_GEMM_KERNELS_ALL",
    }
    assert all(resolution.macros.values())
    assert resolution.graph and resolution.blas and not resolution.has_gpu


@pytest.mark.parametrize(
    ("said", "inside"),
    [
        ({"primitives": "rnn", "without": "reorder"}, {"rnn", "matmul"}),
        ({"primitives": "rnn", "cpu_isa": "none", "gpu_isa": "xe2"}, {"rnn"}),
        ({"primitives": "sum"}, {"sum", "reorder"}),
        ({"primitives": "ip"}, {"inner_product", "reorder"}),
        ({"primitives": "ip", "onednn": "3.13.4"}, {"inner_product", "matmul", "reorder"}),
        ({"primitives": "prelu", "gpu_isa": "xe2"}, {"prelu", "reduction", "eltwise"}),
        ({"primitives": "prelu", "gpu_isa": "xe2", "workload": "inference"}, {"prelu"}),
        ({"primitives": "sdpa", "without": "graph"}, {"sdpa"}),
        ({"primitives": "lrn", "with": "graph"}, {"lrn", "reorder"}),
        ({"primitives": "conv", "without": "ip matmul reorder"}, {"convolution"}),
    ],
)
def test_needs_depend_on_engine_workload_and_release(said, inside):
    assert set(resolved(**said).primitives) == inside


@pytest.mark.parametrize(
    ("primitives", "only_on"),
    [
        ("sdpa,matmul", {"convolution": "gpu"}),
        ("convolution", {"matmul": "cpu", "inner_product": "cpu"}),
        ("pooling", {"reduction": "gpu", "eltwise": "gpu"}),
        ("deconvolution,matmul,inner_product,reduction,eltwise", {}),
    ],
)
def test_a_need_of_one_engine_is_for_that_engine_only(cli, primitives, only_on):
    flags = "--primitives", primitives, "--gpu-isa", "xe2", "--format", "json"
    members = json.loads(cli("resolve", *flags).stdout)["primitives"]
    assert {name: m["only_on"] for name, m in members.items() if "only_on" in m} == only_on


def test_each_engine_has_all_that_it_would_have_alone():
    split = 0
    for both in resolutions(seed=5, count=400):
        if both.has_cpu and both.has_gpu and both.selection.unseen == "refuse":
            selection = replace(both.selection, onednn=both.onednn, graph=both.graph is not None)
            for engine, alone in (("cpu", {"gpu_isa": ()}), ("gpu", {"cpu_isa": "none"})):
                own = resolve(replace(selection, **alone)).primitives
                assert own.keys() <= {*both.primitives_on(engine)}, both.selection
            split += both.primitives_on("cpu") != both.primitives_on("gpu")
    assert split > 10


def test_names_take_any_case_separator_and_short_form():
    typed = {"primitives": "CONV; Batch-Normalization ip,,pool", "gpu_isa": ["Xe-HPG", "XE2"]}
    selection = choices.apply(Selection(), typed | {"cpu_isa": "SSE4.1", "onednn": "v3.13"})
    assert selection == Selection(
        primitives=("convolution", "inner_product", "batch_normalization", "pooling"),
        gpu_isa=("xehpg", "xe2"),
        cpu_isa="sse41",
        onednn="3.13.4",
    )


def test_every_primitive_that_is_in_leads_back_to_a_chosen_one():
    for resolution in resolutions(seed=1, count=400):
        members = resolution.primitives
        explained = {"graph", "gpu"} | {n for n, m in members.items() if m.state == "chosen"}
        for _ in members:
            explained |= {n for n, m in members.items() if explained.intersection(m.because)}
        assert explained >= members.keys(), resolution.selection
        assert not members.keys() & set(resolution.selection.without)
        assert members.keys() >= set(resolution.selection.primitives or ())


def test_without_removes_what_is_not_forced_and_refuses_what_is():
    outcomes = set()
    for resolution in resolutions(seed=2, count=150):
        for name, member in resolution.primitives.items():
            if member.state == "chosen":
                continue
            fewer = choices.apply(resolution.selection, {"without": name})
            try:
                assert name not in resolve(fewer).primitives
                outcomes.add("removed")
            except InputError as error:
                assert member.state == "forced", resolution.selection
                assert "forces it" in error.cause
                outcomes.add("refused")
    assert outcomes == {"removed", "refused"}


def test_choosing_more_never_loses_a_primitive():
    rng = random.Random(3)
    for resolution in resolutions(seed=3, count=300):
        selection = replace(resolution.selection, without=())
        extra = rng.choice(
            [p.name for p in catalog.PRIMITIVES if releases.named(resolution.onednn).has(p)]
        )
        more = resolve(choices.apply(selection, {"with": extra}))
        assert more.primitives.keys() >= {extra, *resolve(selection).primitives}


def test_defines_macros_and_options_tell_one_story():
    for resolution in resolutions(seed=4, count=400):
        listed = resolution.cmake["ONEDNN_ENABLE_PRIMITIVE"].split(";")
        for primitive in catalog.PRIMITIVES:
            inside = primitive.name in resolution.primitives
            assert resolution.macros.get(resolution.release.macro(primitive), False) == inside
            assert (primitive.define in resolution.defines) == releases.named(
                resolution.onednn
            ).has(primitive)
            if not resolution.all_primitives:
                assert resolution.defines.get(primitive.define, 0) == inside
                said = primitive.name.upper() in listed or primitive.define in resolution.cmake
                assert said == inside


def test_any_selection_resolves_or_gives_a_cause_and_a_fix():
    rng = random.Random(5)
    refusals = []
    for _ in range(500):
        try:
            resolve(any_selection(rng))
        except InputError as error:
            refusals.append(error)
    assert refusals and all(error.cause and error.hint for error in refusals)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--primitives convolutoin", ["unknown primitive", "Did you mean 'convolution'"]),
        ("--gpu-isa xehpgg", ["unknown GPU ISA", "Did you mean 'xehpg'"]),
        ("--cpu-isa avx51", ["unknown CPU ISA", "Did you mean 'avx512'"]),
        ("--dtypes bf61", ["unknown data type", "bf16"]),
        ("--workload infrence", ["Did you mean 'inference'"]),
        (
            "--onednn 3.7 --gpu-isa Xe3P",
            ["3.7.2 has no Xe3P", "arrives in 3.12", "--onednn 3.14.2"],
        ),
        ("--onednn 3.7 --primitives gated_mlp", ["has no gated_mlp", "arrives in 3.12"]),
        ("--gpu-isa gen9 --onednn 3.13.4", ["dropped in 3.9"]),
        ("--primitives deconv --without conv", ["deconvolution forces it"]),
        ("--cpu-isa none", ["no engine", "--gpu-isa"]),
        ("--primitives ''", ["no primitive", "--primitives"]),
        ("--primitives lrn --without lrn", ["no primitive"]),
        ("--with lrn --without lrn", ["both added and left out"]),
        ("--gpu-isa none,xe2", ["'none' beside"]),
        ("--onednn newest", ["not a oneDNN version"]),
        ("--onednn 2.7", ["too old"]),
        ("--option DNNL_CPU_RUNTIME=SEQ", ["contradicts", "--threading"]),
        ("--option VERBOSE", ["has no value"]),
        ("--format yaml", ["unknown format"]),
    ],
)
def test_a_bad_selection_exits_2_with_cause_and_fix(cli, flags, words):
    done = cli("resolve", *shlex.split(flags), code=2)
    assert done.stdout == ""
    assert [word for word in words if word not in done.stderr] == [], done.stderr


def test_the_fix_for_a_forced_primitive_works():
    for said in ({"without": "reorder"}, {"without": "matmul"}, {"without": "convolution"}):
        with pytest.raises(InputError) as refusal:
            resolved(**said)
        suggested = refusal.value.hint.rpartition("--without ")[2]
        assert said["without"] not in resolved(without=suggested).primitives


def test_a_release_without_the_gpu_side_of_a_primitive_says_so():
    def notes(release):
        return " ".join(resolved(primitives="gnorm", gpu_isa="xehpg", onednn=release).notes)

    assert "no group_normalization for the GPU" in notes("3.3")
    assert "for the GPU" not in notes("3.4")


@pytest.mark.parametrize(
    ("said", "without", "first"),
    [({"workload": "inference"}, "3.5", "3.6"), ({"gpu_isa": "xehpg"}, "3.4", "3.5")],
)
def test_the_graph_api_is_off_where_an_old_release_refuses_it(said, without, first):
    for asked in ({}, {"graph": True}):
        old = api.resolve(api.select(onednn=without, **said, **asked))
        assert (old.graph, old.cmake["ONEDNN_BUILD_GRAPH"]) == (None, "OFF")
        assert f"arrives in {first}" in old.notes[0]
    assert api.resolve(api.select(onednn=first, **said)).graph
