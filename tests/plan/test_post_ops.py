"""`--post-ops`: what a log says of them, what the injectors lose, and what the library refuses."""

import random
import re

import pytest

from onednn_config import api
from onednn_config.plan.planner import plan_for
from onednn_config.selection import manifest, presets
from onednn_config.selection.importers import import_files
from onednn_config.selection.presets import writer
from onednn_config.upstream import post_ops
from onednn_config.verify.replay import verdicts
from onednn_config.verify.replay.replayer import replay
from replay_lines import line, md
from selections import FEW_POST_OPS

HEADER = "onednn_verbose,v1,info,oneDNN v3.7.2 (commit N/A)\n"
NAMES = [each.name for each in post_ops.EVERY]
ELTWISE = [name for name in NAMES if name != post_ops.BINARY]
INJECTORS = "src/cpu/x64/injectors/jit_uni_{}_injector.cpp"


def eltwise(algorithm):
    about = f"alg:eltwise_{algorithm} alpha:0.25 beta:1.5"
    return line("eltwise", [md("data", "ab")], "3x37", prop="forward_inference", aux=about)


def softmax(chain):
    return line(
        *("softmax", [md("src", "ab"), md("dst", "ab")], "3x37"),
        prop="forward_inference",
        attributes=f"attr-post-ops:{chain}",
        aux="alg:softmax_accurate axis:1",
    )


@pytest.fixture
def imported(tmp_path):
    def of(*texts, **said):
        for number, text in enumerate(texts):
            (tmp_path / str(number)).write_text(text)
        return import_files([tmp_path / str(n) for n in range(len(texts))], trim=True, **said)

    return of


def test_the_names_are_those_of_the_header(tree):
    header = (tree.root / "include/oneapi/dnnl/dnnl_types.h").read_text()
    spelled = re.findall(r"^ +dnnl_(eltwise_\w+)", header, re.M)
    assert set(map(post_ops.name_of, spelled)) == set(ELTWISE)


@pytest.mark.parametrize("seed", range(5))
def test_a_trim_keeps_what_ran_and_comes_back_from_its_preset(imported, tmp_path, seed):
    alone, *fused = random.Random(seed).sample(ELTWISE, 4)
    chain = "+".join(f"eltwise_{name}:1e+06:2" for name in fused)
    selection = imported(HEADER + eltwise(alone), HEADER + softmax(f"sum+{chain}")).selection
    assert set(selection.post_ops) == {"relu", alone, *fused}
    writer.save(selection, tmp_path / "mine.toml")
    assert presets.load(tmp_path / "mine.toml") == selection


@pytest.mark.parametrize("chain", ["binary_mul:f32:2", "prelu:2"])
def test_binary_stands_for_prelu_too(imported, chain):
    assert imported(HEADER + softmax(chain)).selection.post_ops == ("relu", "binary")


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (eltwise("tanh"), "3.0 or later"),
        (HEADER.replace("3.7.2", "2.6.3") + eltwise("tanh"), "3.0 or later"),
        (HEADER + softmax("eltwise_exp")[:-60] + "\n" + eltwise("tanh"), "torn"),
        (HEADER + eltwise("bounded_relu"), "bounded_relu"),
    ],
)
def test_a_log_that_may_not_show_them_all_keeps_them_all(imported, text, why):
    found = imported(HEADER + eltwise("exp"), text)
    assert found.selection.post_ops is None
    assert [note for note in found.notes if "Every post-op is kept" in note and why in note]


@pytest.mark.parametrize(
    ("said", "why"),
    [
        ({"unseen": "slow"}, ""),
        ({"unseen": "fast"}, ""),
        ({"with_": "graph"}, "the Graph API makes its own"),
        ({"with_": "ukernel"}, "the microkernel API takes any"),
        ({"exports": "all"}, "the injectors are exported"),
        ({"target": "linux-aarch64"}, "there is no x86-64 CPU engine"),
    ],
)
def test_nothing_is_cut_where_other_post_ops_may_come(said, why):
    resolution = api.resolve(api.select(primitives="matmul", post_ops="tanh", **said))
    assert resolution.post_ops is None
    notes = [note for note in resolution.notes if "post-op" in note]
    assert notes == [f"Every post-op is kept, since {why}."] * bool(why)


@pytest.mark.parametrize(
    ("primitives", "own", "has_binary"),
    [
        ("pooling", set(), False),
        ("softmax", {"exp", "log"}, False),
        ("rnn", {"tanh", "logistic"}, False),
        ("convolution", set(), True),  # One implementation adds its bias as a binary post-op.
    ],
)
def test_the_injectors_keep_what_kept_kernels_ask_for(primitives, own, has_binary):
    plan, _ = plan_for(api.select(primitives=primitives, workload="inference", post_ops="mish"))
    body = plan.texts[INJECTORS.format("eltwise")].partition("::compute_body(")[2].split("\n}")[0]
    written = set(re.findall(r"(\w+?)(?:_zero_ns)?_compute_vector_fwd", body))
    assert written - {"linear", "clip"} == {"relu", "mish", *own}
    assert (INJECTORS.format("binary") not in plan.texts) == has_binary


@pytest.mark.compiles
def test_a_kept_post_op_is_right_and_any_other_is_refused(built, tmp_path):
    folder = built(*FEW_POST_OPS)
    lines = {eltwise(name): name for name in ELTWISE}
    lines |= {softmax(f"eltwise_{name}"): name for name in ("gelu_erf", "tanh", "exp")}
    lines |= {eltwise("tanh_use_dst_for_bwd"): "tanh", softmax("binary_add:f32:2"): "binary"}
    (log := tmp_path / "run.log").write_text("".join(lines))
    for name, result in zip(lines.values(), replay(folder, log).results, strict=True):
        if name in ("relu", "gelu_erf"):
            assert (result.status, result.implementation[:3]) == (verdicts.RIGHT, "jit")
        else:
            remedy = f"add --post-ops relu,gelu_erf,{name}"
            assert (result.status, result.remedy) == (verdicts.UNIMPLEMENTED, remedy)
    assert manifest.read(folder).extra["notes"] == []
