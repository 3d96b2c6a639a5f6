"""`verify --against`: a right library passes, and each kind of fault fails."""

import re
import shutil
from collections import Counter
from dataclasses import replace
from functools import partial
from random import Random

import numpy as np
import pytest

import debian_onednn
from library_folders import MATMUL, after_executing, altered, copy_of, promise
from onednn_config import api
from onednn_config.selection import manifest
from onednn_config.selection.importers.verbose import problems
from onednn_config.verify.against import generator, judge, probe, shrinker, variations
from onednn_config.verify.against.comparer import compare
from onednn_config.verify.against.draws import drawn
from onednn_config.verify.against.judge import Judge
from onednn_config.verify.against.parts import Space
from onednn_config.verify.against.places import Place
from onednn_config.verify.against.report import log_line
from onednn_config.verify.cases import CASES
from onednn_config.verify.loader.child import Finding
from onednn_config.verify.loader.emulation import Machine
from onednn_config.verify.loader.loadable import stock
from onednn_config.verify.picks import asker
from onednn_config.verify.replay import verdicts
from onednn_config.verify.trials import quantized_rnn, references, samples
from onednn_config.verify.trials.recipes import recipe_of
from replay_lines import line, md
from selections import asked

compiles = pytest.mark.compiles
AVX512_ALONE = {"min_cpu_isa": "avx512", "cpu_isa": "avx512"}
"""On AVX2, a whole 3.7.2 gives f32 matmuls to GEMM, as the `trimmed` library does."""
AB = [md("src", "ab"), md("wei", "any"), md("dst", "ab")]


@pytest.fixture(scope="module")
def whole():
    return debian_onednn.library()


@pytest.fixture
def matmul(built):
    return built("--preset", "inference-matmul")


def picks_of(whole, some):
    place = Place("", files := stock(whole), files, 1, probe.PICK)
    return [ours for ours, _ in place.answers(some)]


def test_every_primitive_that_has_a_case_has_problems():
    assert generator.MAKERS.keys() == {case.primitive for case in CASES}


@pytest.mark.parametrize("is_large", [False, True])
def test_onednn_takes_the_problems_and_their_lines_read_back(whole, tmp_path, is_large):
    space = Space(tuple(generator.MAKERS), ("s8", "u8", "s32"), trains=True, is_large=is_large)
    chance = Random(27)
    made = [drawn(partial(generator.problem_in, space), chance) for _ in range(1000)]
    assert all(drawn(each.maker, each.choices).problem == each.problem for each in made)
    some = list(dict.fromkeys(each.problem for each in made))
    (log := tmp_path / "run.log").write_text("".join(f"{log_line(each)}\n" for each in some))
    assert [*map(log_line, problems(log))] == [*map(log_line, some)]
    findings = picks_of(whole, some)
    statuses = Counter(finding.status for finding in findings)
    assert statuses[verdicts.CREATED] > 0.8 * len(some)
    assert statuses[verdicts.NOT_REPLAYED] < 0.01 * len(some)
    assert len({finding.implementation for finding in findings}) > 25


def test_variations_of_real_logs_are_problems_too(whole, shared):
    logged = [p for log in (shared / "logs").glob("*.log") for p in problems(log) if not p.nested]
    taken = [p for p, f in zip(logged, picks_of(whole, logged), strict=True) if f.implementation]
    chance = Random(0)
    varied = [drawn(partial(variations.variation_of, taken), chance).problem for _ in range(400)]
    assert sum(bool(finding.implementation) for finding in picks_of(whole, varied)) > 380
    assert len({p.problem for p in varied} - {p.problem for p in taken}) > 200


def test_a_pick_does_not_depend_on_the_problems_before_it(cli, whole, tmp_path):
    """With one channel both layouts hold the same bytes, so they share a key in oneDNN's cache."""
    tags = "acdb", "abcd"
    lines = [line("reorder", [md("src", tag), md("dst", "acdb")], "2x1x8x8") for tag in tags]
    (log := tmp_path / "run.log").write_text("".join(lines))
    some = list(problems(log))
    alone = [picks_of(whole, [each])[0].implementation for each in some]
    assert len(set(alone)) == 2
    for depth in probe.PICK, probe.COMPUTE:
        answers = Place("", files := stock(whole), files, 1, depth).answers(some)
        assert [(a.implementation, b.implementation) for a, b in answers] == [(n, n) for n in alone]
    here = asker.Cpu("", Machine(""))
    assert [each.implementation for each in asker.ask(stock(whole), some, here, 1)] == alone
    report = cli("verify", whole, "--replay", log).stdout
    assert all(f"[{name}]" in report for name in alone)


