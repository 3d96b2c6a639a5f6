"""The plan: all that a build or an export needs to know, as data."""

import json
from dataclasses import asdict, dataclass


def is_header(path: str) -> bool:
    return path.endswith((".hpp", ".h"))


@dataclass(frozen=True)
class Link:
    """Why a source is compiled: `by` mentions `name`. A root has no `by`, only a reason."""

    by: str | None
    name: str


@dataclass(frozen=True, kw_only=True)
class Unit:
    """One run of the compiler."""

    sources: tuple[str, ...]
    text: str
    skeleton: str
    """The same, but with an #include for each rewritten source."""
    component: str
    role: str
    flags: tuple[str, ...]
    """Upstream's compiler and arguments."""
    options: tuple[str, ...] = ()
    """The -D flags of CMake options that it reads, and that its precompiled header does not."""
    config_header: str
    precompiled: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    """Where its rewritten sources would have found their neighbours."""
    size: int = 0
    """Characters of code."""

    @property
    def label(self) -> str:
        more = len(self.sources) - 1
        return self.sources[0] + (f" and {more} more" if more else "")


@dataclass(frozen=True, kw_only=True)
class Plan:
    units: tuple[Unit, ...]
    """The largest first, so that no core is left with it at the end."""
    headers: dict[str, str]
    """The generated public headers, by file name."""
    texts: dict[str, str]
    """Each source and header that is rewritten or generated."""
    options: dict[str, str]
    """Every option that the release declares, as it was configured."""
    link_flags: tuple[str, ...]
    libraries: tuple[str, ...]
    reasons: dict[str, Link]
    """For each source that is compiled."""
    components: dict[str, str]
    dependencies: tuple[tuple[str, str], ...]
    """Each component with one that it needs."""
    unused: tuple[str, ...]
    """The sources that upstream would compile too."""
    notes: tuple[str, ...]

    @property
    def rewritten_headers(self) -> dict[str, str]:
        return {path: text for path, text in self.texts.items() if is_header(path)}

    def as_json(self) -> str:
        return json.dumps(asdict(self), indent=1) + "\n"
