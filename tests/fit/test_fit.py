"""Taking another oneDNN's place: --like, --soname, --stubs, verify --for, and fit."""

import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import debian_onednn
from library_folders import MATMUL as SAID
from library_folders import copy_of, promise
from onednn_config import api
from onednn_config.fit.comparison import Fitted, Replayed, beside_the_original
from onednn_config.fit.record import recorder
from onednn_config.fit.record.loader_reports import Loaded
from onednn_config.plan import stubs
from onednn_config.selection import manifest, presets
from onednn_config.selection.importers.verbose.recording import Line, Origin
from places import PROGRAMS
from replay_lines import PREFIX
from selections import MATMUL
from small_binaries import NAME, c_binary, caller, shaped_like_onednn

NO_SPARSE = "EXPERIMENTAL_SPARSE=OFF"
PROGRAM = PROGRAMS / "small_matmul.cpp"


@pytest.mark.parametrize(
    "flags", [["-O0"], ["-O2", "-fcf-protection", "-s", "-Wl,--hash-style=sysv"]]
)
def test_like_reads_a_library_without_loading_it(cli, tmp_path, flags):
    functions = ["graph_op_create", "brgemm_create", "memory_create_v2"]
    library = shaped_like_onednn(tmp_path / "a.so", functions, *flags, runtime=4)
    selection = api.select("inference-matmul", like=library)
    assert (selection.onednn, selection.soname, selection.threading) == ("3.7.2", NAME, "tbb")
    assert selection.stubs == ("graph", "ukernel")
    assert selection.options == (("ONEDNN_EXPERIMENTAL_SPARSE", "ON"),)
    said = cli("resolve", "--like", library, "--soname", "x.so", "--format", "json").stdout
    assert json.loads(said)["soname"] == "x.so"


def test_sparse_is_no_option_where_it_is_always_there(tmp_path):
    library = shaped_like_onednn(tmp_path / "a.so", ["memory_create_v2"], version="3, 10, 2")
    assert api.select(like=library).options == ()
    (older := tmp_path / "old.toml").write_text('[options]\nONEDNN_EXPERIMENTAL_SPARSE = "ON"\n')
    assert api.select(older, like=library).options == ()


def test_like_refuses_what_is_not_onednn(cli, tmp_path):
    other = c_binary(tmp_path / "b.so", "int f;", "-shared")
    (cut := tmp_path / "cut.so").write_bytes(other.read_bytes()[:300])
    (script := tmp_path / "libdnnl.so").write_text("INPUT(libdnnl.so.3)")
    causes = {other: "not oneDNN", cut: "not a whole ELF", script: "ELF", tmp_path: "cannot read"}
    for path, cause in causes.items():
        assert cause in cli("resolve", "--like", path, code=2).stderr


@pytest.mark.parametrize(
    "name", ["", "../a.so", "a b.so", "a,b.so", "-x", "cmake", "a.so;b", "x.a"]
)
def test_a_soname_is_a_plain_file_name(name):
    with pytest.raises(api.InputError, match="not a name for a shared library"):
        api.select(soname=name)


def test_stubs_are_for_what_is_not_built(tree):
    def stubbed(**said):
        return stubs.text(tree.root, api.resolve(api.select("inference-matmul", **said)))

    assert stubbed() == stubbed(stubs="graph", graph=True) == ""
    assert stubbed(stubs="ukernel", options={"EXPERIMENTAL_UKERNEL": True}) == ""
    assert "dnnl_graph_op_create()" in stubbed(stubs="graph")
    assert "ocl" not in stubbed(stubs="graph")
    assert "dnnl_graph_sycl_interop" in stubbed(stubs="graph")
    assert "dnnl_graph" not in stubbed(stubs="sycl", graph=True)
    assert "dnnl_graph_ocl_interop" in stubbed(stubs="graph", gpu_isa="xe2")
    assert "dnnl_ocl_interop" not in stubbed(stubs="graph,opencl", gpu_isa="xe2")


