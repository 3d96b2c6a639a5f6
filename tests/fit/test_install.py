"""`install`: a built library takes its original's place in a folder or a wheel."""

import json
import os
import subprocess
import sys
import zipfile
from importlib.resources import files

import pytest

from onednn_config.builder.portability import NEWEST_VERSIONS, Needs
from onednn_config.fit.install import platform_tag
from onednn_config.machine import elf
from onednn_config.selection import manifest
from places import PROGRAMS
from selections import MATMUL
from small_binaries import c_binary, caller, shaped_like_onednn

SONAME = "libdnnl.so.3"
compiles = pytest.mark.compiles


@pytest.fixture(scope="module")
def ours(built):
    return built(*MATMUL)


def stand_in(out, more=(), **said):
    """An original that computes nothing, so a program works only once it is replaced."""
    flags = f"-Wl,-soname,{SONAME},-rpath,$ORIGIN/more"
    return shaped_like_onednn(out, ["graph_op_create"], flags, *more, **said)


@pytest.fixture(scope="module")
def program(ours, tmp_path_factory):
    out, code = tmp_path_factory.mktemp("program") / "small", PROGRAMS / "small_matmul.cpp"
    stub = c_binary(out.with_name("stub.o"), "int dnnl_graph_graph_destroy() { return 0; }", "-c")
    flags = f"-I{ours}/include", f"-L{ours}/lib", "-ldnnl", "-Wl,-rpath,$ORIGIN/libs"
    subprocess.run(["c++", code, stub, "-o", out, *flags], check=True)
    return out


