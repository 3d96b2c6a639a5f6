"""A library that explains what it lacks, and a selection widened by that."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from onednn_config import api
from onednn_config.plan import misses
from onednn_config.plan.trim import Losses
from onednn_config.selection import manifest, presets
from onednn_config.selection.importers import import_files
from places import PROGRAMS
from selections import FEW_POST_OPS, TRIMMED_MATMUL

PROGRAM = PROGRAMS / "misses.cpp"
START = "onednn_verbose,info,onednn-config: "


def line(flags):
    return f"{START}a call was refused. The library was built without it. Add `{flags}`.\n"


@pytest.fixture
def preset(tmp_path):
    (tmp_path / "mine.toml").write_text(TRIMMED_MATMUL)
    return tmp_path / "mine.toml"


def widened(preset, text):
    preset.with_name("misses").write_bytes(text.encode())
    return import_files([preset, preset.with_name("misses")])


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--with softmax --workload training", {"with_": "softmax", "workload": "training"}),
        ("--untrim matmul", {"implementations": {"matmul": [], "reorder": []}}),
        ("--with blas", {"blas": True}),
        ("--option EXPERIMENTAL_UKERNEL=ON", {"options": {"EXPERIMENTAL_UKERNEL": True}}),
    ],
)
def test_a_miss_adds_its_flags_and_changes_nothing_else(preset, flags, said):
    wanted = api.select(preset, **said)
    for text in (line(flags), "\ufeff\r\n" + line(flags).replace("\n", "\r\n") * 2):
        found = widened(preset, text).selection
        assert api.resolve(found).defines == api.resolve(wanted).defines
        assert (found.dtypes, found.blas, found.options) == (("f32",), wanted.blas, wanted.options)
        assert ("matmul" in dict(found.implementations)) == ("untrim" not in flags)


def test_the_types_of_several_misses_add_up(preset):
    found = widened(preset, line("--dtypes f32,bf16") + line("--dtypes f32,f16"))
    assert set(found.selection.dtypes) == {"f32", "bf16", "f16"}


def test_a_miss_that_cannot_be_taken_is_a_note(preset):
    hopeless = f"{START}a call was refused. The library was built without SYCL. No flag adds it.\n"
    found = widened(preset, line("--with rnn")[:-6] + "\n" + hopeless + line("--later 1"))
    assert found.selection == presets.load(preset)
    assert len(found.notes) == 3


def test_misses_need_a_selection_and_may_widen_it_in_place(cli, preset):
    (file := preset.with_name("misses")).write_text(line("--with softmax"))
    assert "only add to a selection" in cli("import", file, code=2).stderr
    assert "would replace" in cli("import", preset, file, "--out", file, code=2).stderr
    cli("import", preset, file, "--out", preset)
    assert "softmax" in presets.load(preset).primitives
    assert preset.read_text().startswith("# mine")


def test_a_recorded_name_stays_text_in_c(tmp_path):
    name = '"},\\*/??/é%s'
    resolution = api.resolve(api.select(primitives="matmul", implementations={"matmul": [name]}))
    rows = misses.text(resolution, Losses()).partition("primitives[] = {")[2].partition("\n};")[0]
    code = "#include <cstdio>\nstruct { const char *name;"
    code += " struct { bool a, b; int c; const char *d, *e; } cpu, gpu; }"
    code += (
        f" rows[] = {{{rows}}};\nint main() {{ for (auto r : rows) if (r.cpu.a) puts(r.cpu.d); }}"
    )
    compiling = ["c++", "-std=c++14", "-x", "c++", "-", "-o", tmp_path / "a"]
    subprocess.run(compiling, input=code, text=True, check=True)
    words = subprocess.check_output([tmp_path / "a"], text=True).split()
    assert tuple(words) == dict(resolution.selection.implementations)["matmul"]


@pytest.fixture(scope="module")
def ask(trimmed, tmp_path_factory):
    program = tmp_path_factory.mktemp("program") / "misses"
    flags = [f"-I{trimmed}/include", f"-L{trimmed}/lib", "-ldnnl", "-pthread"]
    subprocess.run(["c++", PROGRAM, "-o", program, *flags], check=True)

    def run(folder, *words, **variables):
        variables |= {"LD_LIBRARY_PATH": str(folder / "lib"), "OMP_NUM_THREADS": "2"}
        options = {"env": os.environ | variables, "capture_output": True, "text": True}
        return subprocess.run([program, *words], check=True, **options)

    return run


@pytest.mark.compiles
def test_each_distinct_miss_is_written_once_by_many_threads_and_processes(trimmed, ask, tmp_path):
    file, asked = tmp_path / "misses", ("matmul", "fall", "backward", "types")
    for _ in range(2):
        done = ask(trimmed, *asked, ONEDNN_CONFIG_MISSES=str(file))
        assert done.stdout + done.stderr == ""
    without = "The library was built without"
    assert sorted(file.read_text().replace(START, "").splitlines()) == [
        f"backward softmax was refused. {without} softmax and backward passes. "
        "Add `--with softmax --workload training`.",
        f"matmul fell to gemm:jit:f32. {without} some matmul implementations. "
        "Add `--untrim matmul`.",
        f"softmax was refused. {without} softmax and the kernels for f16. "
        "Add `--with softmax --dtypes f32,f16`.",
    ]
    wider = import_files([trimmed, file]).selection
    assert (wider.workload, wider.dtypes) == ("training", ("f32", "f16"))
    assert "softmax" in wider.primitives and "matmul" not in dict(wider.implementations)


@pytest.mark.compiles
def test_a_refused_post_op_is_a_miss_that_widens_the_selection(built, ask, tmp_path):
    folder, file = built(*FEW_POST_OPS), tmp_path / "misses"
    ask(folder, "post-ops", ONEDNN_CONFIG_MISSES=str(file))
    assert file.read_text() == (
        f"{START}softmax was refused. The library was built without the post-ops tanh,binary. "
        "Add `--post-ops relu,gelu_erf,tanh,binary`.\n"
    )
    wider = import_files([folder, file]).selection
    assert wider.post_ops == ("relu", "binary", "gelu_erf", "tanh")
    file.write_text(line("--with matmul"))
    assert import_files([folder, file]).selection.post_ops is None


@pytest.mark.compiles
def test_it_speaks_only_when_asked_and_only_of_what_was_cut(built, trimmed, ask, tmp_path):
    for level in ("", "0", "none"):
        done = ask(trimmed, "fall", "types", ONEDNN_VERBOSE=level)
        assert done.stdout + done.stderr == ""
    assert ask(trimmed, "fall", ONEDNN_VERBOSE="1").stdout.count("Add `--untrim matmul`") == 4
    whole = built("--preset", "inference-matmul")
    assert START not in ask(whole, "matmul", "fall", ONEDNN_VERBOSE="1").stdout
    nowhere = str(tmp_path / "no/folder")
    assert f"cannot append to {nowhere}" in ask(whole, "types", ONEDNN_CONFIG_MISSES=nowhere).stderr


@pytest.mark.compiles
def test_the_fallback_is_right_on_every_isa_and_takes_few_bytes(cli, trimmed, ask):
    for isa in ("ALL", "AVX2", "SSE41"):
        assert (
            "gemm:jit:f32" in ask(trimmed, "fall", ONEDNN_MAX_CPU_ISA=isa, DNNL_VERBOSE="1").stdout
        )
    library = manifest.read(trimmed)
    assert library.extra["notes"] == []
    assert library.library.stat().st_size < 1_800_000
    guess = json.loads(cli("size", "--preset", trimmed, "--format", "json").stdout)["size_bytes"]
    assert guess == pytest.approx(library.library.stat().st_size, rel=0.1)


@pytest.mark.compiles
def test_the_checks_of_a_cut_primitive_are_gone(trimmed):
    held = manifest.read(trimmed).library.read_bytes()
    names = ("matmul", "convolution", "pooling", "lrn")
    assert [name for name in names if f"create:check,{name}".encode() in held] == ["matmul"]


@pytest.mark.parametrize(
    ("function", "is_open"),
    [
        ("convolution_forward", True),
        ("convolution_backward_data", True),  # Deconvolution keeps that pass in inference.
        ("convolution_backward_weights", False),
        ("lstm_forward", False),
        ("primitive_of_a_later_release", True),
    ],
)
def test_a_gate_is_shut_only_for_what_is_known_to_be_cut(function, is_open):
    resolution = api.resolve(api.select(primitives="deconvolution", workload="inference"))
    text = misses.text(resolution, Losses(), [name := f"dnnl_{function}_primitive_desc_create"])
    assert text.endswith(f"{name} = {misses.BODY + name if is_open else 'nullptr'};\n")


@pytest.mark.compiles
def test_a_bare_library_is_still_known(cli, trimmed, tmp_path):
    bare = Path(shutil.copy(trimmed / "lib/libdnnl.so.3", tmp_path))
    subprocess.run(["strip", bare], check=True)
    assert manifest.read(bare).resolution == manifest.read(trimmed).resolution
    assert import_files([bare]).selection == manifest.read(trimmed).selection
    assert "matmul" in json.loads(cli("size", bare, "--format", "json").stdout)["components"]
    in_folder = cli("verify", trimmed).stdout.splitlines()
    assert cli("verify", trimmed / "lib/libdnnl.so").stdout.splitlines() == in_folder
    alone = cli("verify", bare).stdout.splitlines()
    pairs = zip(alone[:-1], in_folder[:-1], strict=True)
    assert [a.split()[:3] for a, b in pairs if a != b] == [["not", "run", "checksums"]]
    subprocess.run(["objcopy", f"--remove-section={manifest.SECTION}", bare], check=True)
    assert "does not say what it holds" in cli("size", bare, code=2).stderr