@compiles
def test_a_kernel_that_cannot_be_generated_spoils_no_later_problem(cli, matmul, whole, tmp_path):
    code = """#define _GNU_SOURCE
    #include <dlfcn.h>
    int dnnl_primitive_create(void *primitive, void *descriptor) {
        static int calls;
        int (*real)(void *, void *) = dlsym(RTLD_NEXT, "dnnl_primitive_create");
        return ++calls > 2 ? 5 /* dnnl_runtime_error */ : real(primitive, descriptor);
    }"""
    plain = [md(name, "ab") for name in ("src", "wei", "dst")]
    lines = (line("matmul", plain, f"{rows}x8:8x16") for rows in range(2, 7))
    (log := tmp_path / "run.log").write_text("".join(lines))
    place = Place("", debian_onednn.altered(tmp_path, code), stock(whole), 1, probe.COMPUTE)
    wrong = [ours.status == verdicts.WRONG for ours, _ in place.answers(list(problems(log)))]
    assert wrong == [False, False, True, False, False]
    faulty = altered(matmul, tmp_path / "faulty", code)
    assert "4 ok, 1 wrong" in cli("verify", faulty, "--replay", log, code=1).stdout


@pytest.mark.parametrize("seed", range(5))
def test_shrinking_keeps_only_what_shows_the_fault(seed):
    def shows(problem):
        return "eltwise" in problem.attributes and int(problem.problem.rpartition("x")[2]) > 16

    chance, maker = Random(seed), partial(generator.problem_in, Space(("matmul",)))
    start = next(made for _ in range(999) if shows((made := drawn(maker, chance)).problem))
    small = shrinker.shrunk(start, lambda some: [*map(shows, some)]).problem
    assert (small.problem, small.attributes) == ("1x1:1x17", "attr-post-ops:eltwise_relu")


@pytest.mark.parametrize(
    ("settings", "logged", "is_failure"),
    [
        ({}, "", True),
        ({"implementations": {"matmul": ["gemm:jit:f32"]}}, "", False),
        ({"implementations": {"matmul": ["gemm:jit:f32"]}}, "gemm:jit:f32", True),
        ({"implementations": {"matmul": ["brg_matmul:avx2"]}}, "", True),
        ({"implementations": {"softmax": ["jit:avx2"]}}, "", True),
        ({"primitives": "softmax"}, "", False),
        ({"target": "linux-aarch64", "cpu_isa": "sve128"}, "", False),
        ({"target": "linux-aarch64", "cpu_isa": "sve256"}, "", True),
    ],
)
@pytest.mark.parametrize("ours", ["ref:any", ""])
def test_what_a_selection_explains(tmp_path, settings, logged, is_failure, ours):
    resolution = api.resolve(api.select(**{"primitives": "matmul,softmax"} | settings))
    (log := tmp_path / "run.log").write_text(line("matmul", AB, "4x8:8x16", implementation=logged))
    place = Place("", {}, {}, 1, machine=Machine(isa="sve256" * ("target" in settings)))
    answers = (Finding("", verdicts.CREATED, "", name) for name in (ours, "brg_matmul:avx2"))
    judgement = Judge(resolution, is_same_release=True)(place, *problems(log), *answers)
    assert judgement.verdict == (judge.SLOWER if ours else judge.REFUSED)
    assert judgement.is_failure == is_failure


NUMBERS, CRASH = "dst: 1 of 2 numbers differ", "crashed (Floating point exception)"


@pytest.mark.parametrize(
    ("ours", "theirs", "verdict"),
    [
        (NUMBERS, NUMBERS, judge.WRONG_IN_BOTH),
        (CRASH, CRASH, judge.WRONG_IN_BOTH),
        (CRASH, NUMBERS, judge.WRONG),
    ],
)
def test_only_a_crash_excuses_a_crash(ours, theirs, verdict):
    answers = (Finding("", verdicts.WRONG, detail, "ref") for detail in (ours, theirs))
    problem = drawn(partial(generator.problem_in, Space(("rnn",))), {}).problem
    judging = Judge(api.resolve(api.select("full")), is_same_release=True)
    assert judging(Place("", {}, {}, 1), problem, *answers).verdict == verdict


def test_8_bit_rnns_match_the_reference_and_a_wrong_shift_does_not(whole):
    maker, chance = partial(generator.problem_in, Space(("rnn",), ("u8",))), Random(8)
    made = (drawn(maker, chance).problem for _ in range(1000))
    some = [each for each in made if "src_layer:u8" in each.memory][:30]
    answers = Place("", files := stock(whole), files, 1).answers(some)
    assert [ours.status for ours, _ in answers] == [verdicts.RIGHT] * 30
    for problem in some:
        recipe, random = recipe_of(problem), np.random.default_rng(0)
        given = {n: samples.sample(recipe, n, spec, random) for n, spec in recipe.inputs.items()}
        shifted = replace(recipe, attributes=replace(recipe.attributes, rnn_data=(64, 0)))
        right, wrong = (references.results(r, given)["dst_layer"] for r in (recipe, shifted))
        assert np.abs(right - wrong).max() > quantized_rnn.of(recipe).allowed_error("dst_layer")