@pytest.fixture
def environment(program, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    (libraries := tmp_path / "env/app/libs").mkdir(parents=True)
    os.link(stand_in(tmp_path / "in the package cache"), libraries / f"{SONAME}.7")
    (libraries / SONAME).symlink_to(f"{SONAME}.7")
    os.link(program, libraries.parent / "small")
    return tmp_path / "env"


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@compiles
def test_install_twice_and_undo(cli, ours, environment, tmp_path):
    before, library = contents(tmp_path), environment / "app/libs" / SONAME
    for _ in range(2):
        assert "The original is kept in" in cli("install", ours, "--into", environment).stdout
    assert subprocess.check_output([environment / "app/small"]) == b"the sum is 64\n"
    assert library.is_symlink() and manifest.read(library).resolution.primitives
    with elf.opened(library) as installed:
        assert installed.run_path == "$ORIGIN/more"
    cached = tmp_path / "in the package cache"
    assert cached.read_bytes() == before[cached]
    assert contents(environment).keys() == {f for f in before if f.is_relative_to(environment)}
    cli("install", ours, "--into", environment, "--undo")
    assert contents(tmp_path) == before
    assert "has no original" in cli("install", "--into", environment, "--undo", code=2).stderr


@compiles
def test_undo_leaves_a_library_that_was_upgraded_since(cli, ours, environment):
    cli("install", ours, "--into", environment)
    (library := environment / f"app/libs/{SONAME}.7").unlink()
    upgraded = stand_in(library, version="3, 7, 3").read_bytes()
    assert "was changed" in cli("install", "--into", environment, "--undo", code=2).stderr
    cli("install", ours, "--into", environment)
    cli("install", "--into", environment, "--undo")
    assert library.read_bytes() == upgraded


@compiles
@pytest.mark.parametrize("fault", ["--stubs graph", "--threading tbb", "lacks GLIBC_2"])
def test_nothing_changes_unless_every_binary_is_served(cli, ours, environment, tmp_path, fault):
    library = environment / f"app/libs/{SONAME}.7"
    if "graph" in fault:
        caller(environment / "tool", ["graph_op_create"], library)
    elif "tbb" in fault:
        stand_in(library, runtime=4)
    else:
        c_binary(environment / "libc.so.6", "int old;", "-shared")
    before = contents(tmp_path)
    assert fault in cli("install", ours, "--into", environment, code=1).stderr
    assert contents(tmp_path) == before


@compiles
def test_bad_input(cli, ours, environment, tmp_path):
    def refusal(*words):
        return cli("install", ours, *words, code=2).stderr

    assert "which is inside" in refusal("--into", tmp_path)
    assert "neither a folder" in refusal("--into", tmp_path / "absent")
    assert "changed in place" in refusal("--into", environment, "--out", tmp_path)
    (other := tmp_path / "other").mkdir()
    assert "has no shared oneDNN" in refusal("--into", other)
    shaped_like_onednn(other / "libdnnl.so.3.6", [])
    assert "--soname libdnnl.so.3.6" in refusal("--into", other)
    (wheel := tmp_path / "a-1-py3-none-any.whl").write_text("no zip")
    assert "not a whole wheel" in refusal("--into", wheel, "--out", tmp_path)


@compiles
def test_a_new_wheel_installs_and_runs(cli, ours, environment, tmp_path):
    (environment / f"app/libs/{SONAME}.7").replace(environment / "app/libs" / SONAME)
    stand_in(environment / "app/libs" / SONAME, more=["-fopenmp", "-Wl,--no-as-needed,-lgomp"])
    (info := environment / "app-1.0+cpu.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: app\nVersion: 1.0+cpu\n")
    (info / "WHEEL").write_text("Wheel-Version: 1.0\nTag: py3-none-linux_x86_64\n\n")
    tool = [sys.executable, "-m", "wheel"]
    subprocess.run([*tool, "pack", environment, "-d", tmp_path], check=True)
    # PaddlePaddle's wheel, for one, has been renamed in this way.
    (packed,) = tmp_path.glob("*.whl")
    old = packed.rename(tmp_path / packed.name.replace("-linux_", "-manylinux2014_"))
    before = old.read_bytes()
    done = cli("install", ours, "--into", old, "--out", tmp_path / "wheels")
    (new,) = (tmp_path / "wheels").iterdir()
    assert new.name.startswith("app-1.0+cpu.onednn.h") and "-manylinux_2_" in new.name
    assert "The platform is now" in done.stderr and old.read_bytes() == before
    with zipfile.ZipFile(new) as archive:
        assert sum(name.endswith("/RECORD") for name in archive.namelist()) == 1
    # Unpacking checks the RECORD, and pip checks the name, the version and the tags.
    subprocess.run([*tool, "unpack", new, "-d", tmp_path / "unpacked"], check=True)
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--target", tmp_path / "site"]
    subprocess.run([*pip, new], check=True)
    assert subprocess.check_output([tmp_path / "site/app/small"]) == b"the sum is 64\n"


@pytest.mark.parametrize(
    ("tag", "libraries", "true"),
    [
        ("manylinux1", {"libc.so.6": {"GLIBC": "2.14"}}, "manylinux_2_17"),
        ("manylinux_2_28", {"libc.so.6": {"GLIBC": "2.27"}}, "manylinux_2_28"),
        ("manylinux_2_28", {"libc.so.6": {"GLIBC": "2.32"}}, "manylinux_2_32"),
        ("manylinux2014", {"libstdc++.so.6": {"GLIBCXX": "3.4.30"}}, "manylinux_2_35"),
        ("manylinux_2_28", {"libstdc++.so.6": {"GLIBCXX": "3.4.99"}}, "linux"),
        ("manylinux_2_28", {"libgomp.so.1": {}}, "manylinux_2_28"),
        ("manylinux_2_28", {"libtbb.so.12": {}}, "linux"),
        ("musllinux_1_2", {}, "linux"),
        ("linux", {}, "linux"),
    ],
)
def test_a_platform_tag_stays_true(tag, libraries, true):
    found = platform_tag.still_true([f"{tag}_x86_64"], Needs(libraries), ["libgomp.so.1"])
    assert found == [f"{true}_x86_64"]


def test_auditwheel_allows_every_version_that_a_tag_is_given_for():
    policies = json.loads((files("auditwheel.policy") / "manylinux-policy.json").read_text())
    allowed = {each["name"]: each["symbol_versions"].get("x86_64") for each in policies}
    for minor, limits in NEWEST_VERSIONS.items():
        for series, version in limits.items():
            assert version in allowed[f"manylinux_2_{minor}"][series], (minor, series)
