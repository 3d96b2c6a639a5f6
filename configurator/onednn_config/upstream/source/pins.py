"""The pinned archives of third_party/onednn/releases.toml."""

import tomllib
from dataclasses import dataclass
from typing import ClassVar

from onednn_config.util import paths


@dataclass(frozen=True)
class DebianPin:
    origin: ClassVar[str] = "debian"
    suite: str
    package: str
    file: str
    sha256: str


@dataclass(frozen=True)
class UpstreamPin:
    origin: ClassVar[str] = "upstream"
    url: str
    sha256: str


Pin = DebianPin | UpstreamPin


def load() -> dict[str, tuple[Pin, ...]]:
    """Each release's archives, in the order to try them."""
    with (paths.data_dir() / "third_party/onednn/releases.toml").open("rb") as stream:
        releases = tomllib.load(stream)
    return {
        release: tuple(
            kind(**origins[kind.origin])
            for kind in (DebianPin, UpstreamPin)
            if kind.origin in origins
        )
        for release, origins in releases.items()
    }


def of(release: str, sha256: str = "") -> list[Pin]:
    """A release's pins, or only the one with this checksum if it has such a one."""
    every = list(load().get(release, ()))
    return [pin for pin in every if pin.sha256 == sha256] or every
