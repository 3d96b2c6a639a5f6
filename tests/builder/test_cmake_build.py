"""Building an export, with a real compiler, CMake and Ninja on a small made-up tree."""

import os
import subprocess

import pytest

from onednn_config import api
from onednn_config.builder import cmake_build
from small_project import answering


@pytest.mark.parametrize(
    ("a", "b", "cause"),
    [
        ("static int clash = 1;", "static float clash = 2;", "and 1 more does not compile"),
        ("#define N 1\nint a = N;", "#define N 2\nint b = N;", "changes a macro for another"),
    ],
)
def test_a_group_that_fails_names_the_switch_that_mends_it(project, a, b, cause):
    project.add(a=answering("7", a), b=b)
    with pytest.raises(api.FailedError, match=rf"(?s){cause}.*--grouping none"):
        project.build()
    project.settings["grouping"] = "none"
    assert project.answer() == 7


def test_a_file_that_does_not_compile_alone_is_named(project):
    project.add(a="int a;", b="nonsense")
    project.settings["grouping"] = "none"
    with pytest.raises(
        api.FailedError, match=r"(?s)src/b\.cpp does not compile.*nonsense"
    ) as error:
        project.build()
    assert "--grouping" not in error.value.hint


def test_a_missed_source_fails_the_link_and_names_the_switch(project):
    project.add(a=answering("dnnl::lost(1)", "namespace dnnl { int lost(int); }"))
    with pytest.raises(api.FailedError, match=r"(?s)dnnl::lost\(int\).*--compile all"):
        project.build()


def test_the_fastest_role_gives_its_copy_of_an_inline_function(project):
    shared = "[[gnu::noinline]] inline int copy() {{ static volatile int n; return n + {}; }}"
    project.add(role="small", a=answering("copy()", shared.format(1)))
    project.add(role="fast", z=shared.format(2) + "\nint z() { return copy(); }")
    assert project.answer() == 2


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_another_folder_gets_the_same_bytes_from_the_cache(project, monkeypatch, compiler):
    monkeypatch.setenv("CXX", compiler)
    project.add(a=answering('__builtin_strcmp(__FILE__, "src/a.cpp") == 0'))
    first = project.build()
    for name in ("LANG", "LC_CTYPE", "LC_MESSAGES"):
        monkeypatch.setenv(name, "POSIX")
    second = project.build()
    assert "; 0 misses" in project.log
    assert project.answer(use_cache=False) == 1
    assert first.read_bytes() == second.read_bytes() == (project.folder / "to-load").read_bytes()
    assert project.notes == []
    assert {"src/a.cpp", "src/heavy.hpp"} < cmake_build.files_read(project.folder)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_a_change_to_any_header_is_seen(project, monkeypatch, compiler):
    monkeypatch.setenv("CXX", compiler)
    first, second = (project.top / name for name in ("more headers", "others"))
    for folder in (first, second):
        folder.mkdir()
    monkeypatch.setenv("CPATH", f"{first}:{second}")
    (far := second / "far.h").write_text("#define FAR 1\n")
    project.add(a=answering("FAR * 10 + HEAVY", "#include <far.h>"))
    assert project.answer() == 11
    was = far.stat()
    far.write_text("#define FAR 2\n")
    os.utime(far, ns=(was.st_atime_ns, was.st_mtime_ns))
    assert project.answer() == 21
    project.files["src/heavy.hpp"] = "#pragma once\n#define HEAVY 3\n"
    assert project.answer() == 23
    (first / "far.h").write_text("#define FAR 4\n")
    assert project.answer() == 43


def test_a_presets_machine_flags_arrive_and_leave_each_role_its_optimisation(project):
    project.settings["options"] = {"ARCH_OPT_FLAGS": "-O3 -mavx2 -DTHEIRS=40"}
    project.add(a=answering("THEIRS + __AVX2__ + __OPTIMIZE_SIZE__"))
    assert project.answer() == 42


def test_a_changed_object_in_ldflags_is_linked(project, monkeypatch):
    monkeypatch.setenv("LDFLAGS", str(theirs := project.top / "theirs.o"))
    project.add(a=answering("theirs()", "int theirs();"))
    for number in (1, 2):
        code = f"int theirs() {{ return {number}; }}"
        subprocess.run(["c++", "-xc++", "-c", "-", "-o", theirs], input=code, text=True, check=True)
        assert project.answer() == number


def test_a_changed_toolchain_file_is_read(project, monkeypatch):
    monkeypatch.setenv("CMAKE_TOOLCHAIN_FILE", str(file := project.top / "tools.cmake"))
    project.add(a=answering("THEIRS"))
    for number in (1, 2):
        file.write_text(f'set(CMAKE_CXX_FLAGS_INIT "-DTHEIRS={number}")\n')
        assert project.answer() == number


def test_a_static_library_is_one_object_without_dead_code(project, tmp_path):
    dead = "int lost(); int dead() { return lost(); }"
    project.add(apart=True, a=answering("7", dead).replace("answer", "dnnl_answer"), b="int b;")
    archive = project.build(static=True)
    assert subprocess.check_output(["ar", "t", archive], text=True) == "dnnl.o\n"
    main = 'extern "C" int dnnl_answer(); int main() { return dnnl_answer(); }'
    linking = ["c++", "-xc++", "-", "-xnone", archive, "-o", tmp_path / "program"]
    subprocess.run(linking, input=main, text=True, check=True)
    assert subprocess.run([tmp_path / "program"]).returncode == 7


def test_a_precompiled_header_that_cannot_be_used_is_a_note(project, monkeypatch, tmp_path):
    spoiling = 'for word; do case $word in *.gch) made=$word ;; esac; done; g++ "$@" || exit'
    (compiler := tmp_path / "spoiling").write_text(
        f'#!/bin/sh\n{spoiling}\n[ -z "$made" ] || head -c 100 /dev/zero >"$made"\n'
    )
    compiler.chmod(0o755)
    monkeypatch.setenv("CXX", str(compiler))
    project.add(a="int a;")
    project.build(use_cache=False)
    assert project.notes == ["The precompiled header of src/a.cpp was of no use."]


BIT_FIELDS = """
struct word { unsigned low : 1, mode : 1, kept : 6; };
__attribute__((noinline)) static void finish(word *w) { w->low = 1; w->mode = 1; }
__attribute__((noinline)) static word made() { word w = {}; w.kept = 42; finish(&w); return w; }
"""
"""gcc 12.2 makes `kept` 0 at -Os and -O2."""


@pytest.mark.parametrize("role", ["mixed", "small", "table"])
def test_a_bit_field_outlives_a_call_that_sets_its_neighbours(project, role):
    project.add(role=role, a=answering("made().kept", BIT_FIELDS))
    assert project.answer() == 42
