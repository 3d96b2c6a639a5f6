import hashlib
import http.server
import io
import os
import shutil
import subprocess
import sys
import tarfile
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from onednn_config.selection.model import Selection
from onednn_config.selection.source_release import with_release
from onednn_config.upstream import releases, source
from onednn_config.upstream.source import archives, debian, download, pins
from onednn_config.util import paths
from onednn_config.util.errors import InputError

FILES = {
    "CMakeLists.txt": b'set(PROJECT_VERSION "3.9.1")\n',
    "include/oneapi/dnnl/dnnl_config.h.in": b"",
    "src/common/impl_registration.hpp": b"// macros\n",
    "src/cpu/platform.hpp": b"",
}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv(paths.CACHE_VARIABLE, str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path / "cache"


def write_folder(folder):
    for name, contents in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(contents)
    return folder


def special(name, kind=tarfile.REGTYPE, target=""):
    info = tarfile.TarInfo(name)
    info.type, info.linkname = kind, target
    return info


def write_tar(path, *extra, files=FILES, top="oneDNN/", mode="w:gz"):
    with tarfile.open(path, mode) as tar:
        for name, contents in files.items():
            info = tarfile.TarInfo(top + name)
            info.size = len(contents)
            tar.addfile(info, io.BytesIO(contents))
        for info in extra:
            tar.addfile(info)
    return path


def visible(cache):
    return [path.name for path in (cache / "sources").iterdir() if path.suffix != ".lock"]


def test_a_folder_is_used_in_place_and_its_checksum_follows_its_contents(tmp_path):
    first, second = (source.obtain("3.7.2", write_folder(tmp_path / name)) for name in "ab")
    assert (first.root, first.version, first.origin) == (tmp_path / "a", "3.9.1", "folder")
    assert first.sha256 == second.sha256
    (second.root / "README.md").write_text("not built from")
    assert source.obtain("3.7.2", second.root).sha256 == first.sha256
    (second.root / "src/cpu/platform.hpp").write_text("changed")
    assert source.obtain("3.7.2", second.root).sha256 != first.sha256


@pytest.mark.parametrize("top", ["oneDNN-3.9.1/", "./", ""])
@pytest.mark.parametrize("mode", ["w", "w:gz", "w:xz", "w:bz2", "zip"])
def test_every_kind_of_archive_gives_the_same_tree(tmp_path, top, mode):
    archive = tmp_path / "any name"
    if mode == "zip":
        with zipfile.ZipFile(archive, "w") as bundle:
            for name, contents in FILES.items():
                bundle.writestr(top + name, contents)
    else:
        write_tar(archive, top=top, mode=mode)
    tree = source.obtain("3.7.2", archive)
    assert (tree.version, tree.origin) == ("3.9.1", "archive")
    assert tree.sha256 == hashlib.sha256(archive.read_bytes()).hexdigest()
    assert {name: (tree.root / name).read_bytes() for name in FILES} == FILES


def test_an_archive_is_unpacked_once_and_again_only_if_its_copy_is_damaged(tmp_path, monkeypatch):
    archive = write_tar(tmp_path / "a.tgz")
    tree = source.obtain("3.7.2", archive)
    with monkeypatch.context() as patch:
        patch.delattr(archives, "unpack")
        assert source.obtain("3.7.2", archive) == tree
    shutil.rmtree(tree.root / "src")
    assert (source.obtain("3.7.2", archive).root / "src/cpu/platform.hpp").is_file()


def test_links_inside_the_tree_are_kept(tmp_path):
    archive = write_tar(
        tmp_path / "a.tgz",
        special("oneDNN/src/soft", tarfile.SYMTYPE, "../CMakeLists.txt"),
        special("oneDNN/src/hard", tarfile.LNKTYPE, "oneDNN/CMakeLists.txt"),
    )
    root = source.obtain("3.7.2", archive).root
    assert (root / "src/soft").read_bytes() == FILES["CMakeLists.txt"]
    assert (root / "src/hard").read_bytes() == FILES["CMakeLists.txt"]


ESCAPES = {
    "parent": lambda outside: [special("oneDNN/../../../../../outside/file")],
    "absolute": lambda outside: [special(f"{outside}/file")],
    "absolute link": lambda outside: [special("oneDNN/a", tarfile.SYMTYPE, str(outside))],
    "link": lambda outside: [special("oneDNN/a", tarfile.SYMTYPE, "../../../../../outside")],
    "hard link": lambda outside: [special("oneDNN/a", tarfile.LNKTYPE, "../outside")],
    "link under a link": lambda outside: [
        special("oneDNN/a", tarfile.SYMTYPE, "../../../../../outside"),
        special("oneDNN/a/file", tarfile.SYMTYPE, "."),
    ],
    "link that a later one turns outward": lambda outside: [
        special("oneDNN/a", tarfile.SYMTYPE, "b/.."),
        special("oneDNN/b", tarfile.SYMTYPE, "."),
    ],
}


@pytest.mark.parametrize("way", ESCAPES)
def test_an_archive_that_leaves_its_folder_is_refused(tmp_path, cache, way):
    outside = tmp_path / "outside"
    outside.mkdir()
    with pytest.raises(InputError, match="outside its folder"):
        source.obtain("3.7.2", write_tar(tmp_path / "a.tgz", *ESCAPES[way](outside)))
    assert not list(outside.iterdir())
    assert visible(cache) == []


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_MEMBERS", "MAX_DEPTH"])
def test_an_archive_past_a_limit_is_refused(tmp_path, cache, monkeypatch, limit):
    monkeypatch.setattr(archives, limit, 3)
    with pytest.raises(InputError, match="too large"):
        source.obtain("3.7.2", write_tar(tmp_path / "a.tgz"))
    assert visible(cache) == []


def test_bad_sources_exit_2_with_the_cause(tmp_path, cli):
    whole = write_tar(tmp_path / "whole.tgz", files=FILES | {"noise": os.urandom(50_000)})
    (tmp_path / "cut.tgz").write_bytes(whole.read_bytes()[:20_000])
    (tmp_path / "text").write_text("hello")
    (tmp_path / "empty").touch()
    write_tar(tmp_path / "other.tgz", files={"CMakeLists.txt": b""})
    write_tar(tmp_path / "pipe.tgz", special("oneDNN/pipe", tarfile.FIFOTYPE))
    (write_folder(tmp_path / "unversioned") / "CMakeLists.txt").write_text("project(x)")
    causes = {
        "missing": "no folder or archive",
        ".": "not a oneDNN source tree",
        "unversioned": "no PROJECT_VERSION",
        "other.tgz": "other.tgz is not a oneDNN source tree",
        "pipe.tgz": "device or pipe",
        "cut.tgz": "cannot unpack",
        "text": "not a tar or zip",
        "empty": "not a tar or zip",
    }
    for name, cause in causes.items():
        assert cause in cli("check", "--source", tmp_path / name, code=2).stderr


def test_the_source_decides_the_release(tmp_path, monkeypatch):
    pinned = Selection(onednn="3.7.2")
    monkeypatch.setattr(paths, "data_dir", lambda: tmp_path)
    (tmp_path / source.VENDORED).mkdir(parents=True)
    assert with_release(pinned, None, "3.7.2") == pinned
    vendored = write_folder(tmp_path / source.VENDORED)
    assert with_release(pinned, None).onednn == "3.9.1"
    assert source.obtain("3.9.1").root == vendored
    assert with_release(Selection(onednn="3.9.2"), vendored, "v3.9").onednn == "3.9.1"
    with pytest.raises(InputError, match=r"is oneDNN 3\.9\.1, not 3\.7\.2"):
        with_release(pinned, write_tar(tmp_path / "a.tgz"), "3.7.2")


def test_the_catalog_and_the_pins_name_the_same_releases():
    assert tuple(pins.load()) == releases.PINNED
    with pytest.raises(InputError, match="not pinned"):
        source.obtain("3.9.1")


@pytest.fixture
def upstream(tmp_path, monkeypatch):
    """A server on loopback, pinned as the only origin of 3.9.1."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            self.send_response(server.status)
            self.send_header("Content-Length", str(len(server.body)))
            self.end_headers()
            self.wfile.write(server.body[:10])
            server.may_finish.wait(60)
            self.wfile.write(server.body[10:])

        def log_message(self, *_):
            pass

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.handle_error = lambda *_: None  # A client that was killed.
    server.body = write_tar(tmp_path / "served.tgz").read_bytes()
    server.status, server.requests, server.may_finish = 200, 0, threading.Event()
    server.may_finish.set()
    server.pin = pins.UpstreamPin(
        f"http://127.0.0.1:{server.server_port}/v3.9.1.tar.gz",
        hashlib.sha256(server.body).hexdigest(),
    )
    monkeypatch.setattr(pins, "load", lambda: {"3.9.1": (server.pin,)})
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.may_finish.set()
    server.shutdown()
    server.server_close()


def test_several_at_once_download_once(upstream, cache):
    assert source.find("3.9.1") is None
    assert upstream.requests == 0
    with ThreadPoolExecutor(4) as pool:
        (tree,) = set(pool.map(source.obtain, ["3.9.1"] * 4))
    assert (tree.origin, tree.sha256) == ("upstream", upstream.pin.sha256)
    assert source.find("3.9.1") == tree
    assert upstream.requests == 1
    assert visible(cache) == [tree.root.name]


@pytest.mark.parametrize(
    ("fault", "cause"), [("body", "wrong checksum"), ("status", "Not Found"), ("size", "limit")]
)
def test_a_bad_download_is_not_kept(upstream, cache, monkeypatch, fault, cause):
    if fault == "body":
        upstream.body += b"\0"
    elif fault == "status":
        upstream.status = 404
    else:
        monkeypatch.setattr(download, "MAX_BYTES", 10)
    with pytest.raises(InputError, match=cause):
        source.obtain("3.9.1")
    assert visible(cache) == []


def test_a_killed_download_leaves_nothing_in_the_way(upstream, cache):
    upstream.may_finish.clear()
    program = (
        "from onednn_config.upstream.source import obtain, pins\n"
        f"pins.load = lambda: {{'3.9.1': (pins.{upstream.pin!r},)}}\n"
        "obtain('3.9.1')"
    )
    with subprocess.Popen([sys.executable, "-c", program]) as child:
        while not upstream.requests and child.poll() is None:
            time.sleep(0.01)
        child.kill()
    upstream.may_finish.set()
    assert visible(cache)
    assert source.find("3.9.1") is None
    tree = source.obtain("3.9.1")
    assert visible(cache) == [tree.root.name]


@pytest.mark.parametrize(("apt_status", "origin"), [(0, "debian"), (100, "upstream")])
def test_debian_comes_first_from_the_configured_mirror(
    upstream, tmp_path, monkeypatch, apt_status, origin
):
    archive = write_tar(tmp_path / "debian.tar.xz", mode="w:xz")
    fake = tmp_path / "bin/apt-get"
    fake.parent.mkdir()
    fake.write_text(f"""#!/bin/sh
case "$*" in
*indextargets*) printf '%s\\n' 'bookworm main file:/vendor/' \\
    'bookworm-security main file:/security/debian/' 'bookworm main file:/mirror/debian/' ;;
