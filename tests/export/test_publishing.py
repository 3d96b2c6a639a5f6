"""Replacing a built or exported folder loses nothing, however the run ends."""

import errno
import itertools
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from onednn_config.export import inventory, output_folder
from onednn_config.machine.target import LINUX_X86_64
from onednn_config.selection import lock_file
from onednn_config.util import paths
from onednn_config.util.errors import InputError
from places import ROOT

LIBRARY, PC = "lib/libdnnl.so.3", "lib/pkgconfig/dnnl.pc"
FIRST = {LIBRARY: "1", "lib/libdnnl.so": "script", PC: "a\nb\n", "include/old/a.h": "a"}
SECOND = {LIBRARY: "2", "lib/libdnnl.so": "script", PC: "a\nb\n", "include/new/b.h": "b"}
THEIRS = {"lib/debug/.build-id/ab/cd.debug": "symbols", "preset.toml": "# Mine."}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def state(folder):
    found = {str(f.relative_to(folder)): f for f in folder.rglob("*")}
    return {n: (f.is_symlink(), f.is_file() and f.read_bytes()) for n, f in found.items()}


def publish(out, files):
    with tempfile.TemporaryDirectory() as built:
        write(Path(built), files)
        output_folder.publish_folder(Path(built), out, LIBRARY, LINUX_X86_64)


@pytest.fixture
def out(tmp_path, monkeypatch):
    """A built folder, with the user's debug symbols and preset."""
    monkeypatch.setenv("ONEDNN_CONFIG_CACHE", str(tmp_path / "cache"))
    publish(tmp_path / "out", FIRST)
    write(tmp_path / "out", THEIRS)
    return tmp_path / "out"


@pytest.fixture
def rebuilt(out, tmp_path):
    """What `out` must hold after the second build."""
    publish(tmp_path / "fresh", SECOND)
    write(tmp_path / "fresh", THEIRS)
    return state(tmp_path / "fresh")


def test_a_rebuild_keeps_the_folder_the_symbols_and_the_preset(out, rebuilt, monkeypatch):
    monkeypatch.chdir(out)
    before = out.stat().st_ino, (out / PC).stat().st_mtime_ns
    publish(out, SECOND)
    assert state(out) == rebuilt
    assert (out / "lib/libdnnl.so").readlink() == Path("libdnnl.so.3")
    assert (out.stat().st_ino, (out / PC).stat().st_mtime_ns) == before


@pytest.mark.parametrize("name", [PC, LIBRARY, "include/old/a.h", "share/notes.txt"])
def test_an_edit_or_another_file_is_refused_before_the_build(cli, out, name):
    write(out, {name: "mine"})
    before = state(out)
    said = cli("build", "--out", out, env=os.environ | {"CXX": "none"}, code=2).stderr
    assert ("did not put there" if "notes" in name else "was edited") in said
    with pytest.raises(InputError, match="edited|notes"):  # noqa: RUF043
        publish(out, SECOND)
    assert state(out) == before


def test_other_line_ends_a_deleted_file_and_a_copied_link_are_no_edits(out, rebuilt):
    for name in (PC, inventory.NAMES, inventory.CHECKSUMS):
        (out / name).write_bytes((out / name).read_bytes().replace(b"\n", b"\r\n"))
    (out / "lib/libdnnl.so").unlink()
    shutil.copy(out / LIBRARY, out / "lib/libdnnl.so")
    (out / LIBRARY).unlink()
    publish(out, SECOND)
    assert state(out) == rebuilt


def test_a_folder_from_before_the_checksums_is_judged_by_its_lock(out, rebuilt):
    lock = lock_file.read(ROOT / "tests/data/format-1/lock.toml")
    lock = replace(lock, files={name: paths.checksum(out / name) for name in (LIBRARY, PC)})
    (out / inventory.CHECKSUMS).unlink()
    listed = [*FIRST, str(lock_file.LOCK_PATH), "lib/debug/.build-id/ab/cd.debug"]
    write(out, {lock_file.LOCK_PATH: lock_file.as_text(lock), inventory.NAMES: "\n".join(listed)})
    write(out, {PC: "mine"})
    with pytest.raises(InputError, match=r"dnnl\.pc was edited"):
        publish(out, SECOND)
    write(out, {PC: FIRST[PC]})
    publish(out, SECOND)
    assert state(out) == rebuilt


def test_a_list_of_files_cannot_reach_outside_its_folder(out, tmp_path):
    write(tmp_path, {"thesis.txt": "mine"})
    with (out / inventory.NAMES).open("a") as names:
        names.write(f"../thesis.txt\n{tmp_path}/thesis.txt\n")
    publish(out, SECOND)
    assert (tmp_path / "thesis.txt").read_text() == "mine"


