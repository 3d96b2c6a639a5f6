"""Group sources into the units that the compiler is run on."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from onednn_config.plan.lookups import Name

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
    """Those that it defines or undefines."""
    header_macros: frozenset[str] = frozenset()
    """Those that its headers leave defined."""
    declares: frozenset[Name] = frozenset()
    misled_by: frozenset[Name] = frozenset()
    """What it must not see, since some word in it would then mean something else."""
    local_names: frozenset[str] = frozenset()
    """What it declares for itself alone, which another file may declare too."""
    aliases: frozenset[str] = frozenset()
    """Two files may both declare one: the compiler refuses them if they differ."""
    words: frozenset[str] = frozenset()
    renamable: frozenset[str] = frozenset()
    """The local names that no header mentions, so that a macro can set them apart."""


Group = tuple[Source, ...]


def text_of(group: Sequence[Source]) -> str:
    headers = dict.fromkeys(header for source in group for header in source.headers)
    hoisted = [f'#include "{header}"\n' for header in headers if len(group) > 1]
    return "".join([*hoisted, *(_section(group, place) for place in range(len(group)))])


def _section(group: Sequence[Source], place: int) -> str:
    """One source, which finds the macros as it would alone and leaves them as they were."""
    source, others = group[place], (*group[:place], *group[place + 1 :])
    renamed = {name for other in others for name in source.renamable & other.words}
    foreign = {name for other in others for name in source.macros & other.header_macros}
    saved = sorted(source.macros | renamed) if others else []
    lines = [f'#pragma push_macro("{name}")' for name in saved]
    lines += [f"#undef {name}" for name in sorted(foreign - source.header_macros)]
    lines += [f"#define {name} {name}_in_{place}" for name in sorted(renamed)]
    if source.text is None:
        lines.append(f'#include "{source.path}"')
    else:
        lines += [f'#line 1 "{source.path}"', source.text]
    lines += [f'#pragma pop_macro("{name}")' for name in saved]
    return "\n".join(lines) + "\n"


def _clash(later: Source, earlier: Source) -> bool:
    twice = {h for h, _ in later.unguarded - earlier.unguarded} & {h for h, _ in earlier.unguarded}
    repeated = later.aliases & earlier.aliases
    pairs = (later, earlier), (earlier, later)
    return (
        bool(twice or later.misled_by & earlier.declares)
        or any(not name.is_late for name in earlier.misled_by & later.declares)
        or any((one.local_names - one.renamable - repeated) & other.words for one, other in pairs)
    )


def _split(cell: list[Source]) -> Iterator[Group]:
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


def group(sources: Iterable[Source]) -> list[Group]:
    cells: dict[object, list[Source]] = {}
    for source in sorted(sources, key=lambda source: source.path):
        cells.setdefault((source.cell, source.component, source.settings), []).append(source)
    return [members for cell in cells.values() for members in _split(cell)]
