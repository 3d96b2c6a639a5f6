"""What `build` refuses before it compiles anything, and how it treats processes and folders."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import threading
import zipfile

import psutil
import pytest

from onednn_config import api, process
from onednn_config.errors import CancelledError, InputError
from onednn_config.manifest import MANIFEST_PATH
from onednn_config.pipeline import publishing
from onednn_config.target import LINUX_X86_64
from onednn_config.toolchain import finding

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
    usual = finding.find(resolution)
    (tmp_path / "c++").symlink_to(shutil.which(usual.compiler[0]))
    monkeypatch.setenv("CXX", str(tmp_path / "c++"))
    assert finding.find(resolution) == usual


def test_a_temporary_folder_that_cmake_cannot_use_is_refused_by_name(cli, tmp_path):
    (odd := tmp_path / "a;b").mkdir()
    done = cli(*MATMUL, cwd=tmp_path, env=os.environ | {"TMPDIR": str(odd)}, code=2)
    assert "';'" in done.stderr and "TMPDIR" in done.stderr


@pytest.mark.parametrize(("size", "cause"), [(4096, "ulimit -f"), (100_000, "File too large")])
def test_a_failed_write_is_one_line(cli, tree, tmp_path, size, cause):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    said = cli(*MATMUL, "--soname", "libfull.so", cwd=tmp_path, preexec_fn=limit, code=2).stderr
    assert len(said) < 600
    assert cause in said


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_build_leaves_no_temporary_folder(tree, tmp_path, number):
    command = [sys.executable, "-m", "onednn_config", *MATMUL, "--option", "VERBOSE=OFF"]
    options = {"cwd": tmp_path, "env": os.environ | {"TMPDIR": str(tmp_path)}, "text": True}

    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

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


def test_a_built_folder_is_replaced_unless_something_was_added(tmp_path, monkeypatch):
    monkeypatch.setenv("ONEDNN_CONFIG_CACHE", str(tmp_path / "cache"))
    out = tmp_path / "out"

    def publish(name):
        with zipfile.ZipFile(tmp_path / "a.whl", "w") as wheel:
            for path in (MANIFEST_PATH, name):
                wheel.writestr(f"onednn_config/onednn/{path}", name)
        publishing.publish_folder(tmp_path / "a.whl", out, "lib/libdnnl.so.3", LINUX_X86_64)

    publish("first")
    publish("second")
    assert {entry.name for entry in out.iterdir()} == {"second", "share"}
    (out / "share/notes.txt").touch()
    with pytest.raises(InputError, match=r"notes\.txt"):
        publish("third")
    assert (out / "second").exists()
    assert {entry.name for entry in tmp_path.iterdir()} == {"a.whl", "cache", "out"}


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
