"""The editing state, with no screen."""

import random
import shlex
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest

from fake_source import fake_source
from onednn_config.cli import selection_flags
from onednn_config.cli.parser import make_parser
from onednn_config.selection import choices, presets, settings
from onednn_config.selection.model import Selection
from onednn_config.selection.resolver import resolve
from onednn_config.size.estimates import Estimate, estimate
from onednn_config.tui.editing import Document, Editor, Refused, proposal, suggestions
from onednn_config.tui.editing.costs import toggle_cost
from onednn_config.tui.editing.documents import open_document
from onednn_config.tui.editing.facts import facts_of
from onednn_config.tui.editing.local_source import LocalSource, read_source
from onednn_config.tui.editing.relevance import is_shown
from onednn_config.tui.editing.rows import search
from onednn_config.tui.editing.submenus import SUBMENU, SUBMENUS
from onednn_config.tui.editing.values import value_of
from onednn_config.tui.formatting.info import row_text
from onednn_config.upstream import catalog, releases
from onednn_config.util.errors import InputError
from typed_selections import resolutions

CARRYING = {
    "options": {"ONEDNN_VERBOSE": False},
    "implementations": {"matmul": ["brg_matmul:avx2"]},
}


def editing(preset="inference-matmul", **said):
    return Editor(Document.of(choices.apply(presets.load(preset), said), presets.locate(preset)))


def row(editor, key):
    return next(row for row in editor.rows if key in (row.key, row.name))


def state(editor, key):
    return editor.mark(row(editor, key)).state


def toggle(editor, *keys):
    for key in keys:
        assert editor.toggle(row(editor, key))


def test_editing_never_imports_textual():
    code = "import sys, onednn_config.tui.editing; sys.exit('textual' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_deconvolution_brings_convolution_and_backward_data():
    editor = editing()
    toggle(editor, "deconvolution")
    effects = editor.side_effects(row(editor, "deconvolution"))
    assert {other.name: mark.state for other, mark in effects} == {
        "backward_data": "forced",
        "convolution": "forced",
        "inner_product": "implied",
    }


def test_a_forced_row_names_what_forces_it_and_stays():
    editor = editing(primitives="deconv")
    with pytest.raises(Refused, match="forced by deconvolution: it runs as a backward-data"):
        toggle(editor, "convolution")
    assert not editor.is_modified
    assert editor.undo() is None


def test_an_implied_row_goes_off_or_is_pinned():
    editor = editing(primitives="conv")
    toggle(editor, "inner_product")
    assert editor.selection.without == ("inner_product",)
    editor.set(row(editor, "matmul"), True)
    toggle(editor, "convolution")
    assert editor.selection.primitives == ("matmul",)
    assert editor.selection.without == ("inner_product",)


def test_forcing_takes_back_an_earlier_off():
    editor = editing()
    toggle(editor, "reorder")
    assert state(editor, "reorder") == "off"
    toggle(editor, "sum")
    assert state(editor, "reorder") == "forced"
    assert editor.selection.without == ()


@pytest.mark.parametrize(
    "key", ["lrn", "graph:graph", "gpu:engine", "xe2", "bf16", "reorder", "dtypes:all"]
)
def test_toggling_twice_leaves_nothing_to_save(key):
    editor = editing()
    toggle(editor, key)
    assert editor.is_modified
    toggle(editor, key)
    assert not editor.is_modified


def test_every_primitive_off_starts_from_the_least():
    editor = editing("full")
    toggle(editor, "primitives:all")
    assert list(editor.resolution.primitives) == ["reorder"]
    with pytest.raises(Refused, match="no primitive"):
        toggle(editor, "reorder")


def test_the_last_engine_stays():
    editor = editing()
    with pytest.raises(Refused, match="no engine"):
        toggle(editor, "cpu:engine")
    toggle(editor, "xe2", "cpu:engine")
    assert (editor.resolution.has_cpu, editor.resolution.gpu_isa) == (False, ("xe2",))
    assert [each.key for each in editor.shown(SUBMENU["cpu"])] == ["cpu:engine"]


