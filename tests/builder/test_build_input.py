"""What `build` refuses before it compiles anything, and how it treats processes and folders."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import threading

import psutil
import pytest

from onednn_config import api
from onednn_config.plan.inputs import toolchain_for
from onednn_config.util import process
from onednn_config.util.errors import CancelledError

MATMUL = ("--preset", "inference-matmul")


def test_somebody_elses_files_are_left_alone(cli, tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    assert "thesis.txt" in cli(*MATMUL, "--out", tmp_path, code=2).stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_out_inside_a_file(cli, tmp_path):
    (tmp_path / "file").touch()
    assert "not a folder" in cli(*MATMUL, "--out", tmp_path / "file/out", code=2).stderr


def test_a_missing_compiler_names_its_package(cli, tmp_path):
    env = os.environ | {"CXX": "no-such-compiler"}
    assert "apt-get install g++" in cli(*MATMUL, cwd=tmp_path, env=env, code=2).stderr


def test_another_name_for_the_default_compiler_is_the_same_toolchain(monkeypatch, tmp_path):
    resolution = api.resolve(api.select("inference-matmul"))
    monkeypatch.delenv("CXX", raising=False)
    usual = toolchain_for(resolution)
    (tmp_path / "c++").symlink_to(shutil.which(usual.compiler[0]))
    monkeypatch.setenv("CXX", str(tmp_path / "c++"))
    assert toolchain_for(resolution) == usual


def test_a_temporary_folder_that_cmake_cannot_use_is_refused_by_name(cli, tmp_path):
    (odd := tmp_path / "a;b").mkdir()
    done = cli(*MATMUL, cwd=tmp_path, env=os.environ | {"TMPDIR": str(odd)}, code=2)
    assert "';'" in done.stderr and "TMPDIR" in done.stderr


@pytest.mark.parametrize(("size", "cause"), [(4096, "ulimit -f"), (100_000, "no room")])
def test_a_failed_write_is_one_line(cli, tree, tmp_path, size, cause):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    said = cli(*MATMUL, "--soname", "libfull.so", cwd=tmp_path, preexec_fn=limit, code=2).stderr
    assert len(said) < 600
    assert cause in said


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_build_leaves_no_temporary_folder(tree, tmp_path, number):
    command = [sys.executable, "-m", "onednn_config", *MATMUL, "--option", "VERBOSE=OFF"]
    options = {"cwd": tmp_path, "env": os.environ | {"TMPDIR": str(tmp_path)}, "text": True}

    def as_in_a_terminal():
        signal.signal(number, signal.SIG_DFL)

    with subprocess.Popen(
        command, stderr=subprocess.PIPE, preexec_fn=as_in_a_terminal, **options
    ) as build:
        next(line for line in build.stderr if line.startswith("configuring"))
        assert list(tmp_path.iterdir())
        build.send_signal(number)
        build.communicate()
    assert (build.returncode, list(tmp_path.iterdir())) == (130, [])


def test_missing_opencl_names_its_package(cli, tmp_path):
    env = os.environ | {"CXXFLAGS": "-nostdinc"}
    done = cli("--preset", "inference-xe2", cwd=tmp_path, env=env, code=2)
    assert "apt-get install ocl-icd-opencl-dev" in done.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--jobs", "0"], "from 1 to"),
        (["--option", "VERBOS=OFF"], "Did you mean 'ONEDNN_VERBOSE'"),
        (["--option", "LIBRARY_TYPE=SHARED", "--static"], "contradicts"),
        (["--option", "LIBRARY_NAME=other"], "cannot be renamed"),
    ],
)
def test_bad_build_flags(cli, tree, tmp_path, flags, message):
    assert message in cli(*MATMUL, *flags, cwd=tmp_path, code=2).stderr
    assert not list(tmp_path.iterdir())


def test_cancelling_ends_children_in_other_process_groups():
    script = "import subprocess as s; c = s.Popen(['sleep', '600'], start_new_session=True); "
    script += "print(c.pid, flush=True); c.wait()"
    cancel, children = threading.Event(), []

    def on_line(line):
        children.append(psutil.Process(int(line)))
        cancel.set()

    with pytest.raises(CancelledError):
        process.stream([sys.executable, "-c", script], on_line, cancel=cancel)
    _, alive = psutil.wait_procs(children, timeout=2)
    assert len(children) == 1
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)


@pytest.mark.parametrize(
    "words",
    [
        "build --out loop",
        "build --wheel --out loop/below",
        "build --presets inference-matmul,inference-cnn --out loop",
        "build --preset inference-matmul",
        "build --preset loop/a.json",
        "build --lock loop",
        "build --like loop",
        "build --source loop",
        "export --out loop",
        "export --out missing/../loop",
        "export --check --out loop",
        "fit --out loop -- true",
        "import loop",
        "import a.toml --out loop",
        "import a.toml --out missing/../loop",
        "verify loop",
        "size loop",
        "diff loop/a.toml a.toml",
        "presets --files loop/lock.toml",
    ],
)
def test_a_loop_of_links_is_named(cli, tmp_path, words):
    for name in ("loop", "dist"):
        (tmp_path / name).symlink_to(name)
    (tmp_path / "a.toml").write_text('primitives = ["matmul"]')
    assert "symbolic links" in cli(*words.split(), cwd=tmp_path, code=2).stderr


def test_odd_paths_for_the_cache_and_the_source(cli, tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    env = os.environ | {"ONEDNN_CONFIG_CACHE": str(tmp_path / "loop")}
    assert "symbolic links" in cli("cache", "info", env=env, code=2).stderr
    assert "no folder" in cli("resolve", "--source", "~no-such-user/a", code=2).stderr


def test_a_source_alone_opens_the_menu_and_builds_nothing(cli, tree, tmp_path):
    for words in (["--source", tree.root], [f"--source={tree.root}"]):
        assert "the menu needs a terminal" in cli(*words, cwd=tmp_path, code=2).stderr
    for words in (["--source", tree.root, *MATMUL], [*MATMUL, "--source", tree.root]):
        assert "jobs cannot be run" in cli(*words, "-j0", cwd=tmp_path, code=2).stderr