def test_import_of_a_binary_is_bounded_by_the_functions_that_it_imports(cli, tmp_path):
    functions = [
        *("matmul_primitive_desc_create", "lstm_forward_primitive_desc_create"),
        *("pooling_backward_primitive_desc_create", "sgemm", "memory_create_v2"),
    ]
    program = caller(
        tmp_path / "program", functions, shaped_like_onednn(tmp_path / "a.so", functions)
    )
    cli("import", program, "--out", tmp_path / "a.toml")
    selection = presets.load(tmp_path / "a.toml")
    assert (selection.primitives, selection.workload) == (("matmul", "rnn", "pooling"), "training")
    assert (selection.soname, selection.blas, selection.graph) == (NAME, True, None)
    assert selection.options == (("ONEDNN_EXPERIMENTAL_SPARSE", "ON"),)
    assert "--like" in cli("import", tmp_path / "a.so", code=2).stderr
    assert "imports no" in cli("import", c_binary(tmp_path / "b", "int main(){}"), code=2).stderr


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("raise SystemExit(3)", "ended with status 3"),
        ("print('hello')", "ran no oneDNN primitive"),
        (
            "import ctypes; ctypes.CDLL(None).puts("
            "b'onednn_verbose,v1,primitive,exec,cpu,reorder,jit:uni,undef,,,,2x3,0.1')",
            "linked in statically",
        ),
    ],
)
def test_a_command_that_cannot_be_fitted_is_told_why(cli, tmp_path, code, cause):
    done = cli("fit", "--out", tmp_path / "out", "--", sys.executable, "-c", code, code=2)
    assert cause in done.stderr
    assert not (tmp_path / "out").exists()


def test_fit_refuses_bad_input_before_it_runs_anything(cli, tmp_path):
    touch = ("--", "touch", tmp_path / "ran")
    assert "cannot preload" in cli("fit", "--out", tmp_path / "a b", *touch, code=2).stderr
    assert "'avx2'" in cli("fit", "--cpu-isa", "avx3", "--out", tmp_path, *touch, code=2).stderr
    assert "cannot run" in cli("fit", "--out", tmp_path, "--", "no-such-program", code=2).stderr
    assert "nothing to fit" in cli("fit", "--out", tmp_path, code=2).stderr
    assert "not a file" in cli("fit", "--out", tmp_path, "--recording", "no.log", code=2).stderr
    assert not list(tmp_path.iterdir())
    assert "runs twice" in cli("fit", "--help").stdout


def test_the_report_names_each_difference(tmp_path):
    (twin := tmp_path / "twin").touch()
    first = recorder.Run(0, [], Loaded(Origin((twin,))), False, "digest")
    same = {"command": ["a b"], "original": twin, "twin": twin, "preset": twin, "unseen": "slow"}
    good = Fitted(**same, replayed=Replayed(slower=["conv mb1"]), runs=(first, first))
    assert good.text().endswith(f"LD_PRELOAD={twin} 'a b'")
    assert "printed the same" in good.text() and "conv mb1" in good.text()
    other = replace(good, runs=(first, replace(first, stdout_digest="other")))
    assert "stdout differs" in other.text() and not other.faults
    miss = Line("onednn_verbose,info,onednn-config: rnn was refused. Add", 1, None)
    second = recorder.Run(1, [miss], Loaded(Origin((tmp_path / "stock",))), False)
    bad = replace(good, runs=(first, second), replayed=Replayed(faults=["rnn l1"]))
    assert len(bad.faults) == 5
    assert "rnn l1" in bad.text() and "deploy" not in bad.text()


@pytest.fixture(scope="module")
def original(built):
    """It stands for a distribution's oneDNN: another name, and more functions."""
    return built(*MATMUL, "--soname", NAME, "--stubs", "graph,ukernel")


@pytest.fixture(scope="module")
def program(original, tmp_path_factory):
    out = tmp_path_factory.mktemp("program") / "small"
    command = ["c++", PROGRAM, "-o", out, f"-I{original}/include", "-ldnnl"]
    # RPATH, which LD_LIBRARY_PATH cannot override.
    linking = [f"-L{original}/lib", f"-Wl,-z,now,--disable-new-dtags,-rpath,{original}/lib"]
    subprocess.run([*command, *linking], check=True)
    return out


