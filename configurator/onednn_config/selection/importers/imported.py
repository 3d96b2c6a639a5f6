"""What an importer is asked, and what it answers."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from onednn_config.selection import choices
from onednn_config.selection.model import Selection
from onednn_config.upstream import catalog, releases

_MAX_LISTED = 60


@dataclass(frozen=True)
class Request:
    trim: bool
    flags: Mapping[str, object]
    """The settings that the user gave, which replace what the inputs say."""
    asked: Selection
    """The same, read."""

    @classmethod
    def of(cls, trim: bool, flags: Mapping[str, object]) -> "Request":
        given = {key: value for key, value in flags.items() if value not in (None, {})}
        return cls(trim, given, choices.apply(Selection(), given))

    @property
    def onednn(self) -> str | None:
        return self.asked.onednn


@dataclass(frozen=True)
class Imported:
    """A selection, why each of its primitives is there, and what the user should know."""

    selection: Selection
    comments: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    runs: Counter[tuple[str, str]] = field(default_factory=Counter, compare=False)
    """How often each primitive ran on each CPU implementation."""
    may_call_blas: bool = field(default=True, compare=False)
    """False if the input shows a program's work, and no call of a BLAS function in it."""


def missing_from(release: str, selection: Selection) -> list[str]:
    """What `selection` names that `release` does not have."""
    return [c.name for c in selection.named_choices if not releases.named(release).has(c)]


def with_release(selection: Selection, request: Request) -> Selection:
    """Set the release that was asked for, or a pinned one if the present one lacks something."""
    if request.onednn:
        return replace(selection, onednn=request.onednn)
    for release in (selection.onednn, *releases.PREFERRED):
        if not missing_from(release or catalog.DEFAULT_RELEASE, selection):
            return replace(selection, onednn=release)
    return selection  # No release has it all, and the resolver says which part is missing.


def listing(names: Iterable[str]) -> str:
    """Names from someone's file, safe to print and short enough to read."""
    ordered = sorted(set(names))
    shown = [name[:80] if name.isprintable() else ascii(name[:80]) for name in ordered]
    rest = len(shown) - _MAX_LISTED
    return ", ".join(shown[:_MAX_LISTED]) + (f" and {rest} more" if rest > 0 else "")
