"""The description of one rewrite: which files it changes, how, and for which selections."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from onednn_config.selection.model import Resolution
from onednn_config.upstream import catalog, cpp
from onednn_config.upstream.catalog import Version

MAX_BYTES = 20_000_000
"""The largest files that are rewritten, the GPU's cost models, have about 3 MB."""
ONE_COPY = "[[gnu::noinline]] "


@dataclass(frozen=True)
class Original:
    """One file as a rewrite finds it, with what the rewrite may need to know besides."""

    root: Path
    path: str
    text: str
    resolution: Resolution
    rewritten: Mapping[str, str] = field(default_factory=dict)
    """What earlier rewrites made, by path. A rewrite that changes such a file starts from there."""

    def read(self, *paths: str) -> str:
        """The text of the first of these files that the tree has, or ""."""
        for path in paths:
            if path in self.rewritten:
                return self.rewritten[path]
            if (self.root / path).is_file():
                return cpp.read(self.root / path, MAX_BYTES)
        return ""


@dataclass(frozen=True, kw_only=True)
class Rewrite:
    """One change to oneDNN's source, made in copies that are compiled in place of the files."""

    name: str
    saves: str
    """Ends the note "so the library keeps ...", which is shown if the rewrite does not match."""
    places: dict[Version, tuple[str, ...]]
    """The files to change, under the first release that has them at those paths.

    A release older than every key does not get the rewrite. No files mean that upstream removed
    what the rewrite cuts.
    """
    change: Callable[[Original], dict[str, str] | None]
    """Called for each file. Gives new texts by path, or None if the file is not as expected."""
    relies_on: Callable[[Original], Iterable[str]]
    """The spans of upstream's text that `change` replaces or imitates. See `reviews`."""
    is_wanted: Callable[[Resolution], bool] = lambda resolution: True
    is_fixed: bool = False
    """Whether every selection that wants the rewrite gets the same texts.

    Such sources can stay in their unity groups. A text that varies would make its whole group
    compile again for each selection.
    """
    way_out: str = ""
    """Set only if the library would be wrong without the rewrite.

    A mismatch is then an error on any tree, and this is the hint that tells the user what to do.
    """
    caveat: Callable[[Path, Resolution], str] = lambda root, resolution: ""
    """A note for the user if the rewrite cuts less from this tree than the selection asks for."""

    def paths(self, release: str) -> tuple[str, ...]:
        reached = (since for since in self.places if since <= catalog.parse_version(release))
        return self.places.get(max(reached, default=(0, 0)), ())


def has_x86_kernels(resolution: Resolution) -> bool:
    """Whether the library has a CPU engine for x86-64, where upstream's ISA options apply."""
    return resolution.has_cpu and resolution.target.architecture.has_isa_options


def edited(text: str, edits: Mapping[str, str]) -> str:
    """`text` with each pattern replaced in turn, or "" unless each matches exactly once."""
    for pattern, replacement in edits.items():
        text, count = re.subn(pattern, replacement, text, flags=re.M)
        if count != 1:
            return ""
    return text


def as_arguments(parameters: str) -> str:
    """`int count, const float *data` gives `count, data`."""
    return ", ".join(re.findall(r"\w+(?=,|$)", parameters))
