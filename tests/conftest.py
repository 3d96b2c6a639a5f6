import functools
import os
import subprocess
import sys
from pathlib import Path

import pytest

from places import ROOT
from selections import TRIMMED_MATMUL


def pytest_addoption(parser):
    parser.addoption(
        "--onednn-source",
        type=Path,
        metavar="DIR|ARCHIVE",
        help="the oneDNN on which the rewrites are tested, in place of the default release",
    )


@pytest.fixture(scope="session")
def shared():
    """The folder of real logs and headers beside the checkout."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs the ../shared folder of real logs and headers")
    return folder


@pytest.fixture(scope="session")
def tree():
    """The default release's source, from the user's cache."""
    from onednn_config.upstream import catalog, source

    return source.obtain(catalog.DEFAULT_RELEASE)


@pytest.fixture(scope="session")
def given_source(request):
    """What --onednn-source names, or None."""
    given = request.config.getoption("--onednn-source")
    return given and given.resolve()


@pytest.fixture(scope="session")
def any_tree(given_source):
    """That source, or else the default release's. A test that takes it must suit every release."""
    from onednn_config.upstream import catalog, source

    return source.obtain(catalog.DEFAULT_RELEASE, given_source)


@pytest.fixture(scope="session")
def cli():
    """Run the command line as a user does. No run may end in a traceback."""

    def run(*words, code=0, **options):
        command = [sys.executable, "-m", "onednn_config", *map(str, words)]
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stdout + done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def built(cli, tmp_path_factory):
    """Build a selection, once in a run, and give its folder. Objects come from the user's cache."""
    environment = dict(os.environ)

    @functools.cache
    def build(*flags, **variables):
        out = tmp_path_factory.mktemp("built") / "onednn"
        cli("build", *flags, "--out", out, env=environment | variables)
        return out

    return build


@pytest.fixture(scope="session")
def trimmed(built, tmp_path_factory):
    """A matmul library that is trimmed by type and by name, and so has only the compact GEMM."""
    (preset := tmp_path_factory.mktemp("preset") / "mine.toml").write_text(TRIMMED_MATMUL)
    return built("--preset", preset)


@pytest.fixture(scope="session")
def trim_of(built, tmp_path_factory):
    """Build the trim of a log, with Debian's whole library asked for its picks on other CPUs."""
    import debian_onednn

    @functools.cache
    def build(log):
        preset = tmp_path_factory.mktemp("preset") / f"{log.stem}.toml"
        return built("--preset", debian_onednn.trim(log, preset))

    return build


@pytest.fixture
def project(tmp_path, monkeypatch):
    from small_project import Project

    monkeypatch.setenv("ONEDNN_CONFIG_CACHE", str(tmp_path / "the $cache;[1]"))
    return Project(tmp_path)
