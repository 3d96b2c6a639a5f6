"""What the GPU engine's generated copies keep, against the tree's own files."""

import re

import pytest

from onednn_config import api
from onednn_config.plan import gpu_rewrites

JIT = "src/gpu/intel/jit"
GEMM, MICRO = f"{JIT}/gemm/gen_gemm_kernel.cpp", f"{JIT}/gemm/generator/microkernel_provider.cpp"


def rewritten(tree, isas):
    return gpu_rewrites.rewrites(tree.root, api.resolve(api.select(gpu_isa=isas)))


def rows(text):
    return [line for line in text.splitlines() if line.startswith("{{'")]


@pytest.mark.parametrize(
    ("isas", "tags"),
    [("xelp", "CE"), ("xehpg", "CE"), ("xe2", "FGH"), ("xe3", "FGH"), ("xehpg,xe2", "CEFGH")],
)
def test_the_catalog_keeps_its_generation_whole_and_in_order(tree, isas, tags):
    upstream = rows((tree.root / JIT / "gemm/selector/db/kernel.db").read_text())
    assert rows(rewritten(tree, isas)[GEMM]) == [row for row in upstream if row[3] in tags]


def test_the_tags_mean_what_the_tree_says(tree):
    header = (tree.root / JIT / "gemm/include/kernel_catalog.hpp").read_text()
    tags = dict(re.findall(r"HWTag(\w+) = '(\w)'", header))
    assert tags == {"Gen12LP": "C", "XeHPG": "E", "XeHPC": "F", "Xe2": "G", "Xe3": "H"}


def test_no_catalog_becomes_an_empty_array(tree):
    arrays = re.findall(r"_rows\[\] = \{\n(.*?)^\};", rewritten(tree, "xelp")[MICRO], re.M | re.S)
    assert [bool(rows(array)) for array in arrays] == [True, True, True]


@pytest.mark.parametrize(("isas", "model"), [("xelp", "xehpg"), ("xehpc,xe2", "xehpc")])
def test_only_the_cost_models_that_a_device_can_ask_for_stay(tree, isas, model):
    text = rewritten(tree, isas)[f"{JIT}/conv/model_bridge.cpp"]
    assert re.findall(r"get_conv_model_(\w+)_data", text) == [f"{model}_common", f"{model}_dw"]


def test_both_generations_keep_every_cost_model(tree):
    assert f"{JIT}/conv/model_bridge.cpp" not in rewritten(tree, "all")


def test_nothing_is_rewritten_without_a_gpu_or_in_a_tree_laid_out_otherwise(tree, tmp_path):
    assert rewritten(tree, "none") == {}
    assert gpu_rewrites.rewrites(tmp_path, api.resolve(api.select(gpu_isa="xe2"))) == {}
