"""The editing state, with no screen."""

import random
import subprocess
import sys
from dataclasses import dataclass

import pytest

from onednn_config import catalog, choices, presets
from onednn_config.editing import Document, Editor, NeedsRelease, Refused, browsing
from onednn_config.editing.costs import toggle_cost
from onednn_config.editing.documents import open_document
from onednn_config.editing.facts import facts_of
from onednn_config.editing.rows import search
from onednn_config.errors import InputError
from onednn_config.model import Selection
from onednn_config.resolve import resolve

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
    code = "import sys, onednn_config.editing; sys.exit('textual' in sys.modules)"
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
    "key", ["lrn", "graph", "blas", "gpu", "xe2", "bf16", "reorder", "dtypes:all"]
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
        toggle(editor, "cpu")
    toggle(editor, "xe2", "cpu")
    assert (editor.resolution.has_cpu, editor.resolution.gpu_isa) == (False, ("xe2",))
    with pytest.raises(Refused, match="needs the CPU"):
        toggle(editor, "blas")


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


def test_a_missing_choice_offers_its_release_in_one_step():
    editor = editing("inference-xe2")
    with pytest.raises(NeedsRelease, match=r"arrives in 3\.12") as lack:
        toggle(editor, "xe3p")
    editor.switch_for(row(editor, "xe3p"))
    assert editor.resolution.onednn == lack.value.release == "3.13.4"
    assert editor.resolution.gpu_isa == ("xe2", "xe3p")
    toggle(editor, "onednn:3.7.2")
    assert not editor.is_modified
    editor.undo()
    editor.undo()
    assert (editor.is_modified, editor.undo()) == (False, None)


def test_a_given_source_fixes_the_release():
    editor = Editor(Document.of(Selection()), source_release="3.6.2")
    for key in ("onednn:3.13.4", "xe3"):
        with pytest.raises(Refused, match=r"source in use is oneDNN 3\.6\.2"):
            toggle(editor, key)
    editor.open(open_document("inference-cnn"))
    assert (editor.resolution.onednn, editor.is_modified) == ("3.6.2", False)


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
    shipped = browsing.shipped_offers()

    def offered(typed):
        return [offer.text for offer in browsing.offers(typed, shipped)]

    assert offered("inference")[0] == "inference"
    assert offered("logs") == ["logs/"]
    assert offered("logs/r") == ["logs/run.log"]
    assert offered("absent/") == []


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
    ],
)
def test_search_puts_the_meant_row_first(query, key):
    assert search(editing().rows, query)[0].key == key


def test_every_define_belongs_to_a_row():
    editor = editing(onednn="3.13.4")
    spelled = {facts_of(row, editor.resolution).define for row in editor.rows}
    absent = {isa.define for isa in catalog.GPU_ISAS if not isa.in_release("3.13.4")}
    assert spelled - absent - {None} == set(editor.resolution.defines)


def test_a_cost_counts_what_the_row_brings_along():
    @dataclass
    class Counted:
        size_bytes: int
        at_most: bool = False

    def estimate(resolution):
        return None if resolution.has_gpu else Counted(len(resolution.primitives))

    editor = editing()
    now = estimate(editor.resolution)
    costs = {row.name: toggle_cost(editor, row, now, estimate) for row in editor.rows}
    wanted = {"deconvolution": 3, "reorder": -1, "xe2": None, "gated_mlp": None, "cpu": None}
    assert {name: costs[name] for name in wanted} == wanted


@pytest.mark.parametrize("seed", range(12))
def test_any_edits_resolve_save_reload_and_undo(seed, tmp_path):
    chance = random.Random(seed)
    editor = editing(chance.choice(sorted(presets.shipped())), **CARRYING)
    history = [editor.selection]
    file = tmp_path / "mine.toml"
    for step in range(120):
        target, on = chance.choice(editor.rows), chance.random() < 0.5
        try:
            try:
                editor.set(target, on)
            except NeedsRelease:
                editor.switch_for(target)
        except Refused:
            assert editor.selection == history[-1]
        else:
            assert editor.mark(target).is_on == on, (target.key, history[-1])
        if editor.selection != history[-1]:
            history.append(editor.selection)
        if step % 20 == 19:
            editor.save(file)
            assert resolve(presets.load(file)) == editor.resolution
    for selection in reversed(history[:-1]):
        editor.undo()
        assert editor.selection == selection
    assert editor.undo() is None
