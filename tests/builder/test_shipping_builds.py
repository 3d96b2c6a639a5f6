"""Real libraries through Redis and distcc, with debug symbols, and for manylinux."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

import servers
from onednn_config.builder.sbom import SBOM_PATH
from onednn_config.plan import misses
from onednn_config.selection import lock_file, manifest
from onednn_config.util import process
from places import ROOT

pytestmark = [pytest.mark.compiles, pytest.mark.long]

SMALL = "--primitives", "eltwise", "--workload", "inference", "--dtypes", "f32"


@pytest.fixture(scope="module", autouse=True)
def tools():
    subprocess.run([ROOT / "scripts/setup", "--dev"], check=True)


def library(folder):
    return manifest.read(folder).library.read_bytes()


def fresh_machine(folder, tree, **variables):
    """An environment whose cache holds only its own copy of the source."""
    shutil.copytree(tree.root, folder / "sources" / tree.root.name)
    return os.environ | {"ONEDNN_CONFIG_CACHE": str(folder)} | variables


def log_in(folder):
    return next(folder.glob("builds/*/build.log")).read_text()


def test_redis_serves_a_second_machine_and_may_die(cli, tree, tmp_path):
    with servers.redis(tmp_path) as server:
        a, b, c = (
            fresh_machine(tmp_path / name, tree, CCACHE_REMOTE_STORAGE=server.url) for name in "abc"
        )
        cli(*SMALL, "--out", tmp_path / "a/out", env=a)
        cli("build", "--lock", tmp_path / "a/out", "--out", tmp_path / "b/out", env=b)
        counts = re.findall(r"(\d+) of them remote; (\d+) misses", log_in(tmp_path / "b"))
        assert int(counts[-1][0]) >= 10
        assert {misses for _, misses in counts} == {"0"}
        command = [
            sys.executable,
            "-m",
            "onednn_config",
            *SMALL,
            "-j1",
            "--out",
            tmp_path / "c/out",
        ]
        with subprocess.Popen(command, env=c, stderr=subprocess.PIPE, text=True) as third:
            next(line for line in third.stderr if re.match("compiling [4-9]", line))
            server.kill()
            assert "remote storage was down or slow" in third.stderr.read()
    assert third.returncode == 0
    assert len({library(tmp_path / name / "out") for name in "abc"}) == 1


def test_two_distcc_workers_give_the_same_bytes(cli, built, tree, tmp_path):
    with servers.distcc_worker(tmp_path) as one, servers.distcc_worker(tmp_path) as other:
        hosts = {"DISTCC_HOSTS": f"{one.host} {other.host}", "DISTCC_DIR": str(tmp_path)}
        env = fresh_machine(tmp_path / "cache", tree, DISTCC_FALLBACK="0", **hosts)
        done = cli(*SMALL, "--launcher", "distcc", "-j2", "--out", tmp_path / "out", env=env)
        compiled = one.compiled(), other.compiled()
    assert not re.search("launcher said|compiled without it", done.stderr)
    units = json.loads(next(tmp_path.glob("cache/builds/*/plan.json")).read_text())["units"]
    assert min(compiled) > 0
    assert sum(compiled) == len([unit for unit in units if not unit["sources"][0].endswith(".S")])
    assert library(tmp_path / "out") == library(built(*SMALL))


def test_gdb_finds_upstreams_lines_and_the_library_is_the_same(built, tree, tmp_path):
    folder = built(*SMALL, "--debug-symbols")
    assert library(folder) == library(built(*SMALL))
    creating = "dnnl_eltwise_forward_primitive_desc_create"
    functions = {
        misses.BODY + creating: "src/common/eltwise.cpp",  # In a group.
        "dnnl::impl::memory_desc_wrapper::compute_blocking": "src/common/memory_desc_wrapper.cpp",
        # After functions that lost their bodies. The linker folds them into it.
        "dnnl_gemm_bf16bf16f32": "src/common/gemm.cpp",
        "dnnl_primitive_desc_next_impl": "src/common/primitive_desc_iface.cpp",
        "dnnl::impl::cpu::get_eltwise_impl_list": "src/cpu/cpu_eltwise_list.cpp",
    }
    shipped = shutil.copy(folder / "lib/libdnnl.so.3", tmp_path)
    command = ["gdb", "-batch", "-nx", "-iex", f"set debug-file-directory {folder}/lib/debug"]
    command += ["-ex", f"directory {tree.root}", shipped]

    def up_to_its_line(name, path):
        """Upstream's text from the function's name to the line that gdb gives for it."""
        asking = ["-ex", f"info line {name}", "-ex", f"list {name}"]
        said = subprocess.check_output([*command, *asking], text=True)
        file, number = re.search(r'Line (\d+) of "(.*?)"', said).group(2, 1)
        assert file.removeprefix("./") == path
        lines = (tree.root / path).read_text().splitlines()[: int(number)]
        assert lines[-1] in said
        own = name.removeprefix(misses.BODY).rpartition(":")[2]
        return "\n".join(lines).rpartition(f"{own}(")[2]

    for name, path in functions.items():
        head = up_to_its_line(name, path)
        assert "}" not in head
        assert head.count("\n") < 8, name
    # The public function only calls that body, from the line that ends upstream's function.
    whole = up_to_its_line(creating, "src/common/eltwise.cpp")
    assert whole.endswith("\n}") and whole.count("\n}") == 1
    (symbols,) = folder.glob("lib/debug/.build-id/*/*.debug")
    subprocess.run(["objcopy", "--decompress-debug-sections", symbols, tmp_path / "a"], check=True)
    assert str(tree.root.parent.parent).encode() not in (tmp_path / "a").read_bytes()


def test_a_wheel_has_its_symbols_beside_it(cli, built, tmp_path):
    (wanted,) = built(*SMALL, "--debug-symbols").glob("lib/debug/.build-id/*/*")
    cli(*SMALL, "--debug-symbols", "--wheel", "--out", tmp_path)
    assert [file.name for file in tmp_path.glob("debug/.build-id/*/*")] == [wanted.name]
    assert not [
        n for n in zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist() if "/debug/" in n
    ]


@pytest.fixture(scope="module")
def old_glibc(tree):
    prefix = tree.root.parent.parent.with_name("onednn-config-glibc-2.28")
    compiler = prefix / "bin/x86_64-conda-linux-gnu-g++"
    if not compiler.exists():
        if not shutil.which("micromamba"):
            pytest.skip("needs micromamba, for conda-forge's compiler")
        packages = "gxx_linux-64=12", "sysroot_linux-64=2.28"
        creating = ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", *packages]
        subprocess.run(creating, check=True)
    return os.environ | {"CXX": str(compiler)}


def test_a_manylinux_wheel_that_auditwheel_accepts(cli, old_glibc, tmp_path):
    env = old_glibc | {"LDFLAGS": "-static-libstdc++"}
    said = cli(*SMALL, "--wheel", "--out", tmp_path / "wheel", env=env).stdout
    assert int(re.search(r"needs glibc 2\.(\d+), libgomp.so.1 for OpenMP\n", said)[1]) <= 28
    (wheel,) = (tmp_path / "wheel").iterdir()
    assert wheel.name.endswith("-py3-none-manylinux_2_28_x86_64.whl")
    audit = process.run([sys.executable, "-m", "auditwheel", "show", str(wheel)]).stdout
    assert int(re.search(r'platform\s+tag:\s+"manylinux_2_(\d+)_x86_64"', audit)[1]) <= 28
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    inside = tmp_path / "site/onednn_config/onednn"
    cli("verify", inside)
    loaded = subprocess.check_output(["ldd", inside / "lib/libdnnl.so.3"], text=True)
    assert f"{inside}/lib/libgomp.so.1" in loaded
    assert b"onednn-config-glibc" not in library(inside)
    parts = {each["name"] for each in json.loads((inside / SBOM_PATH).read_text())["components"]}
    assert "libstdc++ (linked in)" in parts
    # A folder gets the wheel's bytes, and the lock brings the flag.
    cli("build", "--lock", inside, "--out", tmp_path / "folder", env=old_glibc)
    assert lock_file.read(tmp_path / "folder").sha256 == lock_file.read(inside).sha256


def test_a_wheel_that_needs_a_new_libstdcxx_keeps_the_plain_tag(cli, old_glibc, tmp_path):
    done = cli(*SMALL, "--wheel", "--out", tmp_path, env=old_glibc)
    assert "not manylinux, since it needs GLIBCXX_3.4." in done.stderr
    assert "it looks for them in /" in done.stdout
    assert next(tmp_path.iterdir()).name.endswith("-linux_x86_64.whl")