@pytest.mark.compiles
def test_a_library_with_another_name_and_stubs(cli, built, original, program):
    assert (original / "lib/libdnnl.so").readlink() == Path(NAME)
    called = subprocess.run([program, "graph"], capture_output=True, text=True, check=True)
    assert "the stub gives 3" in called.stdout
    assert called.stderr.endswith("built without the Graph API. Add `--with graph`.\n")
    growth = (original / "lib" / NAME).stat().st_size
    assert growth - (built(*MATMUL) / "lib/libdnnl.so.3").stat().st_size < 20_000
    assert "symbols are all there" in cli("verify", original, "--for", program).stdout
    report = cli("verify", built(*MATMUL), "--for", program, code=1).stdout
    for wanted in (f"--soname {NAME}", "(dnnl_graph_graph_destroy)", "--stubs graph"):
        assert wanted in report


@pytest.mark.compiles
def test_stubs_that_a_manifest_promises_must_be_there(cli, built, tmp_path):
    folder = promise(copy_of(built(*MATMUL), tmp_path / "copy"), **SAID, stubs="graph")
    assert "failed: graph stubs" in cli("verify", folder, code=1).stdout


@pytest.mark.compiles
def test_fit_a_program_that_a_script_starts(cli, original, program, tmp_path):
    out = tmp_path / "twin"
    command = ["--", "sh", "-c", f"{program} && true"]
    done = cli("fit", "--unseen", "refuse", "--out", out, *command)
    assert done.stderr.count("the sum is 64") == 2
    assert re.search(r"oneDNN's time +[\d.]+ ms, then [\d.]+ ms", done.stdout)
    assert "right numbers for 1 problem, and picks were compared on 11 CPUs" in done.stdout
    assert "printed the same" in done.stdout
    twin = manifest.read(out)
    assert twin.library.name == NAME
    # Below AVX-512 the program runs on GEMM, so the twin keeps much of the original.
    assert twin.library.stat().st_size < 3_000_000 < (original / "lib" / NAME).stat().st_size
    assert presets.load(out / "preset.toml") == twin.selection
    deploy = done.stdout.splitlines()[-1].removeprefix("deploy")
    loading = os.environ | {"LD_DEBUG": "libs"}
    ran = subprocess.run(
        deploy, shell=True, env=loading, capture_output=True, text=True, check=True
    )
    assert f"calling init: {twin.library}" in ran.stderr
    assert f"calling init: {original}" not in ran.stderr

    preset = out / "preset.toml"
    preset.write_text("# mine\n" + preset.read_text().replace('"inference"', '"training"'))
    cleared = ["--", "sh", "-c", f"{program} && env -u LD_PRELOAD {program}"]
    done = cli("fit", "--preset", preset, "--workload", "inference", "--out", out, *cleared, code=1)
    assert f"still loaded {original}" in done.stdout
    assert f"{program} loaded oneDNN and is not recorded" in done.stderr
    assert preset.read_text().startswith("# mine")
    assert presets.load(preset).unseen == "refuse"
    assert preset.read_text().count("The log's CPU has") == 1


@pytest.mark.parametrize(("flags", "unseen"), [((), "slow"), (("--unseen", "fast"), "fast")])
@pytest.mark.compiles
def test_fit_serves_what_the_program_imports(cli, program, tmp_path, flags, unseen):
    # The preset is saved before the build, which a compiler that is not there then stops.
    env = os.environ | {"CXX": "no-such-compiler"}
    cli("fit", *flags, "--out", tmp_path / "twin", "--", program, env=env, code=2)
    saved = presets.load(tmp_path / "twin/preset.toml")
    assert (saved.unseen, saved.callable) == (unseen, ("matmul", "graph"))
    assert bool(saved.picks) == (unseen == "slow")


