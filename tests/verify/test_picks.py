"""A trim keeps what a whole oneDNN picks on every CPU. Debian's library is the oracle."""

import tomllib
from contextlib import ExitStack
from dataclasses import replace

import pytest

import debian_onednn
from onednn_config import api, check
from onednn_config.plan.trim import classes, families, kept_entries, ladder
from onednn_config.selection import picks, presets
from onednn_config.selection.importers import import_files
from onednn_config.selection.importers.verbose import problems
from onednn_config.selection.model import Selection
from onednn_config.verify.against import generator
from onednn_config.verify.loader.loadable import stock
from onednn_config.verify.picks import asker
from replay_lines import line, md, seeded
from selections import STEPS, asked

HEADER = "onednn_verbose,v1,info,oneDNN v3.7.2\nonednn_verbose,v1,info,cpu,isa:Intel AVX2\n"
NCHW = [md("src", "abcd"), md("wei", "abcd"), md("dst", "abcd")]
NHWC = [md("src", "acdb"), md("wei", "any"), md("dst", "acdb")]
ANY = [md(name, "any") for name in ("src", "wei", "dst")]
WINDOW = "mb1_ic64oc64_ih28oh28kh3sh1dh0ph1_iw28ow28kw3sw1dw0pw1"


def forward(kind, tensors, implementation, shape=WINDOW):
    said = {"prop": "forward_inference", "aux": f"alg:{kind}_direct"}
    return line(kind, tensors, shape, implementation=implementation, **said)


@pytest.fixture(scope="module")
def whole():
    return debian_onednn.library()


def test_import_saves_each_cpus_picks_with_what_they_nest(cli, whole, tmp_path):
    unreadable = line("softmax", ["src:f32::odd"], "4x8", implementation="jit:avx2")
    lines = forward("convolution", NCHW, "x64:gemm:jit"), unreadable
    lines += (forward("deconvolution", NHWC, "brg_deconv:avx2"),)
    (log := tmp_path / "run.log").write_text(HEADER + "".join(lines))
    done = cli("import", "--trim", log, "--like", whole, "--out", preset := tmp_path / "mine.toml")
    assert "gave no answer for a problem of softmax" in done.stderr
    table = tomllib.loads(preset.read_text())["picks"]
    assert table.keys() == {*STEPS}
    assert "convolution/brg_conv_fwd:avx2" in table["avx2"], "the deconvolution nests it"
    assert any("ncsp" in pick for pick in table["avx512"])
    assert not any("ncsp" in pick for pick in table["avx2"])
    resolution = api.resolve(presets.load(preset))
    assert picks.answered(resolution) - {"reorder"} == {"convolution", "deconvolution"}
    assert resolution.soname == "libdnnl.so.3.6"


def test_a_library_that_cannot_be_asked_leaves_the_careful_rule(cli, whole):
    text = HEADER + forward("convolution", NCHW, "x64:gemm:jit")
    done = cli("import", "--trim", "-", "--like", whole, input=text)
    assert "was not asked what it picks: a log from a pipe" in done.stderr
    assert "[picks]" not in done.stdout and 'recorded_on = "avx2"' in done.stdout


def test_a_merge_forgets_the_picks_of_what_another_input_did_not_ask(tmp_path):
    names = {"matmul": ["brg_matmul:avx2"], "softmax": ["jit:avx2"]}
    first = api.select(primitives=list(names), **asked(names), recorded_on="avx512")
    (preset := tmp_path / "mine.toml").write_text(presets.writer.dumps(first))
    matmul = line("matmul", ANY, "4x8:8x16", implementation="gemm:jit:f32")
    (log := tmp_path / "run.log").write_text(HEADER + matmul)
    merged = import_files([log, preset], trim=True).selection
    assert picks.answered(api.resolve(merged)) == {"softmax"}
    assert (merged.recorded_with, merged.recorded_on) == ("3.7.2", "unknown")
    assert not picks.answered(api.resolve(replace(merged, onednn="3.8.1")))


@pytest.mark.parametrize(
    ("table", "cause"),
    [('avx2 = ["jit:avx2"]', "not a primitive with"), ("avx9 = []", "CPU ISA 'avx9'")],
)
def test_a_bad_pick_is_refused(cli, tmp_path, table, cause):
    (preset := tmp_path / "mine.toml").write_text(f"[picks]\n{table}\n")
    assert cause in cli("resolve", "--preset", preset, code=2).stderr


