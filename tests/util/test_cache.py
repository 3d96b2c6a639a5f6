"""`cache` counts and removes only what the tool made."""

import re
import shutil

import filelock
import pytest

from onednn_config.util import cache
from onednn_config.util.errors import InputError

KEY = "0123456789abcdef"
THEIRS = (
    "sources/main.c",
    "sources/onednn-fork/src/common/impl_registration.hpp",
    "builds/release/build.log",
    "builds/fedcba9876543210/build.log",
    "builds/poetry.lock",
    "objects/main.o",
    "scans/check-1.json",
    f"scans/check-{KEY * 2}.json",
    "notes.txt",
)


def write(folder, names, content=bytes(100_000)):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def files(folder):
    return {str(file.relative_to(folder)) for file in folder.rglob("*") if file.is_file()}


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A project's folder that is used as the cache."""
    monkeypatch.setenv("ONEDNN_CONFIG_CACHE", str(folder := tmp_path / "project"))
    write(folder, THEIRS)
    return folder


@pytest.fixture
def used(project):
    for name in (f"sources/onednn-{KEY}", f"builds/{KEY}", "objects/ccache"):
        write(cache.claim(project / name), ["file"])
    (project / f"builds/{KEY}.lock").touch()
    return project


def test_dir_and_info(cli, used):
    assert cli("cache", "dir").stdout == f"{used}\n"
    assert re.search(r"objects +0.1 MB.*total +0.3 MB", cli("cache", "info").stdout, re.DOTALL)


def test_clean_leaves_the_projects_own_files(cli, used):
    (used / f"sources/onednn-{KEY}").chmod(0o555)
    (used / f"builds/{KEY}/tree").symlink_to(used / "sources")
    assert "Freed 0.3 MB" in cli("cache", "clean").stdout
    assert files(used) == set(THEIRS)
    assert "Freed 0.0 MB" in cli("cache", "clean").stdout


def test_somebody_elses_folder_is_neither_marked_nor_removed(cli, project):
    write(project, ["objects/ccache/a/b"])
    cache.claim(project / "objects/ccache")
    cli("cache", "clean")
    with pytest.raises(InputError, match="did not make it"):
        cache.remove(project / "builds/fedcba9876543210")
    assert files(project) == {*THEIRS, "objects/ccache/a/b"}


@pytest.mark.parametrize("more", [[], ["--max-size", "0"], ["--max-age", "0"]])
def test_a_copy_is_the_users_though_it_has_the_mark(cli, used, more):
    before = files(used)
    for original, copy in [
        (f"sources/onednn-{KEY}", "sources/patched"),
        (f"sources/onednn-{KEY}", f"sources/onednn-{KEY}.orig"),
        (f"sources/onednn-{KEY}", f"builds/onednn-{KEY}"),
        (f"builds/{KEY}", f"builds/{KEY}-good"),
        ("objects/ccache", "objects/ccache2"),
    ]:
        shutil.copytree(used / original, used / copy)
    copies = files(used) - before
    cli("cache", "clean", *more)
    assert copies <= files(used) and not (used / f"sources/onednn-{KEY}").exists()


def test_clean_refuses_while_a_build_runs(cli, used):
    with filelock.FileLock(used / f"builds/{KEY}.lock"):
        before = files(used)
        assert "a build is running" in cli("cache", "clean", code=2).stderr
        assert files(used) == before