@pytest.mark.compiles
def test_fit_to_recordings_fails_if_a_flag_takes_away_what_they_need(cli, program, tmp_path):
    cli("record", "--out", first := tmp_path / "a.log", "--", program)
    softmax = "softmax,jit:avx2,forward_inference,src:f32::blocked:ab::f0 dst:f32::blocked:ab::f0,"
    (second := tmp_path / "b.log").write_text(
        f"onednn_verbose,v1,primitive,exec,cpu,{softmax},alg:softmax_accurate axis:1,2x3,1\n"
    )
    fitting = "fit", "--unseen", "refuse", "--out", tmp_path / "twin", "--recording", first
    assert "has not run on the twin" in cli(*fitting).stdout
    whole = "--like", debian_onednn.library(), "--without", "softmax", "--option", NO_SPARSE
    report = cli(*fitting, second, *whole, code=1).stdout
    assert re.search("FAILED +recorded problems are refused.*--with softmax", report)


@pytest.mark.compiles
def test_fit_fails_if_a_worker_whose_stdout_is_redirected_is_refused(cli, program, tmp_path):
    ran = tmp_path / "ran"  # The worker asks for more only in the second run.
    command = (
        "sh",
        "-c",
        f"{program}; test -e {ran} && {program} graph >/dev/null 2>&1; touch {ran}",
    )
    report = cli(
        "fit", "--unseen=refuse", "--out", tmp_path / "twin", "--", *command, code=1
    ).stdout
    assert re.search(r"FAILED +a call was refused.*`--with graph`", report)
    assert "deploy" not in report


@pytest.mark.compiles
def test_fit_checks_the_imports_of_a_program_that_is_found_through_path(cli, program, tmp_path):
    env = os.environ | {"PATH": f"{program.parent}:{os.environ['PATH']}"}
    fitting = "fit", "--unseen=refuse", "--out", tmp_path / "twin", "--soname", "libother.so", "--"
    report = cli(*fitting, program.name, env=env, code=1).stdout
    assert f"for {program}: it loads {NAME}, not libother.so" in report


@pytest.mark.compiles
def test_a_program_whose_file_cannot_be_found_is_named(program, tmp_path):
    run = recorder.record(["bash", "-c", f"exec -a renamed {program}"], tmp_path / "run")
    assert (run.status, run.loaded.unlocated) == (0, ("renamed",))


@pytest.mark.compiles
def test_a_stock_library_replays_several_logs_and_a_built_one_says_what_to_add(
    cli, original, program, tmp_path
):
    log = subprocess.check_output([program], env=os.environ | {"ONEDNN_VERBOSE": "1"}, text=True)
    (tmp_path / "a.log").write_text(log)
    (tmp_path / "b.log").write_text(log.replace("64x64:64x64", "8x64:64x64"))
    softmax = "softmax,jit,forward_inference,src:f32::blocked:ab::f0 dst:f32::blocked:ab::f0,"
    (tmp_path / "c.log").write_text(
        f"onednn_verbose,v1,primitive,exec,cpu,{softmax},alg:softmax_accurate axis:1,2x3,1\n"
    )
    report = cli(
        "verify", original / "lib" / NAME, "--replay", "a.log", "b.log", cwd=tmp_path
    ).stdout
    assert report.endswith("2 distinct problems: 2 ok\n")
    report = cli("verify", "--replay", "a.log", "c.log", original, cwd=tmp_path, code=1).stdout
    assert "add --with softmax" in report


@pytest.mark.compiles
def test_recorded_blas_calls_are_replayed_too(built, tmp_path):
    call = "gemm_api,,undef,src:f32::blocked:ab:f0 wei:f32::blocked:ab:f0 dst:f32::blocked:ab:f0"
    (log := tmp_path / "run.log").write_text(f"{PREFIX},{call},,,4x8:8x16,0.1\n")
    replayed = beside_the_original(built(*MATMUL), debian_onednn.library(), [log])
    assert (replayed.right, replayed.cpus, replayed.faults, replayed.notes) == (1, 0, [], [])
