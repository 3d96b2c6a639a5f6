"""Put sources into unity groups, and write the text that compiles a group as one file.

oneDNN's sources share heavy headers, and a group parses those once for all of its members. A group,
with its text and flags, becomes a `plan.Unit`: one run of the compiler.

Sources are first sorted by cell, component and `Settings`, all of which a group must share. Each
then joins the first group that has room, and that holds no source which it clashes with. Upstream
wrote each file to be compiled alone, so most of this module keeps one file's macros and names from
changing the meaning of another.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from onednn_config.plan.scan.lookups import Name

MAX_GROUP_SIZE = 400_000
"""The most characters of code in a group. It keeps a job near 2 GB, and the cores evenly loaded."""


@dataclass(frozen=True)
class Settings:
    """What sources must share to be compiled together."""

    flags: tuple[str, ...]
    role: str
    config_header: str
    """The sources' view of dnnl_config.h. See `config_views`."""
    precompiled: tuple[str, ...]
    """The heavy headers that the sources share, to be precompiled."""


@dataclass(frozen=True, kw_only=True)
class Source:
    """What grouping needs to know about one source. `sources.Describer` works it out."""

    path: str
    component: str
    settings: Settings
    cell: tuple[str, ...]
    """A label for the sources that may share a group.

    A cell is meant to hold sources that are needed together whatever the selection, such as those
    that only forward pooling reaches. Its groups then stay the same when another primitive is
    added, and their objects come from the cache.
    """
    size: int
    text: str | None = None
    """The rewritten or generated text, which is compiled in place of the file."""
    cautious_text: str | None = None
    """A less changed text, which `alone` takes in place of `text`."""
    headers: tuple[str, ...] = ()
    """The headers to hoist: to include ahead of the whole group.

    There, no source's `using namespace` can change what their words mean.
    """
    unguarded: frozenset[tuple[str, str]] = frozenset()
    """The source's headers that have no include guard, each with the file that includes it."""
    macros: frozenset[str] = frozenset()
    """The macros that the source itself defines or undefines."""
    header_macros: frozenset[str] = frozenset()
    """The macros that the source's headers leave defined."""
    declares: frozenset[Name] = frozenset()
    """The names with several meanings in the tree that the source and its headers declare."""
    misled_by: frozenset[Name] = frozenset()
    """The names that the source must not see, since a word in it would then mean something else."""
    local_names: frozenset[str] = frozenset()
    """The names that the source declares for itself alone, which another may declare too."""
    aliases: frozenset[str] = frozenset()
    """The source's `using` aliases and `extern` prototypes.

    Two sources may safely repeat one of these, because the compiler refuses them if they differ.
    """
    specialises: frozenset[tuple[str, str]] = frozenset()
    """Each class template and member function of which the source defines a special case."""
    words: frozenset[str] = frozenset()
    renamable: frozenset[str] = frozenset()
    """The `local_names` that a macro can safely rename, as no header or other source uses them."""


Group = tuple[Source, ...]


def text_of(group: Sequence[Source]) -> str:
    """The C++ that compiles `group` as one file: the shared headers, and then each source.

    The file lies in a folder at the top of the tree. It includes the headers that are precompiled
    too, so that the compiler makes the same code with and without a precompiled header.

    In the example, a.cpp and b.cpp both include shared.hpp, and each has a static `helper`.

    Before:  static int helper() { return 1; }  // a.cpp
             static int helper() { return 2; }  // b.cpp
    After:   #include "../shared.hpp"
             #pragma push_macro("helper")
             #define helper helper_in_0
             #include "../a.cpp"
             #pragma pop_macro("helper")
             // The same for b.cpp, with helper_in_1.
    """
    shared = (header for source in group for header in source.headers if len(group) > 1)
    headers = dict.fromkeys([*group[0].settings.precompiled, *shared])
    hoisted = [f'#include "../{header}"\n' for header in headers]
    return "".join([*hoisted, *(_section(group, place) for place in range(len(group)))])


def _section(group: Sequence[Source], place: int) -> str:
    """The lines for one source, which sees macros as it would alone, and leaves them unchanged."""
    source, others = group[place], (*group[:place], *group[place + 1 :])
    renamed = {name for other in others for name in source.renamable & other.words}
    foreign = {name for other in others for name in source.macros & other.header_macros}
    saved = sorted(source.macros | renamed) if others else []
    lines = [f'#pragma push_macro("{name}")' for name in saved]
    lines += [f"#undef {name}" for name in sorted(foreign - source.header_macros)]
    lines += [f"#define {name} {name}_in_{place}" for name in sorted(renamed)]
    lines.append(f'#include "../{source.path}"')
    lines += [f'#pragma pop_macro("{name}")' for name in saved]
    return "\n".join(lines) + "\n"


def _clash(later: Source, earlier: Source) -> bool:
    """Whether two sources cannot share a group, in this order.

    They clash if a header without a guard would be read twice, if either would be misled by what
    the other declares, or if one mentions a local name of the other that cannot be renamed. The
    later source's headers can mislead the earlier source too, because they are hoisted. And C++
    forbids a special case of a template after code that has already used the general one.
    """
    twice = {h for h, _ in later.unguarded - earlier.unguarded} & {h for h, _ in earlier.unguarded}
    repeated = later.aliases & earlier.aliases
    pairs = (later, earlier), (earlier, later)
    return (
        bool(twice or later.misled_by & earlier.declares)
        or any(earlier.words.issuperset(names) for names in later.specialises)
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
    """Put `sources` into unity groups. The order in which they are given makes no difference."""
    cells: dict[object, list[Source]] = {}
    for source in sorted(sources, key=lambda source: source.path):
        cells.setdefault((source.cell, source.component, source.settings), []).append(source)
    return [members for cell in cells.values() for members in _split(cell)]


def alone(source: Source) -> Group:
    """A group in which `source` is compiled as upstream does: with no precompiled header."""
    plain = replace(source.settings, precompiled=())
    return (replace(source, text=source.cautious_text or source.text, settings=plain),)
