"""The plan: all that an export needs to know, as data."""

import json
from dataclasses import asdict, dataclass


def is_header(path: str) -> bool:
    """Whether the file is only ever included. Upstream splits one long source into `.cxx` files."""
    return path.endswith((".hpp", ".h", ".cxx"))


@dataclass(frozen=True)
class Link:
    """Why a source is compiled: the source `by` mentions `name`, which this source defines.

    Following `by` leads to a root, a source that is compiled for its own sake. A root's `by` is
    None, and its `name` is the reason in words.
    """

    by: str | None
    name: str


@dataclass(frozen=True, kw_only=True)
class Unit:
    """One run of the compiler, on a unity group of one or more sources."""

    sources: tuple[str, ...]
    text: str
    """The file to compile, which includes each source."""
    component: str
    role: str
    """How hard to optimise the unit. See `roles`."""
    flags: tuple[str, ...]
    """The compiler and its arguments, from upstream's build."""
    options: tuple[str, ...] = ()
    """The `-D` flags of CMake options that the sources read and the precompiled header does not."""
    config_header: str
    """The text of the dnnl_config.h that the unit sees. See `config_views`."""
    precompiled: tuple[str, ...] = ()
    """The headers that the unit takes from a precompiled header."""
    size: int = 0
    """The characters of code in the sources, as a measure of the time to compile them."""

    @property
    def label(self) -> str:
        more = len(self.sources) - 1
        return self.sources[0] + (f" and {more} more" if more else "")


@dataclass(frozen=True, kw_only=True)
class Plan:
    units: tuple[Unit, ...]
    """The largest first, so that a build does not end with one core on a long job."""
    headers: dict[str, str]
    """The generated public headers, by file name."""
    texts: dict[str, str]
    """The text of each source and header that is rewritten or generated, by path."""
    options: dict[str, str]
    """Every CMake option that the release declares, with the value that it was configured to."""
    libraries: tuple[str, ...]
    """What upstream's build would link to."""
    reasons: dict[str, Link]
    """Each source that is compiled, and why."""
    components: dict[str, str]
    """The component of each source that is compiled. See `components`."""
    dependencies: tuple[tuple[str, str], ...]
    """Pairs of components, in which the first needs the second."""
    unused: tuple[str, ...]
    """The sources that upstream's build would compile, and this plan does not."""
    notes: tuple[str, ...]

    def as_json(self) -> str:
        return json.dumps(asdict(self), indent=1) + "\n"
