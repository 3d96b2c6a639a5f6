"""What a rewrite is."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from onednn_config import catalog
from onednn_config.catalog import Version
from onednn_config.model import Resolution


@dataclass(frozen=True)
class Original:
    """One file that a rewrite is given."""

    root: Path
    path: str
    text: str
    resolution: Resolution


@dataclass(frozen=True, kw_only=True)
class Rewrite:
    """Generated copies of some sources, which are compiled in their place."""

    name: str
    saves: str
    places: dict[Version, tuple[str, ...]]
    """Its files, by the first release that has them there."""
    change: Callable[[Original], dict[str, str] | None]
    """New texts by path, or None if the file lacks what the rewrite looks for."""
    is_wanted: Callable[[Resolution], bool] = lambda resolution: True
    is_fixed: bool = False
    """Its texts are the same in every selection, so they can stay in their unity groups."""
    way_out: str = ""
    """If the library would be wrong without it: what to do where it does not match."""
    caveat: Callable[[Path, Resolution], str] = lambda root, resolution: ""
    """A note for the user if the rewrite cuts less from this tree than the selection asks for."""

    def paths(self, release: str) -> tuple[str, ...]:
        reached = (since for since in self.places if since <= catalog.parse_version(release))
        return self.places.get(max(reached, default=(0, 0)), ())


def has_x86_kernels(resolution: Resolution) -> bool:
    return resolution.has_cpu and resolution.target.architecture.has_isa_options