def test_sdpa_implies_graph_and_is_unreachable_without_it():
    editor = editing()
    toggle(editor, "sdpa")
    assert (state(editor, "graph"), state(editor, "softmax")) == ("implied", "forced")
    toggle(editor, "graph")
    assert editor.selection.graph is False
    assert "no public API" in editor.mark(row(editor, "sdpa")).caveat


def test_integer_types_come_and_go_together():
    editor = editing(dtypes="f32")
    toggle(editor, "s8")
    assert [state(editor, key) for key in ("f32", "u8", "s32")] == ["forced"] * 3
    editor = editing(dtypes="bf16,s8,u8")
    toggle(editor, "u8")
    assert editor.resolution.dtypes == ("f32", "bf16")


def test_a_missing_choice_switches_release_in_one_step():
    editor = editing("inference-xe2")
    assert proposal.for_turn(editor, row(editor, "xe3p"), True) is None
    toggle(editor, "xe3p")
    assert (editor.resolution.onednn, editor.resolution.gpu_isa) == ("3.14.2", ("xe2", "xe3p"))
    toggle(editor, "onednn:3.7.2")
    assert not editor.is_modified
    editor.undo()
    editor.undo()
    assert (editor.is_modified, editor.undo()) == (False, None)


@pytest.mark.parametrize("release", releases.PINNED)
def test_each_release_shows_xe3p_keeps_an_estimate_and_hides_what_it_dropped(release):
    editor = editing(onednn=release, gpu_isa="xehpg")
    shown = {each.name for each in editor.shown(SUBMENU["gpu"])}
    assert "xe3p" in shown
    assert ({"gen9", "gen11"} <= shown) == (catalog.parse_version(release) < (3, 9))
    before = estimate(editor.resolution)
    assert bool(before.stand_in) == (release != catalog.DEFAULT_RELEASE)
    toggle(editor, "xe3p")
    assert estimate(editor.resolution).size_bytes > before.size_bytes


@pytest.mark.parametrize("name", presets.shipped())
def test_the_default_release_stands_in_with_its_own_figures(name):
    there = resolve(replace(presets.load(name), onednn="3.13.4"))
    here = replace(presets.load(name), onednn=None, gpu_isa=there.gpu_isa)
    here = replace(here, gpu_isa=tuple(isa.replace("xe3p", "xe3") for isa in here.gpu_isa))
    wanted = estimate(resolve(here)).size_bytes
    assert estimate(there).size_bytes == pytest.approx(wanted, rel=0.05)


@pytest.mark.parametrize(
    ("said", "hidden", "shown"),
    [
        ({}, "cpu_isa:sve256 min_cpu_isa:asimd compute_library:acl", "gemm:avx2 cpu_isa:amx"),
        ({}, "gpu_runtime:sycl fallback:fast pass:backward_data", "openmp_runtime:auto"),
        ({"target": "arm64"}, "cpu_isa:avx2 gemm:avx2", "cpu_isa:sve256 compute_library:acl"),
        ({"target": "windows"}, "soname:libdnnl.so.3 openmp_runtime:auto", "cpu_isa:avx2"),
        ({"threading": "tbb"}, "openmp_runtime:auto", "threading:openmp"),
        ({"gpu_isa": "xe2", "cpu_isa": "none"}, "blas:stubs stubs:opencl", "gpu_runtime:sycl"),
        ({**CARRYING, "with": "deconv"}, "", "fallback:reference pass:backward_data"),
        # What was set can always be set back.
        ({"threading": "tbb", "openmp_runtime": "libomp.so.5"}, "", "openmp_runtime:auto"),
        ({"target": "arm64", "gemm": "avx2"}, "", "gemm:all"),
    ],
)
def test_what_cannot_apply_is_hidden(said, hidden, shown):
    editor = editing(**said)
    keys = (*hidden.split(), *shown.split())
    assert [key for key in keys if is_shown(row(editor, key), editor.resolution)] == shown.split()


