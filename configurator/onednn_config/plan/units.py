"""Group sources into the units that the compiler is run on."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import starmap
from pathlib import Path

_BLAMED = re.compile(r"^(.+\.cpp):\d+(?::\d+: (?:(?:fatal )?error| +required from)|[,:]$)", re.M)

MAX_GROUP_SIZE = 400_000
"""Characters of code in a unity group. It keeps a job near 2 GB and the cores evenly loaded."""


@dataclass(frozen=True)
class Settings:
    """What sources must share to be compiled together."""

    flags: tuple[str, ...]
    role: str
    config_header: str
    precompiled: tuple[str, ...]
    """Headers that every one of them includes, to precompile."""


@dataclass(frozen=True, kw_only=True)
class Source:
    path: str
    component: str
    settings: Settings
    cell: tuple[str, ...]
    """Sources of one cell are needed together, whatever the selection."""
    size: int
    text: str | None = None
    """Compiled in place of the file."""
    cautious_text: str | None = None
    """Tried if `text` does not compile."""
    headers: tuple[str, ...] = ()
    """Included ahead of the whole group, before any file's `using namespace` can reach them."""
    unguarded: frozenset[tuple[str, str]] = frozenset()
    """Its headers that have no include guard, each with what includes it."""
    macros: frozenset[str] = frozenset()
    local_names: frozenset[str] = frozenset()
    """What it declares for itself alone, which another file may declare too."""
    aliases: frozenset[str] = frozenset()
    """Two files may both declare one: the compiler refuses them if they differ."""
    words: frozenset[str] = frozenset()
    renamable: frozenset[str] = frozenset()
    """The local names that no header mentions, so that a macro can set them apart."""


@dataclass(frozen=True)
class Unit:
    sources: tuple[Source, ...]

    @property
    def settings(self) -> Settings:
        return self.sources[0].settings

    @property
    def size(self) -> int:
        return sum(source.size for source in self.sources)

    @property
    def label(self) -> str:
        more = len(self.sources) - 1
        first = self.sources[0]
        path = Path(first.path).name if first.path.startswith("/") else first.path
        return path + (f" and {more} more" if more else "")

    @cached_property
    def text(self) -> str:
        headers = dict.fromkeys(h for source in self.sources for h in source.headers)
        hoisted = [f'#include "{header}"\n' for header in headers if len(self.sources) > 1]
        return "".join([*hoisted, *starmap(self._section, enumerate(self.sources))])

    def _section(self, place: int, source: Source) -> str:
        others = [other for other in self.sources if other is not source]
        renamed = {name for other in others for name in source.renamable & other.words}
        lines = [f"#define {name} {name}_in_{place}" for name in sorted(renamed)]
        if source.text is None:
            lines.append(f'#include "{source.path}"')
        else:
            lines += [f'#line 1 "{source.path}"', source.text]
        lines += [f"#undef {name}" for name in sorted(source.macros | renamed)]
        return "\n".join(lines) + "\n"

    def fallback(self, errors: str) -> list["Unit"]:
        """What to compile after this unit failed with the compiler's messages `errors`.

        The files that they blame are set apart. If that cannot help, all are compiled one by one,
        the way upstream does.
        """
        blamed = set(_BLAMED.findall(errors))
        apart = tuple(s for s in self.sources if any(file.endswith(s.path) for file in blamed))
        if 0 < len(apart) < len(self.sources):
            return [Unit(tuple(s for s in self.sources if s not in apart)), Unit(apart)]
        plain = [
            replace(
                source,
                text=source.cautious_text or source.text,
                settings=replace(source.settings, precompiled=()),
            )
            for source in self.sources
        ]
        return [] if tuple(plain) == self.sources[:1] else [Unit((source,)) for source in plain]


def _clash(first: Source, second: Source) -> bool:
    twice = {h for h, _ in first.unguarded - second.unguarded} & {h for h, _ in second.unguarded}
    repeated = first.aliases & second.aliases
    pairs = (first, second), (second, first)
    return bool(twice) or any(
        (one.local_names - one.renamable - repeated) & other.words for one, other in pairs
    )


def _split(cell: list[Source]) -> Iterator[tuple[Source, ...]]:
    groups: list[list[Source]] = []
    for source in cell:
        for group in groups:
            fits = source.size + sum(member.size for member in group) <= MAX_GROUP_SIZE
            if fits and not any(_clash(source, member) for member in group):
                group.append(source)
                break
        else:
            groups.append([source])
    return map(tuple, groups)


def group(sources: Iterable[Source]) -> list[Unit]:
    """Unity groups, the largest first so that no core is left with it at the end."""
    cells: dict[object, list[Source]] = {}
    for source in sorted(sources, key=lambda source: source.path):
        cells.setdefault((source.cell, source.component, source.settings), []).append(source)
    units = [Unit(members) for cell in cells.values() for members in _split(cell)]
    return sorted(units, key=lambda unit: -unit.size)
