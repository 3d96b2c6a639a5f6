"""A rewrite applies only to text that it was reviewed against, and loses none of what it packs."""

import random
import re
from dataclasses import replace

import pytest

from edited_tree import EditedTree
from onednn_config import api
from onednn_config.plan import rewrites
from onednn_config.plan.rewrites import reviews, rewrite_table
from onednn_config.plan.rewrites.rewrite import Original
from onednn_config.plan.trim.gemm_use import GemmKernels
from onednn_config.upstream import cpp

JIT = "src/gpu/intel/jit"
MODEL = f"{JIT}/conv/model_xehpc_dw_data.cpp"
NO_GEMM = GemmKernels(whole=frozenset())
SELECTIONS = (
    {"cpu_isa": "avx2", "min_cpu_isa": "avx2", "gpu_isa": "xehpc"},
    {"gpu_isa": "xehpg", "without": "blas"},
    {"gemm": "none", "with_": "graph"},
    {"gemm": "avx2", "with_": "rnn"},
    {"target": "linux-aarch64", "cpu_isa": "sve256"},
)
"""Between them they want every rewrite."""


def resolved(tree, **settings):
    return api.resolve(api.select(primitives="matmul", onednn=tree.version, **settings))


@pytest.fixture
def copy(tree, tmp_path):
    return EditedTree(tree, tmp_path / "copy")


@pytest.fixture
def only(monkeypatch):
    """Apply one rewrite alone, which is quicker."""

    def apply(name, tree):
        every = rewrites.REWRITES
        monkeypatch.setattr(rewrite_table, "REWRITES", [r for r in every if r.name == name])
        gemm = NO_GEMM if name == "GEMM kernels in use" else GemmKernels()
        return rewrites.apply(tree, resolved(tree, **SELECTIONS[0]), gemm)

    return apply


def test_every_rewrite_matches_any_release(any_tree):
    resolutions = [resolved(any_tree, **settings) for settings in SELECTIONS]
    assert all(any(map(each.is_wanted, resolutions)) for each in rewrites.REWRITES)
    headers = ("src/common/impl_registration.hpp", "src/cpu/platform.hpp")
    macros = "".join((any_tree.root / path).read_text() for path in headers)
    defined = set(re.findall(r"#\s*define (REG_\w+)", macros))
    for resolution in resolutions:
        gemm = NO_GEMM if resolution.target.architecture.has_isa_options else GemmKernels()
        texts, notes = rewrites.apply(any_tree, resolution, gemm)
        assert notes == []
        assert set(re.findall(r"\bREG_[A-Z0-9]+_ISA(?=\()", "".join(texts.values()))) <= defined


def test_the_rewrites_that_follow_the_scan_match_any_release(any_tree):
    resolution = resolved(any_tree, post_ops="relu")
    texts, notes = rewrites.after_scan(any_tree, resolution, {}, set(), None)
    assert (len(texts), notes) == (3, [])


@pytest.mark.parametrize(
    ("name", "path", "old", "new"),
    [
        (
            "shared addresses",
            "src/cpu/x64/xbyak/xbyak.h",
            r"disp_ \+= b\.disp_",
            "disp_ ^= b.disp_",
        ),
        ("shared messages", "src/common/verbose.hpp", r"(define VINFO\([^;]*?if \()", r"\1!"),
        ("GEMM kernels in use", "src/cpu/gemm/gemm.cpp", r"(gemm_driver\(.*?)M, N", r"\1N, M"),
        ("GPU GEMM catalogs", f"{JIT}/gemm/selector/db/kernel.db", r"\n(\{\{'F')", r"\n  \1"),
        ("GPU model trees", MODEL, r"0x0+([1-9a-f]\w+,)", r"0x\1"),
        ("layout table", "src/common/memory_desc_wrapper.cpp", r"(C\(aBc8b, .*?)\{8\}", r"\1{010}"),
    ],
)
def test_an_edit_that_a_pattern_would_miss_leaves_the_original(copy, only, name, path, old, new):
    texts, notes = only(name, copy.tree)
    assert texts and not notes
    edited, count = re.subn(old, new, copy.read(path), count=1)
    assert count == 1
    copy.write(path, edited)
    left, (note,) = only(name, copy.tree)
    assert f"'{name}' does not match" in note
    assert len(left) == len(texts) - 1


@pytest.mark.parametrize("rewrite", rewrite_table.EVERY_REWRITE, ids=lambda each: each.name)
def test_any_changed_word_of_a_span_is_noticed_and_a_new_comment_is_not(tree, rewrite):
    chance, resolution = random.Random(rewrite.name), resolved(tree)
    path = chance.choice(rewrite.paths(tree.version))
    file = Original(tree.root, path, (tree.root / path).read_text(), resolution)
    found = list(rewrite.relies_on(file))
    assert reviews.covers(rewrite.name, found)
    respaced = file.text.replace(";\n", ";  // Why.\n")
    assert reviews.covers(rewrite.name, rewrite.relies_on(replace(file, text=respaced)))
    own = [span for span in found if span in file.text]
    for span in chance.sample(own, min(len(own), 3)):
        word = chance.choice(list(re.finditer(r"\w+", cpp.masked(span))))
        edited = f"{span[: word.end()]}9{span[word.end() :]}"
        changed = replace(file, text=file.text.replace(span, edited))
        assert not reviews.covers(rewrite.name, rewrite.relies_on(changed)), word


@pytest.mark.parametrize("seed", range(4))
def test_changed_data_is_packed_as_it_now_is(copy, only, seed):
    before = only("GPU model trees", copy.tree)[0][MODEL]
    word = random.Random(seed).choice(re.findall(r"0x[0-9a-f]{16}", copy.read(MODEL)))
    copy.replace(MODEL, word, f"0x{int(word, 16) ^ 1 << 8 * seed:016x}")
    texts, notes = only("GPU model trees", copy.tree)
    assert (texts[MODEL] != before, notes) == (True, [])


def test_a_row_in_a_comment_is_not_packed(copy, only):
    path = f"{JIT}/gemm/selector/db/kernel.db"
    row = re.search(r"^\{\{'F'.*\n", text := copy.read(path), re.M)[0]
    copy.write(path, text.replace(row, f"/*\n{row}*/\n"))
    commented = only("GPU GEMM catalogs", copy.tree)
    copy.write(path, text.replace(row, ""))
    assert commented == only("GPU GEMM catalogs", copy.tree)
    assert commented[1] == []


def test_two_rewrites_of_one_file_both_take_effect(tree, monkeypatch):
    (first,) = (each for each in rewrites.REWRITES if each.name == "zero padding")
    second = replace(first, change=lambda file: {file.path: f"{file.text}// second\n"})
    monkeypatch.setattr(rewrite_table, "REWRITES", [first, second])
    (text,) = rewrites.apply(tree, resolved(tree))[0].values()
    assert "case s8: return typed_zero_pad<u8>" in text
    assert text.endswith("// second\n")
