"""A source on this machine, which takes the place of a download and fixes the release."""

import os.path
from dataclasses import dataclass
from pathlib import Path

from onednn_config.selection.model import Selection
from onednn_config.selection.source_release import with_release
from onednn_config.upstream.releases import Release
from onednn_config.util.errors import InputError


@dataclass(frozen=True)
class LocalSource:
    facts: Release
    path: Path | None
    """None for the tree in third_party/onednn/src, which is used unless another is given."""

    @property
    def release(self) -> str:
        return self.facts.version


def read_source(given: Path | None, selection: Selection) -> LocalSource | None:
    """What a build with `--source given` would use. An archive is unpacked, which takes seconds.

    Raises InputError if that is not oneDNN, or lacks one of the CMake options of `selection`.
    """
    if given and not os.path.exists(given):  # noqa: PTH110 (never raises)
        raise InputError(f"there is no folder or archive at {str(given)[:200]}", "Check the path.")
    facts = with_release(selection, given).source_facts
    return LocalSource(facts, given) if facts else None