*update) cp sources.list '{tmp_path}/used.list'; exit {apt_status} ;;
*) cp '{archive}' pinned.tar.xz ;;
esac
""")
    fake.chmod(0o755)
    monkeypatch.setenv("PATH", str(fake.parent), prepend=os.pathsep)
    system = {"ID": "debian", "VERSION_CODENAME": "bookworm"}
    monkeypatch.setattr(debian.platform, "freedesktop_os_release", lambda: system)
    monkeypatch.setattr(debian, "_KEYRING", str(fake))
    checksum = hashlib.sha256(archive.read_bytes()).hexdigest()
    pin = pins.DebianPin("trixie", "onednn", "pinned.tar.xz", checksum)
    monkeypatch.setattr(pins, "load", lambda: {"3.9.1": (pin, upstream.pin)})
    assert source.obtain("3.9.1").origin == origin
    assert (tmp_path / "used.list").read_text().endswith(" file:/mirror/debian/ trixie main\n")
    assert upstream.requests == (origin == "upstream")


@pytest.mark.parametrize("name", ["third_party/xbyak/x.h", "LICENSE", "src/linked/a.hpp"])
def test_a_folders_checksum_follows_all_that_the_library_is_made_from(tmp_path, name):
    root = write_folder(tmp_path / "tree")
    (tmp_path / "elsewhere").mkdir()
    (root / "src/linked").symlink_to(tmp_path / "elsewhere")
    (root / "src/loop").symlink_to(root / "src")
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    checksums = set()
    for text in ("one", "two", "one"):
        (root / name).write_text(text)
        checksums.add(source.obtain("", root).sha256)
    assert len(checksums) == 2


def test_a_changed_file_in_the_cache_is_unpacked_again(tmp_path):
    archive = write_tar(tmp_path / "a.tgz")
    header = source.obtain("", archive).root / "src/common/impl_registration.hpp"
    header.write_text("")
    source.obtain("", archive)
    assert header.read_bytes() == FILES["src/common/impl_registration.hpp"]


def test_a_tree_without_a_mark_is_not_taken_for_the_archive(tmp_path):
    tree = source.obtain("3.7.2", archive := write_tar(tmp_path / "a.tgz"))
    (tree.root / ".onednn-config").unlink()
    (tree.root / "src/planted.hpp").touch()
    assert not (source.obtain("3.7.2", archive).root / "src/planted.hpp").exists()


def test_a_patch_made_in_the_cache_is_never_removed(cli, tmp_path, capsys):
    archive = write_tar(tmp_path / "a.tgz")
    root = source.obtain("", archive).root
    (root / "src/cpu/platform.hpp").write_text("patched")
    for more in ([], ["--max-size", "0"]):
        assert f"{root} is kept" in cli("cache", "clean", *more).stderr
    source.obtain("", archive)
    kept = Path(capsys.readouterr().err.split(" moved to ")[1].strip())
    cli("cache", "clean")
    assert list(root.parent.iterdir()) == [kept]
    assert (kept / "src/cpu/platform.hpp").read_text() == "patched"


def test_options_are_checked_when_a_selection_meets_its_source(cli, tmp_path):
    (write_folder(tmp_path) / "cmake").mkdir()
    (tmp_path / "cmake/options.cmake").write_text('onednn_option(VERBOSE ON "")')
    cli("resolve", "--source", tmp_path, "--option", "VERBOSE=OFF")
    said = cli("resolve", "--source", tmp_path, "--option", "VERBOS=OFF", code=2).stderr
    assert "Did you mean 'ONEDNN_VERBOSE'" in said
