"""A file of misses can hold only what a library writes, however it was passed around."""

import re
from pathlib import Path

import pytest

from onednn_config import plan
from onednn_config.selection import presets
from onednn_config.selection.importers import import_files
from onednn_config.upstream import optional_apis

START = "onednn_verbose,info,onednn-config: "


def miss(flags):
    return f"{START}lrn was refused. The library was built without lrn. Add `{flags}`.\n"


@pytest.fixture
def widened(tmp_path):
    preset = tmp_path / "mine.toml"
    top = 'workload = "inference"\nprimitives = ["sum"]\ndtypes = ["f32"]\n'
    preset.write_text(top + '[cpu]\nisa = "avx2"\ngemm = "none"\n')

    def run(text):
        (tmp_path / "misses").write_text(text, encoding="utf-8")
        return import_files([preset, tmp_path / "misses"])

    run.before = presets.load(preset)
    return run


def test_every_flag_that_a_library_can_write_is_taken(widened):
    sources = Path(plan.__file__).parent.rglob("*")
    text = " ".join(file.read_text() for file in sources if file.suffix in (".py", ".cpp"))
    spelled = re.findall(r"--(?:with|untrim|workload|gemm|cpu-isa|gpu-isa) \w+(?=\"| --)", text)
    assert {"--with blas", "--workload training", "--cpu-isa all"} <= set(spelled)
    composed = ["--with lrn", "--untrim sum", "--dtypes f32,s8,f8_e4m3", "--min-cpu-isa sse41"]
    for flags in (*spelled, *composed, *(api.flag for api in optional_apis.STUBBABLE if api.flag)):
        assert not [note for note in widened(miss(flags)).notes if "left out" in note], flags
    selection = widened(miss("--with blas --gemm all --cpu-isa all")).selection
    assert (selection.blas, selection.gemm, selection.cpu_isa) == (True, "all", "all")


@pytest.mark.parametrize(
    "flags",
    [
        "--option ARCH_OPT_FLAGS=-B/some/dir", "--option VERBOSE=OFF", "--source /tmp",
        "--option EXPERIMENTAL_UKERNEL=OFF", "--workload inference", "--cpu-isa sse41",
        "--min-cpu-isa avx512", "--gpu-isa none", "--gemm avx2", "--without sum", "--with all",
        "--with warp_drive", "--dtypes f32,nf4", "--with", "lrn",
    ],
)  # fmt: skip
def test_any_other_flag_is_named_and_its_miss_is_left_out(widened, flags):
    result = widened(miss(f"--with softmax {flags}"))
    assert result.selection == widened.before
    assert f"No library asks for {flags}, so" in result.notes[0]
    assert "lrn" in widened(miss(flags) + miss("--with lrn")).selection.primitives


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (" ", "\u00a0"),
        (" ", "\u202f"),
        (" ", "  "),
        (" ", "\t"),
        ("--", "\u2014"),
        ("\n", " [worker 3]\n"),
        ("\n", " \r\n"),
    ],
)
def test_a_pasted_miss_is_taken(widened, old, new):
    line = miss("--with lrn --dtypes f32,s8")
    assert widened(line).selection != widened.before
    assert widened(line.replace(old, new)) == widened(line)


def test_a_miss_puts_no_control_character_in_a_note(widened):
    result = widened(f"{START}a\a was refused. The library was built without b. No flag adds it.")
    assert [note.isprintable() for note in result.notes] == [True]


def test_the_shared_samples(shared, widened):
    spaced, flagged = (
        widened((shared / f"imports/misses-{name}.txt").read_text(encoding="utf-8"))
        for name in ("no-break-space", "with-compiler-flag")
    )
    assert (spaced.selection.workload, spaced.notes) == ("training", ())
    assert (flagged.selection.primitives, flagged.selection.options) == (("lrn", "sum"), ())
    assert "ARCH_OPT_FLAGS" in flagged.notes[0]
