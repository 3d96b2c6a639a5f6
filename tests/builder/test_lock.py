"""lock.toml: its format, and building from it."""

import hashlib
import os
import random
import shutil
import tomllib
from dataclasses import replace

import pytest

from onednn_config import api
from onednn_config.builder import pip_backend
from onednn_config.selection import lock_file, presets
from onednn_config.selection.lock_file import LOCK_PATH
from onednn_config.selection.model import Selection
from onednn_config.upstream import releases
from places import ROOT

FORMAT_1 = ROOT / "tests/data/format-1/lock.toml"
MATMUL = ("--preset", "inference-matmul")


def test_format_1_opens_whole():
    lock = lock_file.read(FORMAT_1)
    assert lock.pinned == replace(
        api.select("inference-matmul"), description=lock.selection.description
    )
    assert (lock.target, lock.static) == ("linux-x86_64", False)
    assert lock.files["lib/libdnnl.so.3"] == lock.sha256
    written, stored = map(tomllib.loads, (lock_file.as_text(lock), FORMAT_1.read_text()))
    # A setting that is newer than the file is written too, with its default.
    newer = {"openmp_runtime": "auto", "grouping": "unity", "compile": "needed"}
    newer |= {"recorded_with": "unknown", "recorded_on": "unknown", "picks": {}}
    newer |= {"unseen": "refuse", "callable": "all", "post_ops": "all"}
    assert written.pop("selection") == stored.pop("selection") | newer
    assert written == stored


@pytest.mark.parametrize("name", presets.shipped())
def test_a_selection_comes_back_with_nothing_inherited(tmp_path, name):
    rng = random.Random(name)
    odd = "".join(rng.choices("a\"\\'\n\x1b\x7f[]#é😀", k=20))
    selection = api.select(name, description=odd, implementations={"matmul": ["brg_matmul:avx2"]})
    lock = lock_file.read(FORMAT_1)
    conditions = {**lock.conditions, "environment": {"CXXFLAGS": odd}}
    lock = replace(lock, selection=selection, conditions=conditions)
    (tmp_path / "a.toml").write_text(text := lock_file.as_text(lock))
    assert lock_file.read(tmp_path / "a.toml") == lock
    assert tomllib.loads(text)["selection"].keys() >= vars(Selection()).keys() - {
        "onednn",
        "target",
        "source_facts",
    }


def test_the_release_and_target_hold_when_the_defaults_move(monkeypatch):
    monkeypatch.setattr(releases, "PREFERRED", ("3.13.4",))
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    pinned = lock_file.read(FORMAT_1).pinned
    assert (pinned.onednn, pinned.target) == ("3.7.2", "linux-x86_64")


def test_as_windows_saves_it_and_as_a_preset(cli, tmp_path):
    text = "\ufeff\n" + FORMAT_1.read_text()
    (file := tmp_path / "a.toml").write_text(text, newline="\r\n")
    assert lock_file.read(file) == lock_file.read(FORMAT_1)
    assert api.select(file) == lock_file.read(file).pinned
    assert tomllib.loads(cli("import", file).stdout)["primitives"] == ["matmul", "reorder"]
    assert "It is a lock file" in cli("import", file, "--out", file, code=2).stderr


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("format = 1", "format = 2", "has format 2"),
        ("format = 1", "", "it lacks 'format'"),
        ("[library]", "[library", "not a whole lock file"),
        ("[source]", "[sauce]", "it lacks 'source'"),
        ('workload = "inference"', "workload = 3", "'workload'"),
        ('"include/dnnl.h"', '"../dnnl.h"', "outside its folder"),
        ("format = 1", "format = " + "[" * 5000, "levels"),
    ],
    ids=range(7),
)
def test_a_damaged_lock_is_named(cli, tmp_path, old, new, said):
    (file := tmp_path / "a.toml").write_text(FORMAT_1.read_text().replace(old, new))
    assert said in cli("build", "--lock", file, code=2).stderr


def test_a_lock_beside_a_preset_is_refused(cli):
    assert "not both" in cli(*MATMUL, "--lock", FORMAT_1, code=2).stderr


def test_pip_takes_a_lock():
    selection, options = pip_backend._asked_for(
        pip_backend._split({"onednn.lock": str(FORMAT_1)})[0]
    )
    assert (selection, options.lock) == (lock_file.read(FORMAT_1).pinned, FORMAT_1)


def library(folder):
    return (folder / "lib/libdnnl.so.3").read_bytes()


@pytest.mark.compiles
def test_a_lock_brings_its_flags_and_gives_the_same_bytes_elsewhere(cli, built, tree, tmp_path):
    built(*MATMUL)
    cli(*MATMUL, "--out", tmp_path / "a", env=os.environ | {"LDFLAGS": "-Wl,--hash-style=sysv"})
    assert library(tmp_path / "a") != library(built(*MATMUL))
    lock = shutil.copy(tmp_path / "a" / LOCK_PATH, tmp_path / "kept.toml")
    assert lock_file.read(lock).sha256 == hashlib.sha256(library(tmp_path / "a")).hexdigest()
    shutil.copytree(tree.root, tmp_path / "cache/sources" / tree.root.name)
    store = tree.root.parent.parent / "objects/ccache"
    elsewhere = {"ONEDNN_CONFIG_CACHE": str(tmp_path / "cache"), "CCACHE_DIR": str(store)}
    done = cli("build", "--lock", "kept.toml", cwd=tmp_path, env=os.environ | elsewhere)
    assert "from the lock: LDFLAGS='-Wl,--hash-style=sysv'" in done.stderr
    assert "unlike the lock" not in done.stderr
    assert library(tmp_path / "dist/kept") == library(tmp_path / "a")
    assert (tmp_path / "dist/kept" / LOCK_PATH).read_text() == lock.read_text()


@pytest.mark.compiles
def test_other_bytes_fail_with_each_difference_and_replace_nothing(cli, built, tmp_path):
    folder = shutil.copytree(built(*MATMUL), tmp_path / "a", symlinks=True)
    lock = folder / LOCK_PATH
    lock.write_text(lock.read_text().replace('compiler = "', 'compiler = "old '))
    env = os.environ | {"LDFLAGS": "-Wl,--hash-style=sysv"}
    said = cli("build", "--lock", lock, "--out", folder, env=env, code=1).stderr
    assert "toolchain.compiler was 'old " in said.partition("error:")[2]
    assert "environment.LDFLAGS was 'not set', and is '-Wl,--hash-style=sysv'" in said
    assert library(folder) == library(built(*MATMUL))
    # A difference that changes no byte is only a note.
    assert "toolchain.compiler" in cli("build", "--lock", folder, "--out", folder).stderr


@pytest.mark.compiles
def test_verify_notices_a_changed_or_missing_file(cli, built, tmp_path):
    folder = shutil.copytree(built(*MATMUL), tmp_path / "a", symlinks=True)
    assert "files are as the lock has them" in cli("verify", folder).stdout
    with (folder / "lib/libdnnl.so.3").open("ab") as file:
        file.write(b"\0")
    (folder / "include/dnnl.hpp").unlink()
    for given in (folder, folder / "lib/libdnnl.so.3"):
        said = cli("verify", given, code=1).stdout
        assert "include/dnnl.hpp is missing, lib/libdnnl.so.3 was changed" in said
    (folder / LOCK_PATH).unlink()
    assert "it has no lock.toml" in cli("verify", folder).stdout
