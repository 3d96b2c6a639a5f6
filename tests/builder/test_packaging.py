"""Install the project the ways people do, and use it away from the checkout."""

import json
import os
import subprocess
import sys
import zipfile

import pytest

from places import ROOT

FIND = "import onednn_config as c; print(c.library_path(), c.include_dir(), c.cmake_dir())"


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pip_install(target, *arguments):
    """Dependencies come from the environment that runs the tests."""
    flags = ["--no-deps", "--no-build-isolation", "--no-cache-dir", "--target", target]
    return run(sys.executable, "-m", "pip", "install", *flags, *arguments)


def installed_python(target, *arguments):
    # -S keeps an editable install of the checkout from being found first.
    path = os.pathsep.join([str(target), *(p for p in sys.path if p.endswith("site-packages"))])
    env = os.environ | {"PYTHONPATH": path}
    return run(sys.executable, "-S", *arguments, cwd=target.parent, env=env)


@pytest.fixture(scope="module")
def distributions(tmp_path_factory):
    """An sdist, and the wheel that is built from it."""
    out = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--no-isolation", "--skip-dependency-check", "-o", out, ROOT)
    return next(out.glob("*.tar.gz")), next(out.glob("*.whl"))


def test_a_plain_wheel_is_pure(distributions):
    assert distributions[1].name.endswith("-py3-none-any.whl")
    assert not [name for name in zipfile.ZipFile(distributions[1]).namelist() if "libdnnl" in name]


@pytest.mark.parametrize("kind", ["sdist", "wheel", "git"])
def test_it_works_outside_the_checkout(distributions, tmp_path, kind):
    if kind == "git" and not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    given = {"sdist": distributions[0], "wheel": distributions[1], "git": f"git+{ROOT.as_uri()}"}
    pip_install(tmp_path / "site", given[kind])
    command = ["-m", "onednn_config", "resolve", "--preset", "inference-xe2", "--format", "json"]
    assert json.loads(installed_python(tmp_path / "site", *command))["gpu_isa"] == ["xe2"]
    with pytest.raises(AssertionError, match="holds no library"):
        installed_python(tmp_path / "site", "-c", FIND)


def test_a_bad_setting_stops_pip_with_the_cause(tmp_path):
    with pytest.raises(AssertionError, match="Did you mean 'matmul'"):
        pip_install(tmp_path / "site", ROOT, "--config-settings", "onednn.primitives=sum;matmull")


def assert_holds_a_working_library(site):
    library, include, cmake = installed_python(site, "-c", FIND).split()
    assert library == str(site / "onednn_config/onednn/lib/libdnnl.so.3")
    assert {"dnnl.h", "dnnl-config.cmake"} <= {*os.listdir(include), *os.listdir(cmake)}  # noqa: PTH208
    assert len([file for file in site.rglob("libdnnl*") if file.stat().st_size > 1000]) == 1
    assert "matmul" in installed_python(site, "-m", "onednn_config", "verify")


@pytest.mark.compiles
def test_pip_with_a_preset_and_build_isolation(tree, tmp_path):
    flags = ["--no-deps", "--target", tmp_path / "site", "-C", "onednn.preset=inference-matmul"]
    run(sys.executable, "-m", "pip", "install", *flags, ROOT)
    assert_holds_a_working_library(tmp_path / "site")


@pytest.mark.compiles
def test_uv_with_single_settings(tree, distributions, tmp_path):
    settings = ["primitives=matmul;reorder", "workload=Inference", "gpu-isa=none", "cpu-isa=all"]
    flags = ["--no-deps", "--no-build-isolation", "--no-cache", "--python", sys.executable]
    flags += [f"--config-setting=onednn.{setting}" for setting in settings]
    site = tmp_path / "site"
    run(sys.executable, "-m", "uv", "pip", "install", *flags, "--target", site, distributions[0])
    assert_holds_a_working_library(site)


@pytest.mark.compiles
def test_an_installed_tool_builds_the_same_wheel(tree, distributions, tmp_path):
    pip_install(tmp_path / "tool", distributions[1])
    command = ["-m", "onednn_config", "--preset", "inference-matmul", "--wheel", "--out", "ours"]
    installed_python(tmp_path / "tool", *command)
    flags = ["--no-deps", "--no-build-isolation", "-C", "onednn.preset=inference-matmul"]
    run(sys.executable, "-m", "pip", "wheel", *flags, "-w", tmp_path / "pips", ROOT)
    ours, pips = (next((tmp_path / name).glob("*.whl")) for name in ("ours", "pips"))
    assert ours.name == pips.name
    assert sorted(zipfile.ZipFile(ours).namelist()) == sorted(zipfile.ZipFile(pips).namelist())
    pip_install(tmp_path / "site", ours)
    assert_holds_a_working_library(tmp_path / "site")