def test_every_setting_has_a_submenu_and_search_finds_every_row():
    assert {setting.submenu for setting in settings.SELECTING} <= SUBMENU.keys()
    rows = editing(**CARRYING).rows
    assert len({each.key for each in rows}) == len(rows)
    assert all(each in search(rows, each.title) for each in rows)


def test_windows_takes_back_the_openmp_runtime():
    editor = editing(openmp_runtime="libomp.so.5")
    toggle(editor, "windows-x86_64")
    assert editor.selection.openmp_runtime == "auto"


@pytest.mark.parametrize("preset", ["inference-matmul", "full", "ctranslate2"])
def test_only_the_stubs_row_gives_blas_stubs(preset, tmp_path):
    chance, editor, parser = random.Random(preset), editing(preset), make_parser(["build"])
    editor.save(file := tmp_path / "mine.toml")
    blas = [row(editor, key) for key in ("blas:working", "blas:full_speed")]
    others = [each for each in editor.rows if each.kind in ("primitives", "gpu_isa", "graph")]
    for _ in range(40):
        with suppress(Refused):
            editor.toggle(chance.choice(chance.choice([blas, others])))
        typed = selection_flags.selection_of(
            parser.parse_args(shlex.split(editor.command_line())[1:])
        )
        editor.save(file)
        assert typed.blas is presets.load(file).blas is editor.selection.blas
        assert not editor.resolution.blas_stubs
    toggle(editor, "blas:stubs")
    assert editor.resolution.blas_stubs and "BLAS stubs" in value_of(editor, SUBMENU["apis"])


def test_a_source_sets_the_release_until_it_is_given_up():
    editor = Editor(Document.of(Selection()), LocalSource(releases.named("3.6.1"), Path("tree")))
    editor.open(open_document("inference-cnn"))
    assert (editor.resolution.onednn, editor.is_modified) == ("3.6.1", False)
    assert editor.command_line() == "onednn-config build --preset inference-cnn --source tree"
    with pytest.raises(InputError, match="Choose another source"):
        editor.open(open_document("inference-xe3p"))
    for key in ("onednn:3.13.4", "xe3"):
        proposal.for_turn(editor, row(editor, key), True).act()
        assert editor.source is None
        editor.undo()
    editor.use_source(None)
    assert editor.command_line() == "onednn-config build --preset inference-cnn --onednn 3.6.2"
    editor.use_source(LocalSource(releases.named("3.13.1"), Path("new")))
    assert state(editor, "onednn:3.13.1") == "chosen"


def test_a_vendored_source_gives_way_only_to_another():
    editor = Editor(Document.of(Selection()), LocalSource(releases.named("3.6.2"), None))
    with pytest.raises(Refused, match="Give another under Source and jobs"):
        toggle(editor, "xe3p")


@pytest.mark.parametrize("name", presets.shipped())
def test_one_toggle_keeps_the_commands_preset(name):
    for key in ("lrn", "xehpg", "graph:graph", "training", "cpu_isa:avx2", "blas:full_speed"):
        editor = editing(name)
        with suppress(Refused):
            editor.toggle(row(editor, key))
        assert editor.command_line().startswith(f"onednn-config build --preset {name}"), key


def test_a_forced_row_goes_off_with_all_that_forces_it():
    editor = editing("full")
    offer = proposal.for_flip(editor, row(editor, "reorder"))
    assert "with it sdpa, concat, sum, graph?" in offer.question
    offer.act()
    assert set(editor.selection.without) == {"reorder", "sdpa", "concat", "sum"}
    editor.undo()
    assert not editor.is_modified


def test_a_define_that_disagrees_with_its_mark_says_why():
    for said in ({}, {"gpu_isa": "all", "cpu_isa": "avx512"}, {"gpu_isa": "xe2", "with": "sdpa"}):
        editor = editing("inference-matmul" if "with" in said else "full", **said)
        defines, macros = editor.resolution.defines, editor.resolution.macros
        for each in editor.rows:
            facts = facts_of(each, editor.resolution)
            if facts.define in defines and each.kind != "workload":
                values = {editor.mark(each).is_on, bool(defines[facts.define])}
                assert facts.remark or len(values | {macros.get(facts.macro)} - {None}) == 1, each


