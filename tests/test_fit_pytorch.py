"""`fit` on Debian 13's PyTorch, which is unpacked into a folder and not installed."""

import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from onednn_config import elf, manifest
from onednn_config.source import debian

pytestmark = [pytest.mark.compiles, pytest.mark.long]

PROGRAMS = Path(__file__).parent / "programs"
LIBRARIES = "usr/lib/x86_64-linux-gnu"


def unpack(root, *packages):
    with tempfile.TemporaryDirectory(dir=root.parent) as scratch:
        folder = Path(scratch)
        apt = debian.private_apt("deb", "trixie", folder)
        (folder / "status").touch()
        fetching = ["install", "-y", "--download-only", "--no-install-recommends", *packages]
        apt(f"-o=Dir::State::status={folder / 'status'}", *fetching)
        for package in folder.glob("cache/archives/*.deb"):
            subprocess.run(["dpkg-deb", "-x", package, folder / "root"], check=True)
        (folder / "root").rename(root)


@pytest.fixture(scope="module")
def root():
    root = Path(tempfile.gettempdir(), "onednn-config-tests/debian13")
    if not root.exists():
        root.parent.mkdir(exist_ok=True)
        unpack(root, "python3-torch", "python3-torchvision")
    return root


def python(root):
    """Debian 13's Python, started through its own loader."""
    libraries = root / LIBRARIES
    search = f"{libraries}:{libraries}/blas:{libraries}/lapack:{root}/usr/lib"
    return [
        *("env", f"PYTHONHOME={root}/usr", f"PYTHONPATH={root}/usr/lib/python3/dist-packages"),
        *(libraries / "ld-linux-x86-64.so.2", "--library-path", search, root / "usr/bin/python3"),
    ]


def test_resnet18_gives_the_same_bits_on_a_small_twin(cli, tree, root, tmp_path):
    done = cli("fit", "--out", tmp_path, "--", *python(root), PROGRAMS / "resnet18.py")
    first, second = re.findall(r"^result (\w+)", done.stderr, re.M)
    assert first == second
    assert "slower" not in done.stdout
    twin = manifest.read(tmp_path).library
    assert twin.stat().st_size <= 4_000_000
    with elf.opened(root / LIBRARIES / twin.name) as original, elf.opened(twin) as ours:
        headers = " ".join(file.read_text() for file in tree.root.glob("include/oneapi/dnnl/*.h"))
        public = original.exports.intersection(re.findall(r"\bdnnl_\w+", headers))
        assert len(public) > 230
        assert sorted(public - ours.exports) == []