@pytest.fixture(scope="module")
def answers(whole, tmp_path_factory):
    """Seeded problems, and for each CPU its step and what Debian's library picks for them."""
    kinds = "convolution", "deconvolution", "inner_product", "matmul", "pooling", "softmax"
    lines = seeded(3, 25, *kinds, "batch_normalization", "layer_normalization", is_large=True)
    lines += seeded(4, 12, *kinds, dtypes=("bf16", "s8", "u8", "s32"), is_large=True)
    (log := tmp_path_factory.mktemp("picks") / "run.log").write_text("".join(lines))
    with ExitStack() as stack:
        files, cpus = asker.cpus_for(stock(whole), Selection(), stack)
        return problems(log), [(cpu.step, asker.ask(files, problems(log), cpu, 2)) for cpu in cpus]


def can_show(entry, facts, name):
    """Whether a log could give that name to the entry."""
    own = facts[classes.base_name(entry.cls)].names
    steps = {ladder.step_of(families.isa(entry)), ladder.step_of(families.isa_in(name))} - {None}
    # AVX2's kernels run on AVX too, and AVX's on AVX2.
    return families.family(name) in map(families.family, own) and (
        steps <= {1, 2} or not {*steps} - {max(steps)}
    )


@pytest.mark.parametrize(
    ("recorder", "low", "high"),
    [
        *(("avx2", "sse41", "amx"), ("avx2", "avx2", "amx"), ("avx2", "avx2", "avx2")),
        *(("avx512", "avx2", "amx"), ("avx512", "avx512", "avx512"), ("sse41", "sse41", "avx2")),
    ],
)
def test_the_careful_rule_keeps_every_other_cpus_pick(tree, answers, recorder, low, high):
    found, by_cpu = answers
    every = check.check_tree(api.resolve(api.select(workload="inference")), tree).lists
    lists = [each for each in every if each.primitive != "reorder"]
    facts, lost, compared = classes.read_classes(tree.root, lists), [], 0
    logged = next(own for step, own in by_cpu if step == recorder)
    for at, problem in enumerate(found):
        if not (name := logged[at].implementation):
            continue
        selection = Selection(
            workload="inference",
            primitives=(problem.primitive,),
            dtypes=("f32",)
            if problem.memory.count(":f32:") == problem.memory.count(":f0")
            else None,
            implementations=((problem.primitive, (name,)),),
            **{"recorded_with": "3.7.2", "recorded_on": recorder, "fallback": "reference"},
            **{"min_cpu_isa": low, "cpu_isa": high},
        )
        resolution = api.resolve(selection)
        kept = kept_entries(lists, resolution, lambda: facts).entries
        for step, own in by_cpu:
            if step in resolution.cpu_steps and own[at].implementation:
                nested = (pick for pick in map(picks.read, own[at].detail.split()))
                for primitive, wanted in (problem.primitive, own[at].implementation), *nested:
                    stay = [
                        e for each in lists if each.primitive == primitive for e in kept[each.path]
                    ]
                    compared += 1
                    if stay and not any(can_show(entry, facts, wanted) for entry in stay):
                        lost.append((step, wanted, name, problem))
    assert compared > 500 and lost == []


def test_a_minimum_keeps_the_older_kernels_that_newer_cpus_pick(tree, whole, tmp_path):
    """With `--min-cpu-isa avx2`, batch normalization of 4 channels once lost its SSE4.1 kernel."""
    kinds = sorted(generator.MAKERS.keys() - {"reorder", "sum", "concat", "rnn"})
    lines = seeded(1, 40, *kinds, trains=True, is_large=True)
    for kind, tag, aux, shape in (
        ("batch_normalization", "acb", "flags:G", "mb4ic4iw9"),
        ("shuffle", "aBcd4b", "axis:1 group:2", "2x8x3x3"),
    ):
        tensors = [md("src", tag), md("dst", tag)]
        lines.append(line(kind, tensors, shape, prop="forward_inference", aux=aux))
    (log := tmp_path / "run.log").write_text("".join(lines))
    found, lists = problems(log), api.check(api.select()).lists
    facts, old = classes.read_classes(tree.root, lists), set()
    with ExitStack() as stack:
        files, cpus = asker.cpus_for(stock(whole), Selection(), stack)
        for cpu in (each for each in cpus if each.machine.title in STEPS[1:]):
            kept = kept_entries(lists, api.resolve(api.select(min_cpu_isa=cpu.step)), dict).entries
            names = (each.implementation for each in asker.ask(files, found, cpu, 2))
            for kind, name in {(p.primitive, n) for p, n in zip(found, names, strict=True) if n}:
                stay = (e for each in lists if each.primitive == kind for e in kept[each.path])
                assert any(can_show(entry, facts, name) for entry in stay), (cpu.step, kind, name)
                old |= {kind} if "sse41" in name else set()
    assert old == {"batch_normalization", "shuffle"}