def test_a_new_change_ends_redo():
    editor = editing()
    toggle(editor, "lrn")
    assert editor.undo() == "lrn on"
    assert editor.redo() == "lrn on"
    editor.undo()
    toggle(editor, "prelu")
    assert editor.redo() is None


def test_options_and_implementations_survive_editing_and_saving(tmp_path):
    editor = editing(**CARRYING)
    start = editor.selection
    toggle(editor, "softmax", "matmul", "primitives:all", "xe2", "ONEDNN_VERBOSE")
    assert editor.selection.options == ()
    toggle(editor, "ONEDNN_VERBOSE")
    editor.save(tmp_path / "mine.toml")
    again = presets.load(tmp_path / "mine.toml")
    assert (again.options, again.implementations) == (start.options, start.implementations)


def test_a_change_that_an_option_contradicts_is_refused():
    editor = editing(options={"ONEDNN_GPU_RUNTIME": "NONE"})
    with pytest.raises(Refused, match="ONEDNN_GPU_RUNTIME=NONE contradicts"):
        toggle(editor, "xe2")
    toggle(editor, "ONEDNN_GPU_RUNTIME", "xe2")
    assert editor.resolution.has_gpu


def test_opening_is_undone_with_its_file(tmp_path):
    editor = editing()
    editor.save(tmp_path / "mine.toml")
    toggle(editor, "lrn")
    editor.open(open_document("inference-cnn"))
    assert (editor.document.path, editor.is_modified) == (None, False)
    editor.undo()
    assert (editor.document.path, editor.is_modified) == (tmp_path / "mine.toml", True)


def test_an_edited_preset_builds_under_another_name():
    editor = editing()
    assert editor.build_name == "inference-matmul"
    toggle(editor, "lrn")
    assert editor.build_name == "custom"


def test_a_shipped_preset_is_never_saved_over(tmp_path, monkeypatch):
    file = tmp_path / "full.toml"
    file.write_text("")
    editor = editing()
    monkeypatch.setattr(presets, "shipped", lambda: {"full": file})
    with pytest.raises(InputError, match="shipped"):
        editor.save(file)
    assert file.read_text() == ""


def test_several_files_are_imported_as_one(tmp_path):
    (tmp_path / "a b.txt").write_text("cmake -DONEDNN_ENABLE_PRIMITIVE=SOFTMAX ..\n")
    (tmp_path / "c.txt").write_text("cmake -DONEDNN_ENABLE_PRIMITIVE=LRN ..\n")
    assert open_document(f"{tmp_path}/a b.txt").opened.primitives == ("softmax",)
    both = open_document(f"'{tmp_path}/a b.txt' {tmp_path}/c.txt")
    assert both.opened.primitives == ("lrn", "softmax")
    assert Editor(both).is_modified


@pytest.mark.parametrize(
    "text", ["", "-", "nope", "no.log", "no.toml", "'", "~nobody9/x", "a" * 5000]
)
def test_what_cannot_be_opened_is_an_input_error(text):
    with pytest.raises(InputError):
        open_document(text)


def test_offers_follow_what_is_typed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/run.log").touch()
    shipped = suggestions.shipped_offers()

    def offered(typed):
        return [offer.text for offer in suggestions.offers(typed, shipped)]

    assert offered("inference")[0] == "inference"
    assert offered("logs") == ["logs/"]
    assert offered("logs/r") == ["logs/run.log"]
    assert offered("absent/") == []


def test_a_source_that_is_typed_whole_is_offered_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fake_source(Path("dnn"), "3.7.2")
    fake_source(Path("dnn-new"), "3.13.1")
    Path("dnn-builds").mkdir()
    Path("dnn.tar.gz").touch()
    Path("dnn.txt").touch()
    assert [(offer.text, offer.summary) for offer in suggestions.source_offers("dnn")] == [
        ("dnn", "oneDNN 3.7.2"),
        ("dnn-builds/", ""),
        ("dnn-new", "oneDNN 3.13.1"),
        ("dnn.tar.gz", "an archive"),
    ]
    assert [offer.text for offer in suggestions.source_offers("dnn/")] == ["dnn"]


