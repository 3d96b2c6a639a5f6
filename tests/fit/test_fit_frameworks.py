"""`fit` on Debian 13's PyTorch and ONNX Runtime, unpacked into a folder and not installed."""

import functools
import json
import os
import re
import subprocess

import numpy as np
import pytest

import debian_onednn
from debian_frameworks import LIBRARIES, python, unpacked
from onednn_config.machine import elf
from onednn_config.selection import manifest
from places import PROGRAMS

pytestmark = [pytest.mark.compiles, pytest.mark.long]

RESNET, MOBILENET = "resnet18:2:64", "mobilenet_v3_small:2:64"


@pytest.fixture(scope="module")
def root():
    return unpacked()


def torch(root, *cases):
    return [*python(root), PROGRAMS / "torch_models.py", *cases]


@pytest.fixture(scope="module")
def fitted(cli, tmp_path_factory):
    """The folder of a command's twin, on which it gives the same bits from the same kernels."""

    @functools.cache
    def fit(*command, flags=("--unseen", "refuse")):
        out = tmp_path_factory.mktemp("fitted")
        done = cli("fit", "--out", out, *flags, "--", *command)
        print(done.stdout)
        results = re.findall(r"^result (.+)", done.stderr, re.M)
        assert results[: len(results) // 2] == results[len(results) // 2 :] != []
        assert "slower" not in done.stdout
        assert manifest.read(out).extra["notes"] == []
        return out

    return fit


def on_twin(folder, command, **variables):
    variables["LD_PRELOAD"] = str(manifest.read(folder).library)
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def assert_estimated(cli, preset, folder):
    guess = json.loads(cli("size", "--preset", preset, "--format", "json").stdout)["size_bytes"]
    assert guess == pytest.approx(manifest.read(folder).library.stat().st_size, rel=0.1)


def test_resnet18_has_a_small_twin_with_every_public_function(tree, root, fitted):
    twin = manifest.read(fitted(*torch(root, RESNET))).library
    assert twin.stat().st_size <= 2_700_000
    with elf.opened(root / LIBRARIES / twin.name) as original, elf.opened(twin) as ours:
        headers = " ".join(file.read_text() for file in tree.root.glob("include/oneapi/dnnl/*.h"))
        public = original.exports.intersection(re.findall(r"\bdnnl_\w+", headers))
        assert len(public) > 230
        assert sorted(public - ours.exports) == []


@pytest.mark.parametrize("case", [RESNET, MOBILENET, "lstm", "training"])
def test_pytorch_misses_nothing_on_its_twin(cli, root, fitted, tmp_path, case):
    folder, misses = fitted(*torch(root, case)), tmp_path / "misses.txt"
    assert on_twin(folder, torch(root, case), ONEDNN_CONFIG_MISSES=str(misses)).returncode == 0
    assert not misses.exists()
    assert_estimated(cli, folder / "preset.toml", folder)


def test_other_models_never_fall_to_a_reference_loop(root, fitted):
    others = ["resnet18:8:96", "resnext50_32x4d:1:64", "deeplabv3_mobilenet_v3_large:2:64"]
    done = on_twin(
        fitted(*torch(root, RESNET, MOBILENET)), torch(root, *others), ONEDNN_VERBOSE="1"
    )
    assert done.returncode == 0
    assert ",convolution,x64:gemm:jit," in done.stdout
    assert ",convolution,ref" not in done.stdout


def test_an_lstm_is_refused_with_its_reason_and_works_after_one_round(
    cli, built, root, fitted, tmp_path
):
    folder, lstm = fitted(*torch(root, RESNET, MOBILENET)), torch(root, "lstm")
    misses = tmp_path / "misses.txt"
    refused = on_twin(folder, lstm, ONEDNN_VERBOSE="1", ONEDNN_CONFIG_MISSES=str(misses))
    assert refused.returncode == 1
    assert "rnn was refused. The library was built without rnn. Add `--with rnn`." in refused.stdout
    cli("import", folder / "preset.toml", misses, "--out", tmp_path / "wider.toml")
    wider = on_twin(built("--preset", tmp_path / "wider.toml"), lstm)
    assert wider.stdout == subprocess.check_output(lstm, text=True)


def unseen_results(root, file, twin=None):
    """What each kind of work gave, and what the library said of it."""
    command = [*python(root), PROGRAMS / "torch_unseen.py", file]
    done = (
        on_twin(twin, command) if twin else subprocess.run(command, capture_output=True, text=True)
    )
    assert done.returncode == 0, done.stderr
    said = [line for line in done.stderr.splitlines() if line.startswith("onednn-config: ")]
    return {name: np.array(own) for name, own in json.loads(file.read_text()).items()}, said


def test_the_default_twin_serves_what_was_not_recorded(cli, root, fitted, tmp_path):
    folder = fitted(*torch(root, RESNET), flags=())
    assert on_twin(folder, torch(root, RESNET)).stderr == ""
    theirs, _ = unseen_results(root, tmp_path / "theirs.json")
    ours, said = unseen_results(root, tmp_path / "ours.json", folder)
    for name in theirs:
        # A result in int8 may land on the next of its 128 levels.
        error = np.ptp(theirs[name]) * (0.02 if name == "int8" else 1e-5)
        np.testing.assert_allclose(ours[name], theirs[name], atol=error, rtol=0, err_msg=name)
    print(*said, sep="\n")
    assert len(said) == len(set(said))
    for remedy in ("--dtypes f32,", "--with deconvolution", "--workload training", "--with graph"):
        assert any(remedy in line for line in said), remedy
    cli("verify", folder, "--against", debian_onednn.library(), "--problems", 300)
    assert manifest.read(folder).library.stat().st_size <= 9_000_000


def test_a_fast_twin_needs_no_recording_and_gives_the_same_bits(cli, root, tmp_path):
    (user,) = root.glob(f"{LIBRARIES}/libtorch_cpu.so.*.*.*")
    like = "--like", root / LIBRARIES / "libdnnl.so.3.6"
    print(cli("fit", "--unseen", "fast", *like, "--for", user, "--out", tmp_path / "twin").stdout)
    theirs, _ = unseen_results(root, tmp_path / "theirs.json")
    ours, said = unseen_results(root, tmp_path / "ours.json", tmp_path / "twin")
    assert [name for name in theirs if (ours[name] != theirs[name]).any()] == said == []
    assert manifest.read(tmp_path / "twin").library.stat().st_size <= 24_000_000


def test_onnx_runtime(cli, built, root, fitted, tmp_path):
    program = [*python(root), PROGRAMS / "onnx_models.py"]
    subprocess.run([*program, "export", tmp_path], check=True)
    twins = [fitted(*program, "run", model) for model in sorted(tmp_path.glob("*.onnx"))]
    cli("import", *twins, "--out", tmp_path / "both.toml")
    both = built("--preset", tmp_path / "both.toml")
    for folder in (*twins, both):
        assert_estimated(cli, folder, folder)
