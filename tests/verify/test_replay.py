import os
import subprocess
import sys

import numpy as np
import pytest

import debian_onednn
from library_folders import after_executing, altered, promise
from onednn_config.selection.importers.verbose import problems
from onednn_config.upstream import catalog
from onednn_config.verify.cases import CASES
from onednn_config.verify.replay import verdicts
from onednn_config.verify.replay.replayer import replay
from onednn_config.verify.trials import notation, references, samples
from onednn_config.verify.trials.recipes import recipe_of
from places import ROOT
from replay_lines import line, md, seeded

compiles = pytest.mark.compiles
PUBLIC = [primitive.name for primitive in catalog.PRIMITIVES if not primitive.graph_only]
AB = [md("src", "ab"), md("wei", "ab"), md("dst", "ab")]
BYTES = ("s8", "u8", "s32")
MATMUL = line("matmul", AB, "4x8:8x16")


@pytest.fixture
def matmul(built):
    return built("--preset", "inference-matmul")


@pytest.fixture
def log(tmp_path):
    def write(*lines):
        (tmp_path / "run.log").write_text("".join(lines))
        return tmp_path / "run.log"

    return write


def troubles(replayed):
    return [result for result in replayed.results if result.status != verdicts.RIGHT]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.title)
def test_each_case_of_a_verification_has_a_result_that_could_show_an_error(case):
    recipe, random = case.recipe(free=False), np.random.default_rng(0)
    given = {n: samples.sample(recipe, n, s, random) for n, s in samples.specs(recipe).items()}
    (result,) = references.results(recipe, given).values()
    assert np.isfinite(result).all() and result.std() > 0.01


@pytest.mark.parametrize("name", PUBLIC)
def test_random_lines_have_results_that_could_show_an_error(log, name):
    for problem in problems(log(*seeded(name, 10, name, trains=True, dtypes=BYTES))):
        recipe, random = recipe_of(problem), np.random.default_rng(0)
        given = {n: samples.sample(recipe, n, s, random) for n, s in samples.specs(recipe).items()}
        for result in references.results(recipe, given).values():
            assert np.isfinite(result).all() and result.any(), problem


def test_every_problem_of_the_real_logs_is_understood(shared):
    found = [problem for path in (shared / "logs").glob("*.log") for problem in problems(path)]
    assert len(found) > 150
    for problem in found:
        assert {"src", "src_layer", "multiple_src:0"} & samples.specs(recipe_of(problem)).keys()


@pytest.mark.parametrize(
    "word",
    ["wei_s8:p:blocked:ABcd8a4b:f8:zpm1", "wei:s8:p:blocked:ABcd8a4b::f8:zpm1"],
    ids=["up to 3.5", "from 3.6"],
)
def test_memory_descriptors_of_every_release(word):
    spec = notation.Spec("s8", tag="ABcd8a4b", extra={"f": 8, "zpm": 1})
    assert notation.memory(f"{word} bia_undef::undef::f0") == [("wei", spec)]


@pytest.mark.parametrize(
    ("logged", "chosen", "slower"),
    [
        ("brg_matmul:avx512_core", "brg_matmul:avx2", False),
        ("jit:avx2", "brgconv:avx2", False),
        ("ref:any", "jit:uni", False),
        ("brg_matmul:avx2", "gemm:jit:f32", True),
        ("x64:gemm:jit", "ref:any", True),
        ("jit:uni", "simple:any", True),
        ("brg_deconv:avx2+brgconv_strided:avx2", "conv:any+jit:avx2", False),
        ("conv:any+jit:avx2", "conv:any+ref:any", True),
        ("jit:gemm:any", "ocl:ref:any", True),
    ],
)
def test_slower_classes(logged, chosen, slower):
    assert bool(verdicts.slowdown(logged, chosen)) == slower


def test_a_log_without_problems_is_bad_input(cli, log, tmp_path):
    folder = promise(tmp_path)
    assert "ONEDNN_VERBOSE" in cli("verify", folder, "--replay", log("hello\n"), code=2).stderr
    assert "cannot read" in cli("verify", folder, "--replay", tmp_path / "absent", code=2).stderr


@compiles
def test_random_problems_replay(matmul, log):
    replayed = replay(matmul, log(*seeded(0, 60, "matmul", "reorder", dtypes=BYTES)))
    assert not troubles(replayed)
    assert len(replayed.results) > 110


@compiles
def test_unusual_problems_replay(matmul, log):
    batched = [md(name, "abc") for name in ("src", "wei", "dst")]
    compensated = [md("src", "abcd", "s8"), "dst:s8:p:blocked:ABcd2b8a4b::f9:s8m1:zpm1"]
    lines = (
        line("matmul", AB, "5x8:8x16", aux="runtime_dims_masks:1:0"),
        line("matmul", batched, "3x5x8:1x8x16", attributes="attr-scratchpad:user"),
        line("matmul", ["src:f32::blocked:ab:20x1:f0", *AB[1:]], "5x8:8x16"),
        line("matmul", AB, "5x8:8x16", attributes="attr-post-ops:eltwise_clip:-0.5:1e+06"),
        line("reorder", compensated, "20x16x3x3"),
        line("reorder", [md("src", "ab"), md("dst", "ab", "s4")], "6x8"),
        line("reorder", [md("src", "ab", "f8_e4m3"), md("dst", "ba")], "6x8"),
    )
    assert not troubles(replay(matmul, log(*lines)))