@pytest.mark.parametrize("name", ["absent", "~nobody9/x", "a" * 5000, "a\0b", "."])
def test_what_is_no_source_is_an_input_error(name):
    with pytest.raises(InputError):
        read_source(Path(name), Selection())


@pytest.mark.parametrize(
    ("query", "key"),
    [
        ("conv", "primitives:convolution"),
        ("IP", "primitives:inner_product"),
        ("Xe-HPG", "gpu_isa:xehpg"),
        ("battlemage", "gpu_isa:xe2"),
        ("REG_BNORM_P", "primitives:batch_normalization"),
        ("gemm avx2", "gemm:avx2"),
        ("int8", "dtypes:s8"),
        ("min cpu avx2", "min_cpu_isa:avx2"),
        ("sgemm", "blas:working"),
        ("jobs", "jobs:jobs"),
    ],
)
def test_search_puts_the_meant_row_first(query, key):
    assert search(editing().rows, query)[0].key == key


def test_every_define_belongs_to_a_row():
    editor = editing(onednn="3.13.4")
    spelled = {facts_of(row, editor.resolution).define for row in editor.rows}
    absent = {isa.define for isa in catalog.GPU_ISAS if not releases.named("3.13.4").has(isa)}
    assert spelled - absent - {None} == set(editor.resolution.defines)


def test_a_cost_counts_what_the_row_brings_along():
    def estimate(resolution):
        return Estimate(len(resolution.primitives), 0)

    editor = editing()
    now = estimate(editor.resolution)
    costs = {row.name: toggle_cost(editor, row, now, estimate) for row in editor.rows[::-1]}
    wanted = {"deconvolution": 3, "reorder": -1, "xe2": 1, "gated_mlp": 3, "3.8.1": None}
    assert {name: costs[name] for name in wanted} == wanted


@pytest.mark.parametrize("seed", range(12))
def test_any_edits_resolve_save_reload_and_undo(seed, tmp_path):
    chance = random.Random(seed)
    editor = editing(chance.choice(sorted(presets.shipped())), **CARRYING)
    history = [editor.selection]
    file, parser = tmp_path / "mine.toml", make_parser(["build"])
    for step in range(120):
        target, on = chance.choice(editor.rows), chance.random() < 0.5
        try:
            offer = proposal.for_turn(editor, target, on)
            offer.act() if offer else editor.set(target, on)
        except Refused:
            assert editor.selection == history[-1]
        else:
            assert editor.mark(target).is_on == on, (target.key, history[-1])
        if editor.selection != history[-1]:
            history.append(editor.selection)
        for submenu in SUBMENUS:
            assert editor.shown(submenu) and value_of(editor, submenu)
        if (words := shlex.split(editor.command_line()))[0] != "printf":
            typed = selection_flags.selection_of(parser.parse_args(words[1:]))
            assert replace(typed, description="") == replace(editor.selection, description="")
        if step % 20 == 19:
            editor.save(file)
            assert resolve(presets.load(file)) == editor.resolution
    for selection in reversed(history[:-1]):
        editor.undo()
        assert editor.selection == selection
    assert editor.undo() is None


def test_any_selection_has_a_forecast_and_space_has_an_answer_on_every_row():
    for resolution in resolutions(seed=5, count=25):
        editor = Editor(Document.of(resolution.selection))
        assert estimate(resolution).size_bytes > 0
        for each in editor.rows:
            assert row_text(editor, each, None, roomy=True).plain
            with suppress(Refused):
                if offer := proposal.for_flip(editor, each):
                    offer.act()
                    mark = editor.mark(each)
                    is_chosen = mark.is_also_chosen or mark.state == "chosen"
                    assert is_chosen if offer.yes == "Choose" else not mark.is_on
                    editor.undo()
            assert editor.resolution == resolution
