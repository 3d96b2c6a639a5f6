"""`--unseen`: what a library does with work that its selection does not name."""

import random
import re
import subprocess

import pytest

import debian_onednn
from onednn_config import api
from onednn_config.check import check_tree
from onednn_config.plan import trim
from onednn_config.plan.rewrites import graph_api, rewrite_table
from onednn_config.selection import manifest, presets
from onednn_config.selection.importers import import_files
from onednn_config.selection.presets import writer
from onednn_config.selection.resolver.unseen import callable_through
from onednn_config.upstream import catalog
from places import ROOT

CHOSEN = {"primitives": "eltwise", "workload": "inference", "dtypes": "f32"}


def resolved(**said):
    return api.resolve(api.select(**CHOSEN | said))


def kept_classes(tree, resolution):
    lists, _ = trim.trim(check_tree(resolution, tree).lists, resolution, tree)
    return {(each.primitive, entry.key, entry.cls) for each in lists for entry in each.entries}


def test_imports_say_what_a_program_can_call():
    def through(*names):
        return set(callable_through(frozenset(f"dnnl_{name}" for name in names)))

    assert through("engine_create", "memory_create_v2") == set()
    assert through("lstm_forward_primitive_desc_create", "sgemm") == {"rnn", "blas"}
    assert through("lrn_backward_primitive_desc_create") == {"lrn", "training"}
    assert through("graph_op_create", "brgemm_create") == {"graph", "ukernel"}
    assert callable_through(frozenset({"_ZN4dnnl4impl5thingEv"})) == ["all"]


def test_only_what_is_callable_and_not_left_out_is_added():
    some = resolved(unseen="slow", callable="softmax,lrn,ukernel", without="lrn")
    assert (set(some.primitives), some.workload) == ({"eltwise", "softmax"}, "inference")
    assert (some.dtypes, some.optional_apis) == (None, {"ukernel"})
    assert some.primitives["softmax"].because == ["unseen"]
    every = resolved(unseen="slow", stubs="graph")
    assert set(catalog.PRIMITIVE) - set(every.primitives) == {"sdpa", "gated_mlp"}
    assert (every.workload, every.optional_apis) == ("training", {"graph"})
    assert resolved(unseen="slow", stubs="graph", graph=False).graph is None
    assert set(resolved(callable="softmax").primitives) == {"eltwise"}


def test_fast_cuts_nothing_that_can_be_reached(tree):
    names = {"implementations": {"eltwise": ["ref:any"]}}
    fast = resolved(unseen="fast", callable="softmax,training", **names)
    whole = api.resolve(api.select(primitives="eltwise,softmax"))
    assert kept_classes(tree, fast) == kept_classes(tree, whole)
    assert resolved(unseen="fast", callable="graph").all_primitives


@pytest.mark.parametrize("seed", range(3))
def test_slow_keeps_what_was_chosen_and_something_for_every_key(tree, seed):
    names = [each.name for each in catalog.PRIMITIVES if not each.graph_only]
    chosen = {"primitives": random.Random(seed).sample(names, 3)}
    slow = kept_classes(tree, resolved(unseen="slow", **chosen))
    narrow, whole = (kept_classes(tree, r) for r in (resolved(**chosen), api.resolve(api.select())))
    assert narrow < slow < whole
    assert {row[:2] for row in slow} == {row[:2] for row in whole}
    assert [cls for _, _, cls in slow - narrow if "jit_" in cls and "reorder" not in cls] == []


def test_a_graph_api_that_was_not_chosen_has_no_pattern(tree):
    texts, _ = rewrite_table.apply(tree, resolved(unseen="slow", callable="graph"))
    assert not re.search(r"^ +\w+_PATTERN_CALL|opset_schema\(", texts[graph_api.BACKEND], re.M)
    assert "onednn_config_no_patterns();" in texts[graph_api.INTERFACE]


def test_a_miss_widens_the_choice_and_keeps_the_rest(tmp_path):
    selection = api.select(**CHOSEN, unseen="slow", callable="softmax,graph,training")
    writer.save(selection, preset := tmp_path / "mine.toml")
    assert presets.load(preset) == selection
    (misses := tmp_path / "misses.txt").write_text(
        "onednn_verbose,info,onednn-config: softmax fell to ref:any. The library was built "
        "without some softmax implementations. Add `--with softmax`.\n"
    )
    (other := tmp_path / "other.toml").write_text('workload = "inference"\nprimitives = ["lrn"]')
    wider = import_files([preset, other, misses]).selection
    assert (wider.unseen, wider.callable) == ("slow", selection.callable)
    assert (set(wider.primitives), wider.workload) == ({"eltwise", "lrn", "softmax"}, "inference")
    assert not wider.graph


@pytest.mark.compiles
def test_unseen_work_gets_right_answers_and_says_so_once(cli, built, tmp_path):
    flags = [f"--{key}={value}" for key, value in CHOSEN.items()]
    folder = built(*flags, "--unseen", "slow", "--callable", "softmax,training")
    linking = f"-I{folder}/include", f"-L{folder}/lib", "-ldnnl", f"-Wl,-rpath,{folder}/lib"
    source, program = ROOT / "examples/program/main.cpp", tmp_path / "softmax"
    subprocess.run(["c++", source, *linking, "-o", program], check=True)
    done = subprocess.run([program], capture_output=True, text=True, check=True)
    assert done.stdout == "0.090 0.245 0.665\n"
    assert done.stderr == (
        "onednn-config: softmax fell to ref:any. The library was built without some softmax "
        "implementations. Add `--with softmax`.\n"
    )
    assert manifest.read(folder).resolution.workload == "training"
    report = cli("verify", folder, "--against", debian_onednn.library(), "--problems", 40).stdout
    assert "unseen work" in report