@compiles
def test_an_activation_near_zero_may_be_off_by_its_rounding_and_no_more(matmul, log, tmp_path):
    tails = {
        "gelu_erf": "0.01:-5.2",
        "gelu_tanh": "0.01:-5.2",
        "mish": "0.01:-15",
        "soft_relu:1": "0.01:-15",
        "exp": "0.01:-100",
        "elu:1": "1e-06:0",
        "log": "1e-06:1",
    }
    chains = (f"attr-post-ops:eltwise_linear:{to}+eltwise_{name}" for name, to in tails.items())
    path = log(*(line("matmul", AB, "4x8:8x16", attributes=chain) for chain in chains))
    assert not troubles(replay(matmul, path))
    faulty = altered(matmul, tmp_path / "faulty", after_executing("*(float *)result += 1e-5f;"))
    assert [each.status for each in troubles(replay(faulty, path))] == [verdicts.WRONG] * len(tails)


@compiles
def test_each_verdict(matmul, log, cli):
    bias = [*AB[:2], md("bia", "ab") + "_mask1", AB[2]]
    slower = line("matmul", bias, "4x8:8x16", attributes="attr-post-ops:prelu:3")
    skipped = [
        line("matmul", AB, "4x8:8x16", attributes="attr-dropout:ab"),
        line("matmul", AB, "4x8:9x16"),
        line("matmul", AB, "*x8:8x16"),
        line("matmul", AB[:1], "4x8:8x16"),
        line("matmul", AB, "99999999x8:8x16"),
        line("zero_pad", AB, "4x8"),
    ]
    unread = (MATMUL[:90] + "\n",)
    path = log(MATMUL, slower.replace("ref:any", "brg_matmul:avx2"), *skipped, *unread)
    report = cli("verify", matmul, "--replay", path).stdout
    assert report.endswith(
        "8 distinct problems: 1 ok, 1 slower, 6 not replayed; lines not replayed: 7\n"
    )
    assert "6 not replayed" in cli("verify", matmul, "--replay", log(*skipped), code=1).stdout
    present = MATMUL, line("gemm_api", AB, "2x3:3x4")
    absent = *seeded(0, 1, "softmax"), MATMUL.replace(",cpu,", ",gpu:0,")
    report = cli("verify", matmul, "--replay", log(*present, *absent), code=1).stdout
    assert "UNIMPLEMENTED softmax" in report
    assert all(f"add --{flag}" in report for flag in ("with softmax", "gpu-isa"))
    assert report.endswith("2 ok, 2 unimplemented\n")


@compiles
@pytest.mark.parametrize(
    ("code", "count"),
    [
        ("int dnnl_primitive_execute(){return 0;}", 2),
        ("int dnnl_post_ops_append_eltwise(){return 0;}", 1),
        ("int dnnl_post_ops_append_eltwise(){__builtin_trap();}", 1),
    ],
    ids=["computes nothing", "drops a post-op", "crashes"],
)
def test_a_faulty_library_is_wrong(matmul, log, tmp_path, code, count):
    relu = line("matmul", AB, "4x8:8x16", attributes="attr-post-ops:eltwise_relu")
    replayed = replay(altered(matmul, tmp_path / "faulty", code), log(relu, MATMUL))
    assert [result.status for result in troubles(replayed)] == [verdicts.WRONG] * count
    assert not replayed.ok


def logged_by_the_library(folder, path):
    """The speed benchmark runs each problem, and the library prints what it was given."""
    script = ROOT / "benchmarks/replay_speed.py"
    library = folder / "lib/libdnnl.so"
    command = [sys.executable, script, path, library, library, "--seconds=0", "--processes=2"]
    environment = os.environ | {"ONEDNN_VERBOSE": "1", "OMP_WAIT_POLICY": "passive"}
    own = path.with_name("own.log")
    own.write_bytes(subprocess.check_output(command, env=environment))
    return own


@compiles
def test_the_library_runs_the_problem_that_was_logged(matmul, log):
    scales = "attr-scales:src0:0:f32+dst:0:f32+wei:2:f32 attr-zero-points:src0:0:s32"
    bytes_ = [md("src", "ab", "u8"), md("wei", "any", "s8"), md("dst", "ab", "s8")]
    path = log(*seeded(1, 11, "matmul"), line("matmul", bytes_, "4x8:8x16", attributes=scales))
    own = logged_by_the_library(matmul, path)

    def essence(problem):
        recipe = recipe_of(problem)
        tensors = recipe.inputs | recipe.outputs
        return recipe.attributes, {name: (t.dims, t.dtype, t.free) for name, t in tensors.items()}

    ran = [essence(problem) for problem in problems(own) if problem.primitive == "matmul"]
    assert ran == [essence(problem) for problem in problems(path)]
    assert not troubles(replay(matmul, own))


@compiles
@pytest.mark.long
def test_every_primitive_replays_in_both_directions(built, log):
    path = log(*seeded(2, 25, *PUBLIC, trains=True))
    ours, whole = (
        [(result.problem, result.status) for result in troubles(replay(library, path))]
        for library in (built("--preset", "full"), debian_onednn.library())
    )
    assert ours == whole
    assert len(ours) < 10  # Such as the gradients that the manual lists as oneDNN's own faults.


@compiles
@pytest.mark.long
def test_a_binary_operation_with_scales_replays(built, log):
    tensors = [md("src", "ab"), md("src", "ab"), md("dst", "ab")]
    scaled = line(
        "binary", tensors, "2x9:1x9", attributes="attr-scales:src1:0", aux="alg:binary_add"
    )
    assert not troubles(replay(built("--preset", "inference-attention"), log(scaled)))
