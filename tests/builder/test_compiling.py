"""The compile step, with a real compiler and ninja on a small made-up tree."""

import os
import shutil
import subprocess

import pytest
from onednn_config.builder.compiling import Compiler

from onednn_config import api
from onednn_config.machine import launcher

A_B = ["src/a.cpp", "src/b.cpp"]


def test_a_group_that_fails_falls_back_to_its_files_and_is_not_tried_again(project):
    project.add(a="static int clash = 1;", b="static float clash = 2;")
    assert project.build() == (A_B, sorted(["src/a.cpp and 1 more", *A_B]))
    assert project.build("second") == (A_B, A_B)


def test_only_the_blamed_file_leaves_its_group(project):
    project.add(a="static int clash;", b="static float clash;", c="int c;")
    assert project.build()[0] == ["src/a.cpp and 1 more", "src/b.cpp"]


def test_a_group_that_redefines_a_macro_is_split(project):
    project.add(a="#define N 1\nint a = N;", b="#define N 2\nint b = N;")
    assert project.build()[0] == A_B


def test_a_precompiled_header_that_cannot_be_used_is_a_note(project, monkeypatch):
    precompile = Compiler._precompile

    def spoiling(self, prefixes):
        precompile(self, prefixes)
        next(project.folder.glob("precompiled/*.gch")).write_bytes(bytes(100))

    monkeypatch.setattr(Compiler, "_precompile", spoiling)
    project.add(a="int a;")
    project.build()
    assert project.compiler.notes == {"The precompiled header of src/a.cpp was of no use."}


def test_a_file_that_does_not_compile_is_named(project):
    project.add(a="int a;", b="nonsense")
    with pytest.raises(api.FailedError, match=r"(?s)src/b\.cpp does not compile.*nonsense"):
        project.build()


@pytest.mark.parametrize("use_cache", [True, False])
def test_only_what_changed_or_was_damaged_is_compiled_again(project, monkeypatch, use_cache):
    (outside := project.top / "more headers").mkdir()
    monkeypatch.setenv("CPATH", str(outside))
    (outside / "far.h").write_text("#define FAR 1\n")
    project.write("near.hpp", "#define NEAR 1\n")
    project.add(
        apart=True,
        a='#include "near.hpp"\nextern "C" int a() { return NEAR * 10 + HEAVY; }',
        b='#include <far.h>\nextern "C" int b() { return FAR; }',
    )

    def again():
        return project.build(use_cache=use_cache)[1]

    assert (again(), again()) == (A_B, [])
    was = (project.root / "src/near.hpp").stat()
    project.write("near.hpp", "#define NEAR 2\n")
    os.utime(project.root / "src/near.hpp", ns=(was.st_atime_ns, was.st_mtime_ns))
    assert again() == ["src/a.cpp"]
    (outside / "far.h").write_text("#define FAR 4\n")
    assert again() == ["src/b.cpp"]
    project.write("heavy.hpp", "#pragma once\n#define HEAVY 3\n")
    assert again() == A_B
    for pattern in ("objects/a-*.o", "objects/a-*.seal"):
        next(project.folder.glob(pattern)).write_text("")
        assert again() == ["src/a.cpp"]
    for pattern in ("units/a-*", "config/*/oneapi/dnnl/*"):
        next(project.folder.glob(pattern)).write_text("damaged")
        assert again() == []
    main = 'extern "C" int a(), b(); int main() { return a() * 10 + b(); }'
    objects = list(project.folder.glob("objects/*.o"))
    command = ["c++", *objects, "-x", "c++", "-"]
    subprocess.run(command, input=main, text=True, cwd=project.top, check=True)
    assert subprocess.run([project.top / "a.out"]).returncode == 234


@pytest.mark.skipif(not shutil.which("ccache"), reason="needs ccache")
def test_another_folder_gets_its_objects_from_the_shared_cache(project):
    project.add(a="int a;")
    project.build("first")
    project.root = project.root.rename(project.top / "moved")
    project.build("second")
    command = ["ccache", "--print-stats"]
    variables = dict(launcher.find(True).variables)
    printed = subprocess.check_output(
        command, env=os.environ | variables, text=True, cwd=project.folder
    )
    stats = dict(line.split() for line in printed.splitlines())
    assert (stats["cache_miss"], stats["direct_cache_hit"]) == ("2", "2")
    assert "CCACHE_INODECACHE" not in variables
