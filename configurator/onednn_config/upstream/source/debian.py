"""Download Debian's archives and packages with the machine's own apt, mirror and proxy.

apt works in a private folder, so this needs no root and changes nothing on the machine.
"""

import platform
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from onednn_config.upstream.source.pins import DebianPin
from onednn_config.util import process

_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
_KEYRING_SUITE = "trixie"
"""Debian 12 trusts this suite, and this suite's keyring knows the next one."""
_ROLLING_SUITES = ("oldstable", "stable", "testing", "unstable", "sid")
_TIMEOUT_SECONDS = 600
_SETTINGS = """\
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
APT::Default-Release "";
Acquire::Languages "none";
Acquire::Retries "1";
Acquire::http::Timeout "20";
"""


def private_apt(kind: str, suite: str, folder: Path, keyring: str = _KEYRING) -> Callable[..., str]:
    """apt-get for one suite's `deb` or `deb-src` packages, with its lists and files in `folder`."""
    mirror = _mirror(folder)
    for name in ("lists/partial", "cache/archives/partial"):
        (folder / name).mkdir(parents=True)
    (folder / "apt.conf").write_text(_SETTINGS)
    (folder / "sources.list").write_text(f"{kind} [signed-by={keyring}] {mirror} {suite} main\n")
    private = [
        f"-c={folder / 'apt.conf'}",
        f"-o=Dir::Etc::sourcelist={folder / 'sources.list'}",
        "-o=Dir::Etc::sourceparts=-",
        f"-o=Dir::State::lists={folder / 'lists'}",
        f"-o=Dir::Cache={folder / 'cache'}",
    ]
    _apt(folder, *private, "-o=APT::Update::Error-Mode=any", "update")
    return partial(_apt, folder, *private)


def download(pin: DebianPin, folder: Path) -> Path:
    """The pinned file, in `folder`. Raises OSError with the reason if apt cannot get it."""
    apt = private_apt("deb-src", pin.suite, folder)
    apt("source", "--download-only", "--only-source", pin.package)
    if not (folder / pin.file).is_file():
        raise OSError(f"Debian {pin.suite} no longer has {pin.file}")
    return folder / pin.file


def unpack(suite: str, root: Path, *packages: str) -> dict[str, str]:
    """Put `packages` and all that they depend on under the new folder `root`. Gives the versions.

    Nothing is installed, and no script of a package is run.
    """
    with tempfile.TemporaryDirectory(dir=root.parent) as scratch:
        folder, keyring = Path(scratch, suite), _KEYRING
        folder.mkdir()
        if suite != _KEYRING_SUITE:
            unpack(_KEYRING_SUITE, Path(scratch, "keys"), "debian-archive-keyring")
            keyring = f"{scratch}/keys{_KEYRING}"
        apt = private_apt("deb", suite, folder, keyring)
        (folder / "status").touch()
        fetching = ["install", "-y", "--download-only", "--no-install-recommends", *packages]
        apt(f"-o=Dir::State::status={folder / 'status'}", *fetching)
        files = sorted(folder.glob("cache/archives/*.deb"))
        for file in files:
            done = process.run(["dpkg-deb", "-x", str(file), str(folder / "root")])
            if done.returncode:
                raise OSError(f"{file.name} cannot be unpacked: {done.stderr.strip()[-200:]}")
        (folder / "root").rename(root)
    return {file.name.split("_")[0]: unquote(file.name.split("_")[1]) for file in files}


def _mirror(folder: Path) -> str:
    system = platform.freedesktop_os_release() if shutil.which("apt-get") else {}
    if "debian" not in (system.get("ID"), system.get("ID_LIKE")) or not Path(_KEYRING).is_file():
        raise OSError("this machine does not install from Debian")
    suites = (system.get("VERSION_CODENAME"), *_ROLLING_SUITES)
    columns = "$(RELEASE) $(COMPONENT) $(REPO_URI)"
    listing = _apt(folder, "indextargets", "--no-release-info", "--format", columns)
    rows = (line.split() for line in listing.splitlines())
    mirrors = [row[2] for row in rows if len(row) == 3 and row[0] in suites and row[1] == "main"]
    if not mirrors:
        raise OSError("apt's configuration names no Debian mirror")
    # Vendors' repositories use Debian's suite names too.
    return max(mirrors, key=lambda uri: uri.rstrip("/").endswith(("/debian", "/debian.list")))


def _apt(folder: Path, *words: str) -> str:
    done = process.run(["apt-get", "-q", *words], cwd=folder, timeout=_TIMEOUT_SECONDS)
    if done.returncode:
        errors = (line for line in done.stderr.splitlines() if line.startswith("E:"))
        raise OSError(next(errors, f"apt-get exited with {done.returncode}"))
    return done.stdout
