"""What a release needs beside the library: its SBOM, its needs, a budget and a CI cache."""

import hashlib
import json
import os
import random
import re
import shutil
import subprocess
import time

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

from onednn_config import api
from onednn_config.builder import build_lock, portability
from onednn_config.builder.request import prepare
from onednn_config.builder.sbom import SBOM_PATH, package_url
from onednn_config.selection import manifest
from onednn_config.selection.model import BuildOptions
from onednn_config.upstream.source import pins
from onednn_config.util import amounts, cache, paths

MATMUL = ("--preset", "inference-matmul")


@pytest.mark.compiles
@pytest.mark.parametrize("more", [(), ("--static",)])
def test_the_sbom_is_valid_and_true(built, tree, more):
    folder = built(*MATMUL, *more)
    text = (folder / SBOM_PATH).read_text()
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(text) is None
    sbom, record = json.loads(text), manifest.read(folder)
    sha256 = hashlib.sha256(record.library.read_bytes()).hexdigest()
    assert sbom["metadata"]["component"]["hashes"][0]["content"] == sha256
    parts = {each["name"]: each for each in sbom["components"]}
    inside = {name: part.get("version") for name, part in parts.items() if ".so" not in name}
    wanted = {"oneDNN": "3.7.2", "Xbyak": "7.05", "ITT API": "3.24.6", "Boost hash_combine": None}
    assert inside == wanted
    assert all(part["licenses"] for part in parts.values())
    assert {"libgomp.so.1", "libc.so.6"} < parts.keys()
    files = {each["name"]: each["hashes"][0]["content"] for each in parts["oneDNN"]["components"]}
    request = prepare(api.select("inference-matmul"), BuildOptions(static=bool(more)), print)
    plan = json.loads((request.folder / "plan.json").read_text())
    assert {path for path in plan["reasons"] if path.startswith("src/")} < files.keys()
    assert not files.keys() & set(plan["unused"])
    for path in ("src/common/gemm.cpp", "src/common/utils.hpp"):
        assert files[path] == hashlib.sha256((tree.root / path).read_bytes()).hexdigest()


@pytest.mark.compiles
def test_the_needs_are_those_that_objdump_shows(cli, built, tmp_path):
    built(*MATMUL)
    said = cli(*MATMUL, "--out", tmp_path).stdout
    table = subprocess.check_output(["objdump", "-T", tmp_path / "lib/libdnnl.so.3"], text=True)
    glibc = "2." + max(re.findall(r"GLIBC_2\.(\d+)", table), key=int)
    glibcxx = "3.4." + max(re.findall(r"GLIBCXX_3\.4\.(\d+)", table), key=int)
    assert f"needs glibc {glibc}, libstdc++ with GLIBCXX_{glibcxx}, libgomp.so.1 for OpenMP" in said
    needs = manifest.read(tmp_path).extra["needs"]
    assert (needs["glibc"], needs["glibcxx"], needs["openmp"]) == (glibc, glibcxx, "libgomp.so.1")


def test_what_keeps_a_wheel_from_manylinux():
    fitting = {"libc.so.6": {"GLIBC": "2.28"}, "libm.so.6": {"GLIBC": "2.3.4"}, "libgomp.so.1": {}}
    assert portability.beyond_manylinux(portability.Needs(fitting)) == []
    more = {"libstdc++.so.6": {"GLIBCXX": "3.4.29", "CXXABI": "1.3.9"}, "libtbb.so.12": {}}
    found = portability.beyond_manylinux(portability.Needs(fitting | more))
    assert found == ["GLIBCXX_3.4.29", "libtbb.so.12"]


@pytest.mark.compiles
def test_several_presets_give_one_summary(cli, built, tmp_path):
    built(*MATMUL)
    (tmp_path / "named.toml").write_text('extends = "inference-matmul"\nsoname = "libmine.so"')
    done = cli("--presets", "inference-matmul, named.toml", "--out", "all", cwd=tmp_path)
    rows = [line.split() for line in done.stdout.splitlines()]
    assert [(row[0], row[5], row[6]) for row in rows] == [
        ("inference-matmul", "verified", "all/inference-matmul/lib/libdnnl.so.3"),
        ("named", "verified", "all/named/lib/libmine.so"),
    ]
    log = prepare(api.select(tmp_path / "named.toml"), BuildOptions(), print).log.read_text()
    assert not re.search(r"; ([2-9]|\d\d+) misses", log)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--presets", "inference-matmul,inference-cnm"), "Did you mean 'inference-cnn'"),
        (("--presets", "full", "--presets", "FULL"), "would share a folder"),
        (("--presets", " , "), "names none"),
        (("--presets", "full", *MATMUL), "both given"),
        (("--presets", "inference-matmul,inference-xe2", "--target", "linux-aarch64"), "GPU"),
        ((*MATMUL, "--static", "--debug-symbols"), "only for a shared library"),
    ],
)
def test_a_fault_in_any_preset_stops_before_the_first_build(cli, tmp_path, flags, said):
    assert said in cli("build", *flags, cwd=tmp_path, code=2).stderr
    assert not list(tmp_path.iterdir())


def test_a_preset_that_another_overrides_is_noted(cli):
    done = cli("resolve", "--preset", "full", *MATMUL)
    assert "only the last --preset is used" in done.stderr
    assert done.stdout == cli("resolve", *MATMUL).stdout


