"""ccache, its remote storage, distcc and sccache, on a made-up tree."""

import os
import shutil
import socket
import subprocess

import pytest

import servers
from onednn_config import api
from onednn_config.machine import launcher
from onednn_config.util import paths

pytestmark = pytest.mark.skipif(not shutil.which("ccache"), reason="needs ccache")


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


@pytest.fixture(autouse=True)
def no_settings(project, monkeypatch, tmp_path):
    for name in os.environ:
        if name.startswith(("CCACHE_", "DISTCC_", "SCCACHE_")) or name == launcher.VARIABLE:
            monkeypatch.delenv(name)
    for name in ("HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    (tmp_path / "home").mkdir()
    project.add(apart=True, a="int a() { return HEAVY; }", b="int b() { return 2; }")


def objects(project):
    return {file.name: file.read_bytes() for file in project.folder.glob("CMakeFiles/*/units/*.o")}


def script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("how", ["absolute", "relative", "file"])
def test_the_users_own_ccache_gets_the_objects(project, monkeypatch, tmp_path, how):
    monkeypatch.chdir(tmp_path)
    if how == "file":
        (tmp_path / "home/ccache").mkdir()
        (tmp_path / "home/ccache/ccache.conf").write_text(f"cache_dir = {tmp_path}/theirs\n")
    else:
        monkeypatch.setenv("CCACHE_DIR", "theirs" if how == "relative" else f"{tmp_path}/theirs")
    project.build()
    project.build()
    assert "ccache: 3 hits, 0 of them remote; 0 misses" in project.log
    assert list((tmp_path / "theirs").rglob("*R"))
    assert not launcher.own_store().exists()


def test_the_users_sloppiness_is_added_to(project, monkeypatch, tmp_path):
    monkeypatch.setenv("CCACHE_SLOPPINESS", "locale")
    noting = f'echo "$CCACHE_SLOPPINESS" >{tmp_path}/seen; exec "$@"'
    project.build(named=str(script(tmp_path / "bin/wrap", noting)))
    assert {"locale", "pch_defines"} <= set((tmp_path / "seen").read_text().split(","))


@needs("redis-server")
def test_an_empty_cache_elsewhere_is_filled_from_redis(project, monkeypatch, tmp_path):
    with servers.redis(tmp_path) as server:
        monkeypatch.setenv("CCACHE_REMOTE_STORAGE", server.url)
        project.build()
        first = objects(project)
        monkeypatch.setenv(paths.CACHE_VARIABLE, str(tmp_path / "another"))
        project.build()
    assert "ccache: 3 hits, 3 of them remote; 0 misses" in project.log
    assert (objects(project), project.notes) == (first, [])


@pytest.mark.parametrize("state", ["down", "silent"])
def test_a_server_that_does_not_answer_costs_a_note(project, monkeypatch, state):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if state == "silent":
            server.listen(50)
        url = f"redis://127.0.0.1:{server.getsockname()[1]}|operation-timeout=200"
        monkeypatch.setenv("CCACHE_REMOTE_STORAGE", url)
        project.build()
    assert len(objects(project)) == 2
    assert ["remote storage was down or slow" in note for note in project.notes] == [True]


@pytest.mark.parametrize("name", ["sccache", "distcc"])
def test_a_launcher_that_fails_costs_a_note(project, tmp_path, name):
    broken = script(tmp_path / "bin" / name, "echo 'error: no server' >&2; exit 2")
    project.build(named=str(broken))
    assert len(objects(project)) == 2
    assert ["compiled without it: error: no server" in n for n in project.notes] == [True]


def test_a_fault_in_the_source_is_not_blamed_on_the_launcher(project):
    project.add(apart=True, c="nonsense")
    with pytest.raises(api.FailedError, match=r"src/c\.cpp does not compile"):
        project.build()
    assert project.notes == []


@pytest.mark.parametrize("form", ["'{}' 'a b'", "{};a b"])
def test_a_launcher_with_arguments_comes_from_cmakes_variable(project, monkeypatch, tmp_path, form):
    seen = tmp_path / "seen"
    wrapper = script(tmp_path / "my $bin/wrap", f'echo "$1" >> {seen}; shift; exec "$@"')
    monkeypatch.setenv(launcher.VARIABLE, form.format(wrapper))
    project.build()
    assert seen.read_text() == "a b\n" * 2
    assert launcher.find(True, "None").command == ("ccache",)


def test_a_missing_launcher_is_named_before_any_work(cli):
    said = cli("--preset", "inference-matmul", "--launcher", "no-such-cc", code=2).stderr
    assert "the launcher 'no-such-cc' is missing" in said


@needs("distccd")
def test_distcc_gives_the_same_code_behind_ccache(project, monkeypatch, tmp_path):
    with servers.distcc_worker(tmp_path) as worker:
        monkeypatch.setenv("DISTCC_HOSTS", worker.host)
        project.build(named="distcc")
        far = objects(project)
        assert (worker.compiled(), project.notes) == (2, [])
        project.build(named="distcc")
        assert worker.compiled() == 2
    project.build(use_cache=False, named="distcc")
    assert ["failed to" in note or "connect" in note for note in project.notes] == [True]
    assert objects(project) == far


@needs("sccache")
def test_sccache_serves_another_folder(project, monkeypatch, tmp_path):
    monkeypatch.setenv("SCCACHE_DIR", str(tmp_path / "sccache"))
    monkeypatch.setenv("SCCACHE_SERVER_PORT", str(servers.free_port()))
    try:
        project.build(named="sccache")
        project.build(named="sccache")
    finally:
        stats = subprocess.check_output(["sccache", "--stop-server"], text=True)
    assert ["Cache", "hits", "2"] in map(str.split, stats.splitlines())
    assert project.notes == []