def test_an_export_does_not_replace_a_library(cli, out):
    write(out, {"preset.toml": 'primitives = ["matmul"]'})
    before = state(out)
    for more in ([], ["--check"]):
        assert "holds a built library" in cli("export", "--out", out, *more, code=2).stderr
    assert state(out) == before


def test_a_cache_inside_the_folder_is_refused_before_the_build(cli, tmp_path):
    env = os.environ | {"ONEDNN_CONFIG_CACHE": str(tmp_path / "out/cache")}
    assert "holds the cache" in cli("build", "--out", tmp_path / "out", env=env, code=2).stderr


def at_move(number, act, monkeypatch):
    """Call `act` just after the rename of that number."""
    moves = itertools.count()

    def watched(real):
        def move(path, target):
            real(path, target)
            if next(moves) == number:
                act()

        return move

    for name in ("rename", "replace"):
        monkeypatch.setattr(Path, name, watched(getattr(Path, name)))


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "full")])
@pytest.mark.parametrize("is_new", [False, True])
def test_an_error_at_any_move_leaves_the_folder_as_it_was(out, error, is_new):
    def fail():
        raise error

    if is_new:
        shutil.rmtree(out)
    before = out.exists(), state(out)
    for number in itertools.count():
        with pytest.MonkeyPatch.context() as patch:
            at_move(number, fail, patch)
            try:
                publish(out, SECOND)
                break
            except type(error):
                assert (out.exists(), state(out)) == before
    assert number >= 8


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_after_a_kill_at_any_move_the_next_run_finishes(out, rebuilt, monkeypatch):
    for number in itertools.count():
        if not (child := os.fork()):
            try:
                at_move(number, lambda: os._exit(1), monkeypatch)
                publish(out, SECOND)
            finally:
                os._exit(0)
        was_killed = os.waitpid(child, 0)[1]
        publish(out, SECOND)
        # A kill after the last move leaves the folder that the old header was in.
        assert state(out) | {"include/old": None} == rebuilt | {"include/old": None}
        if not was_killed:
            break
        publish(out, FIRST)
    assert number >= 8


EXPORTING = """
import os, sys
from types import SimpleNamespace
from onednn_config.cli import entry_point
from onednn_config.export import exporter

class Files(dict):
    def items(self):
        yield from super().items()
        for number in sys.argv[2:]:
            os.kill(os.getpid(), int(number))

files = Files({"CMakeLists.txt": b"a", "src/a.cpp": b"b"})
exporter._contents = lambda selection, *_: SimpleNamespace(
    files=files, selection=selection, notes=()
)
sys.exit(entry_point.main(["export", "--forget-source", "--out", sys.argv[1]]))
"""
"""An export of two files, which sends itself the signals that it is given while it writes them."""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_during_an_export_leaves_nothing(tmp_path, number):
    def export(handler):
        command = [sys.executable, "-c", EXPORTING, "third_party/onednn", str(int(number))]
        start = {"preexec_fn": lambda: signal.signal(number, handler), "cwd": tmp_path}
        return subprocess.run(command, **start).returncode

    assert (export(signal.SIG_DFL), state(tmp_path)) == (130, {})
    assert export(signal.SIG_IGN) == 0  # As under nohup.
    before = state(tmp_path)
    assert (export(signal.SIG_DFL), state(tmp_path)) == (130, before)


@pytest.fixture
def mounted(tmp_path):
    """The start of a command that runs a script which alone sees a file system at `volume`."""
    (tmp_path / "volume").mkdir()
    words = ["unshare", "-rm", "sh", "-ec", 'mount -t tmpfs none volume; eval "$0"']
    if not shutil.which("unshare") or subprocess.run([*words, "true"], cwd=tmp_path).returncode:
        pytest.skip("this system lets no test mount a folder")
    return words


def test_a_preset_may_be_a_mounted_file(tmp_path, mounted):
    write(tmp_path, {"host.toml": '# Ours.\nprimitives = ["matmul"]\n', "a.toml": ""})
    script = 'mount --bind host.toml a.toml; "$@" import a.toml --with softmax --out a.toml'
    subprocess.run([*mounted, script, sys.executable, "-m", "onednn_config"], cwd=tmp_path)
    text = (tmp_path / "host.toml").read_text()
    assert text.startswith("# Ours.") and '"softmax"' in text


def test_the_folder_may_be_a_mount_point(tmp_path, mounted):
    script = 'mkdir volume/lost+found; "$1" -c "$2" volume; "$1" -c "$2" volume; ls -A volume'
    said = subprocess.check_output([*mounted, script, sys.executable, EXPORTING], cwd=tmp_path)
    assert set(said.decode().splitlines()[2:]) == {"CMakeLists.txt", "lost+found", "share", "src"}
