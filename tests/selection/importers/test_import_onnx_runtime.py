"""The table of ONNX operators, held to what Debian 13's ONNX Runtime asks of oneDNN."""

import os
import re
import subprocess
from collections import defaultdict

import pytest

from debian_frameworks import python, unpacked
from onednn_config.selection.importers import import_files, onnx_operators
from onednn_config.selection.resolver import resolve
from onednn_config.util.errors import InputError
from places import PROGRAMS

onnx = pytest.importorskip("onnx")
pytestmark = pytest.mark.long

# fmt: off
WITHOUT_A_CPU_KERNEL = {
    "BiasAdd", "BiasSoftmax", "DecoderAttention", "DecoderMaskedSelfAttention", "GroupNorm",
    "NhwcConv", "NhwcFusedConv", "PackedAttention", "PackedMultiHeadAttention", "SkipGroupNorm",
}
# fmt: on
NEWER_THAN_THE_RUNTIME = {"PagedAttention", "RMSNormalization", "Swish"}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """For each model that loaded: its file, its operators, and the primitives in its log."""
    folder = tmp_path_factory.mktemp("models")
    command = [*python(unpacked()), PROGRAMS / "onnx_operator_models.py", folder]
    variables = {"ONEDNN_VERBOSE": "2", "OMP_NUM_THREADS": "1"}
    subprocess.run(command, env=os.environ | variables, check=True, capture_output=True)
    found = []
    for model in sorted(folder.glob("*.onnx")):
        log = model.with_suffix(".log").read_text(errors="replace")
        created = set(re.findall(r",primitive,(?:exec|create:cache_\w+),cpu,(\w+),", log))
        found.append((model, {node.op_type for node in onnx.load(model).graph.node}, created))
    return found


def primitives_for(model):
    try:
        return resolve(import_files([model]).selection).primitives.keys()
    except InputError:
        return set()


def test_a_models_preset_has_every_primitive_that_the_provider_creates(runs):
    lacking = defaultdict(set)
    for model, operators, created in runs:
        if missing := created - primitives_for(model):
            lacking[" ".join(sorted(operators))] |= missing
    assert dict(lacking) == {}
    assert len({min(each) for _, each, created in runs if created and len(each) == 1}) >= 60


def test_every_operator_of_the_table_has_a_model_of_its_own(runs):
    tried = {min(operators) for _, operators, _ in runs if len(operators) == 1}
    untried = set().union(*onnx_operators.OPERATORS.values()) - tried
    assert untried == WITHOUT_A_CPU_KERNEL | NEWER_THAN_THE_RUNTIME
