"""Real services on Debian 13's ONNX Runtime and PyTorch, with two workers, stopped by SIGTERM."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest

from debian_frameworks import python, unpacked
from onednn_config.selection import manifest
from places import PROGRAMS

pytestmark = [pytest.mark.compiles, pytest.mark.long]


def served(command, lengths, **variables):
    """The answers of a server that is then stopped, and all that it printed after its port."""
    env = os.environ | {"OMP_WAIT_POLICY": "passive"} | variables
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=env) as server:
        try:
            port = int(server.stdout.readline())

            def answer(length):
                connection = HTTPConnection("127.0.0.1", port, timeout=300)
                connection.request("GET", f"/{length}")
                return connection.getresponse().read()

            with ThreadPoolExecutor(2) as pool:
                answers = list(pool.map(answer, lengths))
        finally:
            server.terminate()
        return answers, server.stdout.read()


MINILM = "Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"
DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english", "model.safetensors"


@pytest.mark.parametrize(
    ("file", "unseen", "most"),
    [(MINILM, "refuse", 6), (DISTILBERT, "slow", 12)],
    ids=["minilm", "distilbert"],
)
def test_a_twin_from_a_recording_gives_the_same_bits_at_other_lengths(
    cli, tmp_path, file, unseen, most
):
    from huggingface_hub import hf_hub_download

    model = hf_hub_download(*file)
    server, log = [*python(unpacked()), PROGRAMS / "model_server.py", model], tmp_path / "run.log"
    recording = [sys.executable, "-m", "onednn_config", "record", "--out", log, "--"]
    assert served([*recording, *server], [5, 17, 40, 17, 5, 40])[1] == b""
    report = cli("fit", "--unseen", unseen, "--out", tmp_path / "twin", "--recording", log).stdout
    print(report)
    assert "slower" not in report and re.search(r"oneDNN's time .* x\)", report)
    twin, misses = manifest.read(tmp_path / "twin").library, tmp_path / "misses.txt"
    assert twin.stat().st_size < most * 1_000_000
    others = [3, 9, 64, 101]
    on_twin = {"LD_PRELOAD": str(twin), "ONEDNN_CONFIG_MISSES": str(misses)}
    assert served(server, others, **on_twin) == served(server, others)
    assert not misses.exists()
