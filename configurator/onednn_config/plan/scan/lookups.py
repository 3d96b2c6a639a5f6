"""Find the declarations that would change what a source's words mean, if it came to see them.

In a unity group every source sees the others' headers. A name that those declare in a nearer
namespace, or bring in by `using namespace`, can hide the name that the source means:

    namespace impl { int round_up(int); }                    // The source's own header.
    namespace impl::cpu { int round_up(long); }              // Another source's header.
    namespace impl::cpu { int f() { return round_up(3); } }  // The source.

Alone, the source calls the first `round_up`. In the group it calls the second. At best such a
change is a compile error, and at worst, as here, it silently picks another overload. So `units`
keeps two sources apart if one `declares` a name that the other is `misled_by`.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from onednn_config.plan.scan.index import Index
from onednn_config.plan.scan.scanner import Facts, Scope

_INLINE_FUNCTION = re.compile(r"\binline [\w: ]+[ &*](\w+)\(")
_EVERYWHERE = ("#",)
"""The scope given to what ignores namespaces, like a macro: any other meaning conflicts with it."""


class Name(NamedTuple):
    """One meaning of a word. Two names with the same `word` and different `home`s compete."""

    word: str
    """An identifier, or one of its special uses: `word::`, `word<`, `#macro` or `type::member`."""
    scope: Scope
    """The namespace in which a lookup finds the name: its home, or one that is `using` its home."""
    home: Scope
    """The namespace that declares the name. For a macro, its text, and for `word<`, its header."""
    is_late: bool = False
    """Whether the name comes from a source, and not from a header.

    The group's hoisted headers and its earlier sources are read before it, and do not see it.
    """


_GLOBAL_USING = Name("using namespace", _EVERYWHERE, (), is_late=True)
"""Stands for any `using namespace` at the global scope of a source.

