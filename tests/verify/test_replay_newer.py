"""Replay of what releases after the default added, on conda-forge's whole oneDNN 3.13."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from fake_source import fake_source
from onednn_config import api
from replay_lines import line, md

pytestmark = pytest.mark.long

AB = [md("src", "ab"), md("wei", "ab"), md("dst", "ab")]
BYTES = [md("src", "ab", "u8"), md("wei", "ab", "s8"), md("dst", "ab")]
NORMED = [md("src", "ab"), md("dst", "ab"), md("stats", "a"), md("scale", "a")]
SELECT = "attr-post-ops:binary_select:f32"
LINES = (
    line("matmul", AB, "8x32:32x16", attributes="attr-scales:src0:0:f32:host_scalar+wei:2:f32"),
    line("matmul", AB, "8x32:32x16", attributes="attr-scales:dst:0:f32:host_scalar"),
    line("matmul", BYTES, "8x32:32x16", attributes="attr-zero-points:src0:0:s32:host_scalar"),
    line("matmul", AB, "8x32:32x16", attributes=f"{SELECT}:3:ab"),
    line(
        "binary", [AB[0], AB[0], AB[2]], "8x16:8x16", aux="alg:binary_add", attributes=f"{SELECT}:0"
    ),
    line("layer_normalization", NORMED, "24x128", prop="forward_inference", aux="flags:CM"),
    line("layer_normalization", NORMED, "24x128", prop="forward_training", aux="flags:M"),
    line("layer_normalization", NORMED, "24x128", prop="forward_inference", aux="flags:GCM"),
)


@pytest.fixture(scope="module")
def library():
    prefix = Path(tempfile.gettempdir(), "onednn-config-tests/onednn-3.13")
    if not (prefix / "lib/libdnnl.so").exists():
        if not shutil.which("micromamba"):
            pytest.skip("needs micromamba, to get conda-forge's oneDNN")
        create = ["micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge"]
        subprocess.run([*create, "onednn=3.13=omp*"], check=True)
    return prefix / "lib/libdnnl.so"


def test_host_scalars_select_and_rms_normalization(cli, library, tmp_path):
    (log := tmp_path / "run.log").write_text("".join(LINES))
    report = cli("verify", library, "--replay", log).stdout
    assert f"{len(LINES)} distinct problems: {len(LINES)} ok\n" in report


def test_like_takes_a_source_of_the_same_series(library, tmp_path):
    older = fake_source(tmp_path / "older", "3.13.1")
    assert api.select(like=library, source=older).onednn == "3.13.1"
    with pytest.raises(api.InputError, match=r"Name a source of 3\.13 .* or add --onednn 3\.7\.2"):
        api.select(like=library, source=fake_source(tmp_path / "other", "3.7.2"))
