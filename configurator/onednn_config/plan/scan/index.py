"""Work out which source files a piece of code needs, from includes and names alone.

Say that pool.cpp includes blocks.hpp and mentions `choose_block`, which that header declares and
blocks.cpp defines. Then pool.cpp needs blocks.cpp. Needs also pass through headers: code that
mentions a class, an inline function or a macro needs whatever that one's text mentions. To mention
a class is to need every source that defines one of its members.

This predicts what the linker would ask for, without compiling anything.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

from onednn_config.plan.scan import scanner

Declaration = tuple[str, str]
"""A header, and a name that it declares."""

_FRAGMENTS = (".cxx", ".cpp")
"""The endings of included files that hold definitions, and count as part of their includer."""
_MOSTLY_STANDARD = {"min", "max"}
"""Names that create no need, because a mention nearly always means the standard function.

The GPU's generators declare their own, but code that uses those needs their source for other names
anyway.
"""


def _own_header(source: str) -> str:
    return f"{source.rpartition('.')[0]}.hpp"


class Index:
    """The include and name graph of the `sources` of a tree. Paths are relative to `root`.

    `folders` are searched for includes, and `texts` stand in for files of the tree. Code is not
    read if its `#if` is false, given the macros that are known to be `undefined` or `defined`.
    """

    def __init__(
        self,
        root: Path,
        sources: Iterable[str],
        folders: Iterable[str],
        texts: Mapping[str, str],
        undefined: frozenset[str] = frozenset(),
        defined: frozenset[str] = frozenset(),
    ) -> None:
        self.root = root
        self.sources = sorted(sources)
        self._folders = list(folders)
        self._texts = texts
        self._undefined, self._defined = undefined, defined
        self.facts = cache(self._facts)
        self._is_file = cache(lambda path: (root / path).is_file())
        self.includes = cache(self._includes)
        self.closure = cache(self._closure)
        # For each name, the headers that declare it, each with the words of its declaration.
        self._declared: dict[str, dict[str, frozenset[str]]] = {}
        self._types: set[Declaration] = set()
        # Each type's header, name and namespace.
        self._homes: set[tuple[str, str, scanner.Scope]] = set()
        self._prototypes: set[Declaration] = set()
        self._definers: dict[Declaration, set[str]] = {}
        self.needs_of = cache(self._needs_of)
        self._uses = cache(self._uses_of)
        self.files = sorted({path for source in self.sources for path in self.closure(source)})
        # The prototypes again, by namespace and name.
        self._announced: dict[tuple[scanner.Scope, str], set[Declaration]] = {}
        for path in self.files:
            self._declare(path)
        for source in self.sources:
            for declaration in self._defined_by(source):
                self._definers.setdefault(declaration, set()).add(source)
        for function in (self._prototypes - self._types) & self._definers.keys():
            self._definers[function] = self._likeliest(function[0], self._definers[function])

    def text(self, path: str) -> str:
        return self._texts.get(path) or (self.root / path).read_text(errors="replace")

    def _facts(self, path: str) -> scanner.Facts:
        return scanner.read(self.text(path), self._undefined, self._defined)

    def locate(self, includer: str, name: str) -> str | None:
        """The file that `#include "name"` means in `includer`, or None if it is not in the tree."""
        for folder in (includer.rpartition("/")[0], *self._folders):
            path = os.path.normpath(f"{folder}/{name}")
            if self._is_file(path):
                return path
        return None

    def _includes(self, path: str) -> frozenset[str]:
        found = (self.locate(path, name) for name in self.facts(path).includes)
        return frozenset(header for header in found if header)

    def _closure(self, path: str) -> frozenset[str]:
        """The file and all that it includes, directly or not, under any condition that may hold."""
        seen, fresh = {path}, {path}
        while fresh := {h for file in fresh for h in self.includes(file)} - seen:
            seen |= fresh
        return frozenset(seen)

    def parts(self, source: str) -> list[str]:
        """`source` and the `_FRAGMENTS` that it includes."""
        return sorted(p for p in self.closure(source) if p == source or p.endswith(_FRAGMENTS))

    def items(self, source: str) -> Iterator[scanner.Item]:
        for part in self.parts(source):
            yield from self.facts(part).items

    def _declare(self, header: str) -> None:
        """Record what `header` declares. If it is a source, only its prototypes count."""
        facts, is_source = self.facts(header), header.endswith(_FRAGMENTS)
        named = [] if is_source else list(facts.macros.items())
        for item in facts.items:
            name = item.path[0]
            if item.is_type and item.has_body and not is_source:
                self._types.add((header, name))
                self._homes.add((header, name, item.scope))
            elif item.is_type or (is_source and not self._announces(header, item)):
                continue
            elif not item.has_body:
                self._prototypes.add((header, name))
                self._announced.setdefault((item.scope, name), set()).add((header, name))
            named.append((name, item.words))
            if name.isupper() and not item.is_type:
                named += ((function, item.words) for function in self._specialised(header, name))
        for name, words in named:
            headers = self._declared.setdefault(name, {})
            headers[header] = headers.get(header, frozenset()) | words

    def _announces(self, source: str, item: scanner.Item) -> bool:
        """Whether `item` is a prototype that `source` writes itself, for a function elsewhere."""
        is_prototype = not (item.has_body or item.is_static or item.is_anonymous or item.path[1:])
        return is_prototype and not any(
            other.has_body and other.path == item.path for other in self.facts(source).items
        )

    def _specialised(self, header: str, macro: str) -> Iterator[str]:
        """The function templates that a use of `macro` in `header` specialises.

        They are taken to be those that the macro's text names, and that its own header declares.
        """
        for facts in map(self.facts, self.closure(header)):
            if "template" in (words := facts.macros.get(macro, ())):
                functions = (i.path[0] for i in facts.items if not (i.is_type or i.has_body))
                yield from (name for name in functions if name in words)

    def visible(self, names: Iterable[str], path: str) -> set[Declaration]:
        """The declarations of `names` that the file at `path` can see."""
        seen = self.closure(path)
        return {(h, name) for name in names for h in self._declared.get(name, ()) if h in seen}

    def _defined_by(self, source: str) -> Iterator[Declaration]:
        """The declarations that `source` defines. A member counts as defining its class."""
        for item in self.items(source):
            if item.is_type or item.is_static:
                continue
            is_function = item.has_body and not item.is_anonymous and not item.path[1:]
            # A source need not include the header that declares its function, so look for a
            # prototype of that name in the same namespace, in any file.
            if is_function and not self.visible(item.path, source) & self._prototypes:
                yield from self._announced.get((item.scope, item.path[0]), ())
            types = (self.visible([name], source) & self._types for name in item.path[:-1])
            if owners := next(filter(None, types), None):
                # The source may also see a class of the same name in another namespace, so prefer
                # the class in the definition's own namespace.
                yield from {each for each in owners if (*each, item.scope) in self._homes} or owners
            elif len(item.path) == 1 or not item.path[-2].endswith("_t"):
                found = self.visible(item.path[-1:], source) | {
                    (_own_header(source), item.path[-1])
                }
                yield from found & self._prototypes

    def _likeliest(self, header: str, sources: set[str]) -> set[str]:
        """Those of `sources` that most likely define a function which `header` declares.

        Overloads are not told apart, so several sources can seem to define one function.
        """
        return (
            {s for s in sources if _own_header(s) == header}
            or {s for s in sources if header in self.includes(s)}
            or sources
        )

    def _uses_of(self, declaration: Declaration) -> set[Declaration]:
        """The other declarations that the text of `declaration` mentions."""
        header, name = declaration
        return self.visible(self._declared[name][header], header)

    def needs(self, names: Iterable[str], path: str) -> dict[str, str]:
        """The sources that code in `path` needs if it mentions `names`, each with one reason."""
        seen = self.visible(names, path)
        fresh = seen
        while fresh := {used for d in fresh for used in self._uses(d)} - seen:
            seen = seen | fresh
        defined = sorted(seen & self._definers.keys(), reverse=True)
        defined = [each for each in defined if each[1] not in _MOSTLY_STANDARD]
        return {s: d[1] for d in defined for s in sorted(self._definers[d]) if s != path}

    def _needs_of(self, source: str) -> dict[str, str]:
        words = {word for part in self.parts(source) for word in self.facts(part).words}
        return self.needs(words, source)

    def unguarded(self, source: str) -> frozenset[tuple[str, str]]:
        """Each header of `source` that cannot be included twice, with the file that includes it."""
        return frozenset(
            (header, includer)
            for includer in self.closure(source)
            for header in self.includes(includer)
            if not self.facts(header).is_guarded and self.facts(header).items
        )

    def local_names(self, source: str) -> tuple[frozenset[str], frozenset[str]]:
        """The names that `source` declares and its headers do not, and those that can be renamed.

        A name can be renamed by a macro if it is static, a type or in an unnamed namespace, and no
        included header mentions it.
        """
        facts = self.facts(source)
        items = [item for item in facts.items if len(item.path) == 1]
        names = {item.path[0] for item in items}
        names -= {name for _, name in self.visible(names, source)}
        renamable = names & {
            item.path[0] for item in items if item.is_static or item.is_type or item.is_anonymous
        }
        # The source's own header may declare the name, even if the source does not include it.
        own_header = _own_header(source)
        renamable = {name for name in renamable if (own_header, name) not in self._prototypes}
        for header in self.closure(source) - {source}:
            renamable -= self.facts(header).words
        return frozenset(names), frozenset(renamable)

    def exported_sources(self) -> set[str]:
        """The sources that define something which a header marks for export with `DNNL_API`."""
        return {
            source
            for (header, name), sources in self._definers.items()
            if "DNNL_API" in self._declared[name][header]
            for source in sources
        }