If Xbyak's or OpenCL's headers were read after one, their calls of `free` would find oneDNN's
function beside the C library's, and be ambiguous.
"""


def _used(facts: Facts, named: Scope) -> set[Scope]:
    """The namespaces that `using namespace named` may mean in a file: the name can be relative."""
    return {outer + named for outer in (*facts.scopes, *(other for _, other in facts.usings))}


class Lookups:
    """Says, for any file of `index`, which names it `declares` and which it is `misled_by`."""

    def __init__(self, index: Index, *, has_gpu: bool) -> None:
        self._index, self._has_gpu = index, has_gpu
        self.declares = cache(self._declares)
        self._threats = cache(self._threats_to)
        self._brought = cache(self._brought_by)
        self._written_by = {
            macro: functions
            for path in index.files
            for macro, text in index.facts(path).definitions.items()
            if (functions := _INLINE_FUNCTION.findall(text))
        }
        own = {path: set(self._own(path)) for path in index.files}
        homes: dict[str, set[Scope]] = {}
        for name in set().union(*own.values()):
            homes.setdefault(name.word, set()).add(name.home)
        # Keep only the contested names. A word with one meaning in the whole tree cannot be
        # mistaken.
        self._contested = {
            path: frozenset(name for name in names if len(homes[name.word]) > 1)
            for path, names in own.items()
        }
        self._by_word: dict[str, set[Name]] = {}
        for path in index.files:
            for name in self._brought(path):
                self._by_word.setdefault(name.word, set()).add(name)

    def lasting_macros(self, path: str) -> dict[str, str]:
        """The macros that a header leaves defined. A source has none: `units` undoes its macros."""
        return {} if path.endswith(".cpp") else self._index.facts(path).definitions

    def _own(self, path: str) -> Iterator[Name]:
        """The names that the text of `path` declares, without those of its headers."""
        facts = self._index.facts(path)
        named = [(scope[-1], scope[:-1], True) for scope in facts.scopes if scope]
        named += (
            (item.path[0], item.scope, item.is_type)
            for item in facts.items
            if not (item.path[1:] or item.is_pasted or item.path[0].isupper())
        )
        named += (
            (function, item.scope, False)
            for item in facts.items
            for function in self._written_by.get(item.path[0], ())
        )
        for word, scope, has_members in named:
            yield Name(word, scope, scope)
            # Before `::`, a lookup finds only a type or a namespace.
            if has_members:
                yield Name(f"{word}::", scope, scope)
        # A call such as `f<float>(x)` lets `x` convert, so templates of one name from two headers
        # may tie, even in one namespace.
        for item in () if path.endswith(".cpp") else facts.items:
            if item.has_body and not (item.is_type or item.path[1:]):
                yield Name(f"{item.path[0]}<", item.scope, (path,))
        for macro, text in self.lasting_macros(path).items():
            yield Name(f"#{macro}", _EVERYWHERE, tuple(text.split()))
        # A member cannot be both specialised and instantiated in one unit.
        for item in facts.items if path.endswith(".cpp") else ():
            if item.explicit and item.path[1:]:
                yield Name("::".join(item.path), _EVERYWHERE, (item.explicit,))

    def _brought_by(self, path: str) -> frozenset[Name]:
        """The contested names that one file declares, or brings in by its `using namespace`."""
        facts = self._index.facts(path)
        lasting = [(at, _used(facts, named)) for at, named in facts.usings if at is not None]
        seen = (n for p in self._index.closure(path) if lasting for n in self._contested[p])
        used = (n._replace(scope=at) for n in seen for at, homes in lasting if n.home in homes)
        is_late = path.endswith(".cpp")
        marks = [_GLOBAL_USING] if is_late and any(at == () for at, _ in lasting) else []
        names = (*self._contested[path], *used, *marks)
        return frozenset(name._replace(is_late=is_late) for name in names)

    def _declares(self, path: str) -> frozenset[Name]:
        """The contested names that `path` sees when it is compiled alone."""
        return frozenset[Name]().union(*map(self._brought, self._index.closure(path)))

    def _threats_to(self, path: str) -> frozenset[Name]:
        """The names, not seen by `path` alone, that could take over one of the words in its text.

        A threat has another home than the name that the file means, and is found in a namespace
        that the file searches, at least as deeply nested as that of the name meant.
        """
        facts, seen = self._index.facts(path), self.declares(path)
        inherited = (
            _used(other, named)
            for other in map(self._index.facts, self._index.closure(path))
            for at, named in other.usings
            if at in facts.scopes
        )
        reach = facts.scopes.union(*(_used(facts, named) for _, named in facts.usings), *inherited)
        threats: set[Name] = set()
        for word in facts.unqualified & self._by_word.keys():
            reached = {name for name in self._by_word[word] if name.scope in reach}
            if meant := reached & seen:
                homes = {name.home for name in meant}
                nearest = max(len(n.scope) * (n.scope == n.home in facts.scopes) for n in meant)
                threats |= {n for n in reached if n.home not in homes and len(n.scope) >= nearest}
        for name in self._contested[path]:
            if name.scope == _EVERYWHERE:
                threats |= self._by_word[name.word]
        known = {name[:3] for name in seen}
        is_source = path.endswith(".cpp")
        return frozenset(n for n in threats if n[:3] not in known and (is_source or not n.is_late))

    def _includes_opencl(self, headers: Iterable[str]) -> bool:
        return any("cl_device_id" in self._index.facts(header).words for header in headers)

    def misled_by(self, source: str, hoisted: Iterable[str]) -> frozenset[Name]:
        """The names that `source` must not see, lest its own code or a header's change meaning.

        The `hoisted` headers are read ahead of every source of a group. Any other header is read
        after the earlier sources, where Xbyak's and OpenCL's cannot bear a `_GLOBAL_USING`.
        """
        closure = self._index.closure
        threats = frozenset[Name]().union(*map(self._threats, closure(source)))
        late = closure(source).difference([source], *map(closure, hoisted))
        is_foreign = any(("Xbyak",) in self._index.facts(header).scopes for header in late)
        if self._has_gpu and self._includes_opencl(late):
            is_foreign |= not self._includes_opencl(closure(source) - late - {source})
        return (threats - self.declares(source)).union([_GLOBAL_USING] if is_foreign else [])