@pytest.mark.parametrize(("is_same", "verdict"), [(True, judge.WRONG), (False, judge.EQUAL)])
def test_a_gpu_kernel_with_other_bytes_is_wrong(is_same, verdict):
    answers = (Finding("", verdicts.CREATED, f"gemm:{sum_}", "jit:gemm:any") for sum_ in "ab")
    problem = drawn(partial(generator.problem_in, Space(("matmul",), engine="gpu")), {}).problem
    judging = Judge(api.resolve(api.select("inference-xe2")), is_same)
    assert (
        judging(Place("", {}, {}, 1, probe.GENERATE, "gpu"), problem, *answers).verdict == verdict
    )


@compiles
def test_a_right_library_passes_on_every_cpu(cli, matmul, whole):
    report = cli("verify", matmul, "--against", whole, "--problems", 150, "--seed", 1).stdout
    rows = re.findall(r"^(?:simulated )?([\w-]+) +(\d+) +0 +0 +0 ", report, re.M)
    assert len(rows) == 11 and {"sse41", "avx2", "avx512", "amx"} < {name for name, _ in rows}
    assert all(int(equal) > 75 for _, equal in rows)


@compiles
def test_wrong_numbers_are_shrunk_to_a_line_that_replays(cli, matmul, whole, tmp_path):
    code = after_executing("if (type == dnnl_f32 && size > 64) ((float *)result)[16] += 1;")
    folder = promise(altered(matmul, tmp_path / "faulty", code), **MATMUL, cpu_isa="sse41")
    done = cli("verify", folder, "--against", whole, "--problems", 8, code=1)
    first = re.search(r"^WRONG: .*\n.* element 16 .*\n  (.*)", done.stdout, re.M)
    (log := tmp_path / "small.log").write_text(f"{first[1]}\n")
    assert "post-ops" not in first[1]
    assert "1 wrong" in cli("verify", folder, "--replay", log, code=1).stdout


@compiles
def test_a_cut_that_the_manifest_does_not_own_up_to_fails(trimmed, whole, tmp_path):
    """That library has no brgemm matmul, since it was trimmed to the reference."""
    said = MATMUL | AVX512_ALONE | {"dtypes": "f32"}
    named = {"implementations": {"matmul": ["ref:any"]}}
    honest = compare(promise(copy_of(trimmed, tmp_path / "a"), **said | named), whole, count=30)
    assert honest.ok and honest.totals[judge.SLOWER] == sum(honest.explained.values()) > 0
    silent = compare(promise(copy_of(trimmed, tmp_path / "b"), **said), whole, count=30)
    assert not silent.ok
    assert {each.judgement.ours for each in silent.failures} <= {"gemm:jit:f32", "ref:any"}
    assert "brg_matmul:avx512_core" in {each.judgement.whole for each in silent.failures}


@compiles
def test_a_logs_own_problems_must_get_the_whole_librarys_pick(cli, trimmed, whole, tmp_path):
    (log := tmp_path / "run.log").write_text(line("matmul", AB, "64x256:256x256"))
    said = MATMUL | AVX512_ALONE | asked(dict(manifest.read(trimmed).selection.implementations))
    folder = promise(copy_of(trimmed, tmp_path / "copy"), **said, dtypes="f32")
    report = cli("verify", folder, "--against", whole, "--replay", log, "--problems", 0, code=1)
    assert re.search(
        r"SLOWER: 4 x matmul on .*avx512, .*\n.*brg_matmul.*\n.*,64x256:256x256,", report.stdout
    )


@compiles
def test_bad_input(cli, matmul, whole, tmp_path):
    def refusal(*words, folder=matmul):
        return cli("verify", folder, *words, code=2).stderr

    newer = promise(copy_of(matmul, tmp_path / "newer"), **MATMUL, onednn="3.13.4")
    assert "same series" in refusal("--against", whole, folder=newer)
    assert "is not oneDNN" in refusal("--against", shutil.which("sh"))
    assert "cannot read" in refusal("--against", tmp_path / "absent")
    assert "would be compared with" in refusal("--against", matmul)
    assert "from 1 to" in refusal("--against", whole, "--problems", 0)
    assert "Add --against" in refusal("--seed", 1)
    assert "Leave out --simulate" in refusal("--against", whole, "--simulate", "amx")
