"""The menu in a real terminal."""

import os
import shlex
import shutil
import subprocess
import sys
import time

import pytest

from onednn_config.selection import presets
from onednn_config.util import paths


@pytest.fixture
def tmux(tmp_path):
    if not shutil.which("tmux"):
        pytest.skip("needs tmux")
    environment = {**os.environ, paths.CACHE_VARIABLE: str(tmp_path / "cache")}
    environment.pop("TMUX", None)

    def run(*words, check=True):
        # A socket of its own, named relatively because a socket's path must be short.
        command = ["tmux", "-u", "-S", "socket", "-f", os.devnull, *words]
        options = {"cwd": tmp_path, "env": environment, "encoding": "utf-8"}
        return subprocess.run(command, capture_output=True, check=check, **options).stdout

    yield run
    run("kill-server", check=False)


def test_choose_resize_save_and_quit(tmux, tmp_path):
    def sees(*texts):
        deadline = time.monotonic() + 30
        while not all(text in (screen := tmux("capture-pane", "-p")) for text in texts):
            assert time.monotonic() < deadline, screen
            time.sleep(0.1)

    program = shlex.join([sys.executable, "-m", "onednn_config"])
    tmux("new-session", "-d", "-x", "80", "-y", "24", f"{program}; echo ended with $?; cat")
    sees("▸ Workload", "GPU ISAs", "q quit")
    # All at once, as a quick typist or a slow link sends them.
    tmux("send-keys", "Enter", "Up", "Space", "Down", "Enter", "n", "/", "deconv", "Enter", "y")
    sees("[*] deconvolution", "Forced: backward data, convolution")
    tmux("send-keys", "Escape")
    sees("Main menu")
    tmux("send-keys", "Down")
    tmux("resize-window", "-x", "200", "-y", "50")
    sees("Main menu", "Lunar Lake, Battlemage", "$ onednn-config build")
    tmux("send-keys", "q")
    sees("Save it before quitting?")
    tmux("send-keys", "y")
    sees("custom.toml")
    tmux("send-keys", "Enter")
    sees("ended with 0")
    saved = presets.load(tmp_path / "custom.toml")
    assert (saved.workload, saved.primitives) == ("inference", ("deconvolution", "reorder"))
