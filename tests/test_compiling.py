"""The compile step, with a real compiler and ninja on a small made-up tree."""

import io
import shutil
import subprocess
from types import SimpleNamespace

import pytest

from onednn_config.errors import FailedError
from onednn_config.pipeline.compiling import Compiler
from onednn_config.pipeline.journal import Journal
from onednn_config.plan import roles, units
from onednn_config.plan.commands import Upstream


@pytest.fixture
def compile_in(tmp_path, monkeypatch):
    monkeypatch.setenv("ONEDNN_CONFIG_CACHE", str(tmp_path / "cache"))
    root = tmp_path / "a tree's $name"
    (root / "src").mkdir(parents=True)
    (root / "src/heavy.hpp").write_text("#pragma once\n#include <vector>\n")
    settings = units.Settings(("c++", f"-I{root}/src"), roles.SMALL, "", ("src/heavy.hpp",))

    def run(folder, **files):
        for name, text in files.items():
            (root / f"src/{name}.cpp").write_text(text)
        sources = [
            units.Source(path=f"src/{name}.cpp", component="c", settings=settings, cell=(), size=1)
            for name in files
        ]
        log = io.StringIO()
        log.name = "log"
        (tmp_path / folder).mkdir(exist_ok=True)
        tree, upstream = SimpleNamespace(root=root, sha256="0"), Upstream((), (), (), {})
        journal = Journal(log, lambda progress: None)
        compiler = Compiler(tmp_path / folder, tree, upstream, journal, jobs=2, use_cache=True)
        return compiler.compile(units.group(sources)), log.getvalue()

    return run


def test_a_group_that_fails_falls_back_to_its_files_and_is_not_tried_again(compile_in):
    files = {"a": "static int clash = 1;", "b": "static float clash = 2;"}
    objects, log = compile_in("first", **files)
    assert sorted(unit.label for unit in objects.values()) == ["src/a.cpp", "src/b.cpp"]
    assert "failed as one unit" in log
    again, log = compile_in("second", **files)
    assert again == objects
    assert "failed as one unit" not in log


def test_only_the_blamed_file_leaves_its_group(compile_in):
    objects, _ = compile_in("first", a="static int clash;", b="static float clash;", c="int c;")
    assert sorted(unit.label for unit in objects.values()) == ["src/a.cpp and 1 more", "src/b.cpp"]


def test_a_file_that_does_not_compile_is_named(compile_in):
    with pytest.raises(FailedError, match=r"(?s)src/b\.cpp does not compile.*nonsense"):
        compile_in("first", a="int a;", b="nonsense")


def test_finished_objects_are_not_compiled_again(compile_in):
    objects, _ = compile_in("first", a="int a;")
    assert compile_in("first", a="int a;") == (objects, "")


@pytest.mark.skipif(not shutil.which("ccache"), reason="needs ccache")
def test_another_folder_gets_its_objects_from_the_shared_cache(compile_in, tmp_path):
    compile_in("first", a="int a;")
    compile_in("second", a="int a;")
    command = ["ccache", "--dir", tmp_path / "cache/objects/ccache", "--print-stats"]
    stats = dict(line.split() for line in subprocess.check_output(command, text=True).splitlines())
    assert (stats["cache_miss"], stats["direct_cache_hit"]) == ("2", "2")
