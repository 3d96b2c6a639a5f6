"""Unpack a tar or zip archive without letting it write outside its folder or fill the disk.

The extraction filters of `tarfile` would not do: Debian 12's Python predates them.
"""

import lzma
import os
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from onednn_config.util.errors import InputError

MAX_BYTES = 2_000_000_000
MAX_MEMBERS = 200_000
MAX_DEPTH = 64
_MAX_LINK_BYTES = 4096
_TRUSTED = "Use an archive of oneDNN from a source that you trust."
_DAMAGED = (
    tarfile.TarError,
    zipfile.BadZipFile,
    lzma.LZMAError,
    zlib.error,
    EOFError,
    RuntimeError,  # An encrypted zip, an unknown compression method, or a loop of links.
    ValueError,
    OSError,
)


@dataclass(frozen=True)
class _Member:
    name: str
    size: int = 0
    mode: int = 0
    contents: IO[bytes] | None = None
    link: str | None = None
    """Where it points, from its own folder."""


def unpack(archive: Path, folder: Path) -> Path:
    """Unpack into the new `folder`, and give the archive's top folder."""
    folder.mkdir()
    try:
        links = _write_files(archive, folder)
        tops = {path.name for path in folder.iterdir()} - {"__MACOSX"}
        top = folder / tops.pop() if len(tops) == 1 else folder
        root = top if top.is_dir() else folder
        _write_links(archive, root.resolve(), links)
    except _DAMAGED as error:
        raise InputError(
            f"cannot unpack {archive}: {str(error).splitlines()[0].rstrip(':')}",
            "It must be a whole tar (plain, gz, bz2 or xz) or zip archive, and the cache must "
            "have room for it.",
        ) from error
    return root


def _write_files(archive: Path, folder: Path) -> dict[Path, str]:
    """Links are only collected, so that no file is ever written through one."""
    links = {}
    total = 0
    members = _tar_members(archive) if tarfile.is_tarfile(archive) else _zip_members(archive)
    for count, member in enumerate(members, 1):
        name = PurePosixPath(member.name)
        if name.is_absolute() or ".." in name.parts:
            raise _escapes(archive, member.name)
        total += member.size
        if total > MAX_BYTES or count > MAX_MEMBERS or len(name.parts) > MAX_DEPTH:
            raise InputError(
                f"{archive} is too large: the limits are {MAX_BYTES / 1e9:g} GB unpacked, "
                f"{MAX_MEMBERS} files and {MAX_DEPTH} levels",
                "Unpack it yourself, and give --source the folder.",
            )
        target = folder / name
        if member.link is not None:
            links[target] = member.link
        elif member.contents:
            target.parent.mkdir(parents=True, exist_ok=True)
            with member.contents, target.open("wb") as stream:
                shutil.copyfileobj(member.contents, stream)
            if member.mode & stat.S_IXUSR:
                target.chmod(0o755)
    return links


def _write_links(archive: Path, root: Path, links: dict[Path, str]) -> None:
    for link, target in links.items():
        if PurePosixPath(target).is_absolute() or not link.parent.resolve().is_relative_to(root):
            raise _escapes(archive, link.name)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target)
    for link in links:  # Only now: a later link can change where an earlier one leads.
        if not link.resolve().is_relative_to(root):
            raise _escapes(archive, link.name)


def _escapes(archive: Path, name: str) -> InputError:
    return InputError(f"{archive} would write outside its folder: {name[:200]!r}", _TRUSTED)


def _tar_members(archive: Path) -> Iterator[_Member]:
    with tarfile.open(archive) as tar:
        for info in tar:
            if info.isfile():
                yield _Member(info.name, info.size, info.mode, tar.extractfile(info))
            elif info.issym():
                yield _Member(info.name, link=info.linkname)
            elif info.islnk():
                here = PurePosixPath(info.name).parent
                yield _Member(info.name, link=os.path.relpath(info.linkname, here))
            elif info.isdir():
                yield _Member(info.name)
            else:
                raise InputError(f"{archive} holds a device or pipe: {info.name[:200]!r}", _TRUSTED)


def _zip_members(archive: Path) -> Iterator[_Member]:
    if not zipfile.is_zipfile(archive):
        raise zipfile.BadZipFile("it is not a tar or zip archive")
    with zipfile.ZipFile(archive) as bundle:
        for info in bundle.infolist():
            mode = info.external_attr >> 16
            if info.is_dir():
                yield _Member(info.filename)
            elif stat.S_ISLNK(mode):
                with bundle.open(info) as stream:
                    yield _Member(info.filename, link=os.fsdecode(stream.read(_MAX_LINK_BYTES)))
            else:
                yield _Member(info.filename, info.file_size, mode, bundle.open(info))
