"""Download a pinned release into the cache, from the first origin that has the right bytes."""

import http.client
import urllib.request
from collections.abc import Callable
from pathlib import Path

from onednn_config.upstream.source import debian, pins, store
from onednn_config.upstream.source.tree import Tree
from onednn_config.util import paths
from onednn_config.util.errors import InputError

MAX_BYTES = 500_000_000
_SILENCE_SECONDS = 30
_CHUNK_BYTES = 1 << 20


def fetch(release: str, say: Callable[[str], None], sha256: str = "") -> Tree:
    pinned = pins.load()
    if release not in pinned:
        raise InputError(
            f"oneDNN {release} is not pinned, so it cannot be downloaded",
            f"Give its source with --source DIR|ARCHIVE, or use one of {', '.join(pinned)}.",
        )
    failures = []
    with store.workspace(f"download-{release}") as folder:
        # Another process may have finished while this one waited.
        for pin in pins.of(release, sha256):
            if tree := store.lookup(pin.sha256, pin.origin):
                return tree
        for pin in pins.of(release, sha256):
            say(f"Downloading oneDNN {release} ({pin.origin})")
            try:
                archive = _download(pin, folder)
            except (OSError, http.client.HTTPException) as error:
                failures.append(f"\n  {pin.origin}: {error}")
                continue
            say(f"Unpacking oneDNN {release}")
            return store.add(archive, pin.sha256, pin.origin)
    raise InputError(
        f"cannot download oneDNN {release}:{''.join(failures)}",
        "Check the network and any proxy, or download the release elsewhere and give it with "
        "--source DIR|ARCHIVE.",
    )


def _download(pin: pins.Pin, folder: Path) -> Path:
    if isinstance(pin, pins.DebianPin):
        archive = debian.download(pin, folder)
    else:
        archive = _download_url(pin.url, folder / "upstream.tar.gz")
    found = paths.checksum(archive)
    if found != pin.sha256:
        raise OSError(f"wrong checksum: the archive's sha256 is {found}, not {pin.sha256}")
    return archive


def _download_url(url: str, target: Path) -> Path:
    try:
        with (
            urllib.request.urlopen(url, timeout=_SILENCE_SECONDS) as response,
            target.open("wb") as stream,
        ):
            while chunk := response.read(_CHUNK_BYTES):
                stream.write(chunk)
                if stream.tell() > MAX_BYTES:
                    raise OSError(f"it is larger than the limit of {MAX_BYTES / 1e6:g} MB")
    except OSError as error:
        raise OSError(f"{url}: {getattr(error, 'reason', error)}") from error
    return target
