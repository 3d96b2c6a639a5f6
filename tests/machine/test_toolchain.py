"""Finding a compiler and a linker, and reading what each linker writes."""

import shutil
import subprocess

import pytest

from onednn_config import api
from onednn_config.machine import header_search, linkers
from onednn_config.plan.inputs import toolchain_for

NAMES = [linker.name for linker in linkers.LINKERS]


@pytest.fixture
def find(monkeypatch):
    def with_variables(**variables):
        for name in ("CC", "CXX", "CXXFLAGS", "LDFLAGS", "CPATH"):
            monkeypatch.delenv(name, raising=False)
        for name, value in variables.items():
            if "-fuse-ld=" in value and (linker := value.rpartition("=")[2]) in NAMES:  # noqa: SIM102
                if not shutil.which(f"ld.{linker}"):
                    pytest.skip(f"needs ld.{linker}")
            monkeypatch.setenv(name, value)
        return toolchain_for(api.resolve(api.select("inference-matmul")))

    return with_variables


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("variable", ["LDFLAGS", "CXXFLAGS", "CXX"])
def test_the_users_linker_wins(find, variable, name):
    tools = find(**{variable: f"{'g++' * (variable == 'CXX')} -fuse-ld={name}"})
    assert (tools.linker.name, tools.linker_flags) == (name, ())


@pytest.mark.parametrize(
    ("flags", "message"), [("-fuse-ld=nothing", "nothing cannot be used"), ("'", "quotes")]
)
def test_linker_flags_that_cannot_work_are_refused_at_once(find, flags, message):
    with pytest.raises(api.InputError, match=message):
        find(LDFLAGS=flags)


def test_another_include_path_is_another_toolchain(find):
    assert find(CPATH="/a") == find(CPATH="/a") != find(CPATH="/b")


@pytest.mark.parametrize("name", NAMES)
def test_each_linkers_map_and_errors_are_read(find, tmp_path, name):
    linker = find(LDFLAGS=f"-fuse-ld={name}").linker
    (tmp_path / "objects").mkdir()

    def link(code):
        compiling = ["g++", "-fPIC", "-fdata-sections", "-x", "c++", "-c", "-", "-o", "objects/a.o"]
        subprocess.run(compiling, input=code, text=True, cwd=tmp_path, check=True)
        command = ["g++", "-shared", f"-fuse-ld={name}", "objects/a.o"]
        command += ["-Wl,-z,defs,--gc-sections,-Map=map"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr

    link('char a_name_long_enough_to_wrap[1234] = {1}; [[gnu::visibility("hidden")]] int b = 1;')
    found = {s.name: (s.size, s.file) for s in linker.sections((tmp_path / "map").read_text())}
    assert found[".data.a_name_long_enough_to_wrap"] == (1234, "objects/a.o")
    assert ".data.b" not in found
    errors = link("namespace dnnl { int lost(int); } int f() { return dnnl::lost(1); }")
    assert linkers.undefined_symbols(errors.splitlines()) == ["dnnl::lost(int)"]


def test_a_header_that_hides_another_is_seen_and_a_new_name_is_not(find, tmp_path):
    def hiding():
        return header_search.hiding_headers(find(CPATH=str(tmp_path)), tmp_path)

    (tmp_path / "sys").mkdir()
    before = hiding()
    (tmp_path / "sys/only_here.h").touch()
    assert hiding() == before
    (tmp_path / "sys/mman.h").touch()
    assert set(hiding()) - set(before) == {(0, "sys/mman.h")}