def test_a_budget_for_an_estimate(cli):
    assert "about" in cli("size", *MATMUL, "--max", "7.5").stdout
    assert "over the budget of 2.00 MB" in cli("size", *MATMUL, "--max", "2 mb", code=1).stderr
    assert "Write it as in" in cli("size", *MATMUL, "--max", "nan", code=2).stderr


@pytest.mark.compiles
def test_a_budget_is_held_to_the_byte(cli, built):
    size = manifest.read(built(*MATMUL)).library.stat().st_size
    cli("size", built(*MATMUL), "--max", f"{size}B")
    over = cli("size", built(*MATMUL), "--max", f"{size - 1}B", "--format", "json", code=1)
    assert (json.loads(over.stdout)["size_bytes"], "1 B over" in over.stderr) == (size, True)


def test_sizes_and_ages_as_people_type_them():
    sizes = {"7.5": 7_500_000, "2G": 2 * 10**9, " 1 GiB": 2**30, ".5kb": 500, "0": 0}
    assert {text: amounts.read_size("", text) for text in sizes} == sizes
    ages = {"30": 30 * 86400, "12H": 43200, "2 weeks": 14 * 86400}
    assert {text: amounts.read_age("", text) for text in ages} == ages
    for text in ("", "-1", "1e9", "7,5", "3m"):
        with pytest.raises(api.InputError):
            amounts.read_age("", text)


def test_the_cache_key_follows_what_objects_depend_on_and_downloads_nothing(cli, tmp_path):
    def key(*flags, **variables):
        env = os.environ | {"ONEDNN_CONFIG_CACHE": str(tmp_path / "empty")} | variables
        return cli("cache", "key", *flags, env=env).stdout.strip().rpartition("-")[::2]

    ground, own = first = key(*MATMUL)
    assert key("--primitives", "reorder,matmul", "--workload", "inference") == first
    assert key("--presets", "inference-matmul", ONEDNN_CONFIG_CACHE=str(tmp_path / "b")) == first
    for other in (
        key(),
        key(*MATMUL, "--debug-symbols"),
        key("--presets", "inference-matmul,full"),
    ):
        assert (other[0], other[1] == own) == (ground, False)
    assert ground not in (key(*MATMUL, CXXFLAGS="-O2")[0], key(*MATMUL, "--onednn", "3.8")[0])
    assert not list(tmp_path.iterdir())
    assert "is for `cache key`" in cli("cache", "clean", *MATMUL, code=2).stderr


def test_the_sbom_names_the_tag_that_each_release_is_downloaded_by():
    for release, archives in pins.load().items():
        tag = archives[-1].url.rpartition("/")[2].removesuffix(".tar.gz")
        assert package_url(release) == f"pkg:github/uxlfoundation/onednn@{tag}"
    assert package_url("3.10.0").endswith("@v3.10")


@pytest.fixture
def aged(tmp_path, monkeypatch):
    """Entries of 1 MB, by the days since each was used."""
    monkeypatch.setenv("ONEDNN_CONFIG_CACHE", str(tmp_path))
    entries = {50: "sources/onednn-a", 40: "builds/old", 10: "builds/middle", 0: "builds/new"}
    for days, name in entries.items():
        (cache.claim(tmp_path / name) / "file").write_bytes(bytes(10**6))
        os.utime(tmp_path / name / cache.MARK, (then := time.time() - days * 86400, then))
    (tmp_path / "builds/theirs").mkdir()
    return lambda: sorted(each.name for each in tmp_path.glob("*/*"))


def test_clean_keeps_to_an_age(cli, aged):
    assert "Freed 2.0 MB" in cli("cache", "clean", "--max-age", "30d").stdout
    assert aged() == ["middle", "new", "theirs"]


def test_clean_keeps_to_a_size_and_the_source_goes_last(cli, aged):
    cli("cache", "clean", "--max-size", "2.5MB")
    assert aged() == ["new", "onednn-a", "theirs"]
    cli("cache", "clean", "--max-size", "0")
    assert aged() == ["theirs"]


def test_ccache_thins_its_own_store(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("ONEDNN_CONFIG_CACHE", str(tmp_path / "a $cache"))
    store = cache.claim(tmp_path / "a $cache/objects/ccache")
    for number in range(64):
        file = store / f"{number % 16:x}/0/{number:030}R"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(bytes(100_000))
        os.utime(file, (then := time.time() - (number // 16) * 10 * 86400, then))
    cli("cache", "clean", "--max-age", "25d")
    assert len(list(store.rglob("*R"))) == 48
    cli("cache", "clean", "--max-size", "4")
    assert {int(file.name[:-1]) for file in store.rglob("*R")} == set(range(32))


def test_the_recipe_follows_every_module_of_the_tool(monkeypatch, tmp_path):
    copy = shutil.copytree(paths.PACKAGE_DIR, tmp_path / "configurator/onednn_config")
    monkeypatch.setattr(paths, "PACKAGE_DIR", copy)
    (tmp_path / "cmake/export").mkdir(parents=True)
    seen = {build_lock.recipe()}
    files = [*copy.rglob("*.py"), *copy.rglob("*.cpp"), tmp_path / "cmake/export/dnnl_link.cmake"]
    chosen = [*random.Random(0).sample(files[:-2], 10), *files[-2:]]
    for file in chosen:
        with file.open("a") as stream:
            stream.write("\n")
        seen.add(build_lock.recipe())
    assert len(seen) == len(chosen) + 1
