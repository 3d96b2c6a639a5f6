"""A trimmed source tree, and the projects that vendor it."""

import json
import os
import re
import shutil
import subprocess

import pytest

import debian_onednn
from exported import build_and_run, clang_options, machine_code, run_cmake
from onednn_config import api
from onednn_config.export import origin
from onednn_config.plan.unity.roles import ROLES
from onednn_config.selection import manifest, presets
from onednn_config.upstream.source.tree import folder_checksum
from onednn_config.util import paths
from places import ROOT

SMALL = {"primitives": "softmax", "workload": "inference", "dtypes": "f32"}
SMALL_FLAGS = tuple(f"--{key}={value}" for key, value in SMALL.items())
SOFTMAX = ["primitives/softmax.cpp"]


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return api.export(api.select(**SMALL), tmp_path_factory.mktemp("export") / "small").path


@pytest.fixture
def vendored(small, tmp_path):
    return shutil.copytree(small, tmp_path / "third party/onednn")


def contents(folder):
    return {str(f.relative_to(folder)): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


def package_variables(prefix, work):
    """The variables that `find_package(dnnl)` sets for an install."""
    work.mkdir()
    (work / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(asks C CXX)\nfind_package(dnnl REQUIRED)\n"
        "get_directory_property(names VARIABLES)\n"
        'foreach(name ${names})\n  message(STATUS "${name}=${${name}}")\nendforeach()\n'
    )
    said = run_cmake(work, "-Bb", f"-DCMAKE_PREFIX_PATH={prefix}").stdout
    return dict(re.findall(r"^-- (DNNL_\w+)=(.*)", said, re.M))


def test_it_holds_only_what_is_needed_and_no_path_of_this_machine(small, tree):
    files = contents(small)
    assert "src/cpu/x64/jit_uni_softmax.cpp" in files
    assert not [name for name in files if name.startswith("src/gpu") or "jit_brgemm" in name]
    for place in (paths.cache_dir(), small.parent, ROOT, "/onednn-config-"):
        assert [name for name in files if str(place).encode() in files[name]] == []
    assert presets.load(small / "preset.toml") == api.select(**SMALL, onednn=tree.version)
    assert manifest.read(small).sha256 == tree.sha256


def test_a_file_is_upstreams_or_says_what_changed_it(small, tree):
    changed = []
    for name, data in contents(small).items():
        theirs = tree.root / name
        if name != "CMakeLists.txt" and theirs.is_file() and data != theirs.read_bytes():
            changed.append(data.decode().partition("\n")[0])
            assert b"Copyright" in data[:1500], name
    assert {line.partition(", ")[0] for line in changed} == {
        f"// Changed from oneDNN {tree.version} by onednn-config"
    }
    assert "its rewrite 'zero padding'." in {line.partition(", ")[2] for line in changed}
    assert (small / "LICENSE").read_bytes() == (tree.root / "LICENSE").read_bytes()


def test_the_same_input_gives_the_same_bytes_and_keeps_the_users_preset(cli, small, vendored):
    preset = vendored / "preset.toml"
    preset.write_text("# ours\n" + preset.read_text())
    cli("export", "--out", vendored, env=os.environ | {"CXXFLAGS": "-DMINE -O1"})
    assert contents(vendored) == contents(small) | {"preset.toml": preset.read_bytes()}
    assert preset.read_text().startswith("# ours")


def test_check_names_what_is_out_of_date_and_a_small_change_is_a_small_diff(cli, small, vendored):
    for file in vendored.glob("src/common/*.hpp"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert "matches its preset" in cli("export", "--check", "--out", vendored).stdout
    preset = vendored / "preset.toml"
    preset.write_text(preset.read_text().replace('"softmax"', '"softmax", "shuffle"'))
    (vendored / "LICENSE").unlink()
    report = cli("export", "--check", "--out", vendored, code=1).stdout
    assert "missing  LICENSE" in report and "differs  src/cpu/cpu_shuffle_list.cpp" in report
    cli("export", "--out", vendored)
    before, after = contents(small), contents(vendored)
    changed = {name for name in after if after[name] != before.get(name)}
    assert len(changed) < 25
    kept, listed = "src/cpu/x64/jit_uni_softmax.cpp", "src/cpu/cpu_shuffle_list.cpp"
    assert (vendored / kept).stat().st_mtime == (small / kept).stat().st_mtime
    assert (vendored / listed).stat().st_mtime > (small / kept).stat().st_mtime


def test_it_replaces_neither_a_strangers_folder_nor_a_patch(cli, vendored, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/a.txt").touch()
    assert "a.txt" in cli("export", "--out", tmp_path / "mine", code=2).stderr
    assert "no preset.toml" in cli("export", "--check", "--out", tmp_path / "mine", code=2).stderr
    (vendored / "src/common/utils.hpp").write_text("patched")
    assert "utils.hpp was edited" in cli("export", "--out", vendored, code=2).stderr
    assert (vendored / "src/common/utils.hpp").read_text() == "patched"


def test_a_build_does_not_replace_it(cli, small, vendored):
    for words in (["build"], ["fit", "false"]):
        assert "holds an exported source tree" in cli(*words, "--out", vendored, code=2).stderr
    assert contents(vendored) == contents(small)


def test_a_flag_edits_a_hand_written_preset_in_place(cli, vendored):
    (vendored.parent / "base.toml").write_text('workload = "inference"\ndtypes = ["f32"]\n')
    ours = '# Ours.\r\nextends = "../base.toml"  # Shared.\r\nprimitives = ["Softmax"]  # All.\r\n'
    (preset := vendored / "preset.toml").write_bytes(ours.encode())
    cli("export", "--out", vendored, "--threading", "sequential")
    assert preset.read_bytes().decode().startswith(ours)
    wanted = api.select(**SMALL, threading="sequential", onednn="3.7.2")
    assert presets.load(preset) == manifest.read(vendored).selection == wanted


def test_a_preset_that_named_another_release_is_brought_up_to_date(cli, vendored):
    preset = vendored / "preset.toml"
    preset.write_text("# Ours.\n" + (text := preset.read_text()).replace("3.7.2", "3.8.1"))
    cli("export", "--out", vendored, "--onednn", "3.7.2")
    assert preset.read_text() == f"# Ours.\n{text}"


def test_it_remembers_a_patched_source(cli, tree, small, vendored, tmp_path):
    unneeded = shutil.ignore_patterns("doc", "benchdnn", ".onednn-config")
    patched = shutil.copytree(tree.root, tmp_path / "patched", ignore=unneeded)
    with (patched / "src/common/utils.hpp").open("a") as file:
        file.write("// Our patch.\n")
    cli("export", "--out", vendored, "--source", patched)
    before = contents(vendored)
    assert b"Our patch" in before["src/common/utils.hpp"]
    for more in ([], ["--check"], ["--onednn", "3.8"], ["--preset", "inference-matmul"]):
        said = cli("export", "--out", vendored, *more, code=2).stderr
        assert "exported from another source" in said and "--source DIR" in said
    with pytest.raises(api.InputError, match="another source"):
        api.export(api.select(**SMALL), vendored)
    assert contents(vendored) == before
    (vendored / manifest.MANIFEST_PATH).unlink()
    assert "which source it came from" in cli("export", "--out", vendored, code=2).stderr
    cli("export", "--out", vendored, "--forget-source")
    assert contents(vendored) == contents(small)


def test_the_usual_source_follows_an_unpatched_copy_and_any_pinned_archive(tree, vendored):
    def pin(sha256, **said):
        record = json.loads((file := vendored / manifest.MANIFEST_PATH).read_text())
        record["source"]["sha256"] = sha256
        file.write_text(json.dumps(record))
        return origin.pin_for(vendored, api.select(**said))

    assert pin(folder_checksum(tree.root)) == pin(tree.sha256) == tree.sha256
    assert pin(tree.sha256, onednn="3.8") == ""


@pytest.mark.compiles
def test_a_parent_builds_it_installs_it_and_the_tool_knows_the_result(
    cli, tree, built, vendored, tmp_path
):
    library = build_and_run(tmp_path / "parent", tree, vendored, SOFTMAX) / "libdnnl.so.3"
    assert machine_code(library) == machine_code(built(*SMALL_FLAGS) / "lib/libdnnl.so")
    assert "softmax" in cli("verify", library).stdout
    sizes = json.loads(cli("size", library, "--format", "json").stdout)
    assert 0 < sizes["components"]["softmax"]["size_bytes"] < sizes["size_bytes"]
    assert str(tmp_path).encode() not in library.read_bytes()

    run_cmake(tmp_path / "parent", "--install", "b", "--strip", "--prefix", tmp_path / "prefix")
    found = f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix"
    finding = "find_package(dnnl 3.5 REQUIRED)"
    build_and_run(tmp_path / "user", tree, "", SOFTMAX, found, embedding=finding)

    # Debian's package is a stock install of this release, with the Graph API and another SONAME.
    ours, stock = tmp_path / "prefix", debian_onednn.library().parents[2]
    headers = {name for name in contents(stock / "include") if "graph" not in name}
    assert {*contents(ours / "include")} == headers
    names = {file.name for file in ours.glob("lib/libdnnl*")}
    assert names == {"libdnnl.so", "libdnnl.so.3", "libdnnl.so.3.7"}
    wanted = package_variables(stock, tmp_path / "of stock")
    assert len(wanted) >= 4
    for prefix in (ours, built(*SMALL_FLAGS)):
        assert wanted.items() <= package_variables(prefix, tmp_path / f"of {prefix.name}").items()


@pytest.mark.compiles
@pytest.mark.long
def test_make_gives_the_same_code_from_a_checkout_with_crlf(tree, built, vendored, tmp_path):
    for file in vendored.glob("cmake/*"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    folder = build_and_run(tmp_path / "parent", tree, vendored, SOFTMAX, "-GUnix Makefiles")
    ours = built(*SMALL_FLAGS) / "lib/libdnnl.so"
    assert machine_code(folder / "libdnnl.so.3") == machine_code(ours)


@pytest.mark.compiles
@pytest.mark.long
def test_a_static_library_through_fetchcontent_with_clang(tree, vendored, tmp_path):
    fetching = """\
include(FetchContent)
set(ONEDNN_LIBRARY_TYPE STATIC CACHE STRING "")
FetchContent_Declare(onednn SOURCE_DIR "${ONEDNN}")
FetchContent_MakeAvailable(onednn)"""
    clang = [*clang_options(), "-DCMAKE_CXX_STANDARD=17"]
    build_and_run(tmp_path / "parent", tree, vendored, SOFTMAX, *clang, embedding=fetching)
    assert "libdnnl" not in subprocess.check_output(
        ["ldd", tmp_path / "parent/b/softmax"], text=True
    )
    (archive,) = tmp_path.glob("parent/b/_deps/*/src/libdnnl.a")
    assert subprocess.check_output(["ar", "t", archive], text=True) == "dnnl.o\n"


@pytest.mark.compiles
@pytest.mark.long
def test_bazel_runs_a_program_on_it(small, tmp_path):
    """With Debian's Bazel 4.2, and no network."""
    packages = "bazel-bootstrap", "bazel-rules-java", "bazel-skylib"
    subprocess.run([ROOT / "scripts/setup", "--dev", *packages], check=True)
    work = shutil.copytree(ROOT / "examples/program", tmp_path / "work")
    shutil.copytree(small, work / "third_party/onednn")
    # Debian's rules_cc is too new for its Bazel. In that Bazel's day it passed on to these.
    (rules := tmp_path / "rules_cc/cc").mkdir(parents=True)
    for file in (rules / "BUILD", rules.parent / "WORKSPACE"):
        file.touch()
    names = "cc_library", "cc_binary", "cc_toolchain", "cc_toolchain_suite"
    (rules / "defs.bzl").write_text("".join(f"def {n}(**k): native.{n}(**k)\n" for n in names))
    (work / "WORKSPACE").write_text(
        f'local_repository(name = "rules_cc", path = "{rules.parent}")\n'
        'local_repository(name = "rules_java", path = "/usr/share/bazel/rules/java")\n'
        'local_repository(name = "bazel_skylib", path = "/usr/share/bazel/tools/skylib")\n'
    )
    command = ["bazel", "--batch", f"--output_user_root={tmp_path}/bazel", "run", "//:softmax"]
    assert subprocess.check_output(command, cwd=work, text=True) == "0.090 0.245 0.665\n"
    arguments = "".join(file.read_text() for file in work.glob("bazel-bin/**/bazel/small_*.inc"))
    assert arguments.split().count("-fno-ipa-modref") == arguments.split().count("-Oz") > 0
    (linked,) = work.glob("bazel-bin/softmax*.params")
    roles = re.findall(r"/\w+\.(fast|mixed|small|table)\d*[./]", linked.read_text())
    assert roles == sorted(roles, key=ROLES.index) != []
