"""Read one C++ file for what it includes, declares, defines and mentions.

This is a guess from the text, not a parse. It leans on oneDNN's formatting, in which whatever
stands at namespace scope starts in the first column. If the guess misses a source, the link fails,
and the error names `--compile all`. For example, this code gives one `Item`:

    namespace cpu {
    status_t pool_t::init() { return choose_block(); }
    }

Its `path` is ("pool_t", "init"), its `scope` is ("cpu",), and `choose_block` is among its `words`.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace

from onednn_config.upstream import cpp

Scope = tuple[str, ...]
"""A namespace, as its names from the outermost in. Unnamed namespaces are left out."""
STREAM_OPERATOR = "operator<<"

_DEFINE = re.compile(r"[ \t]*#[ \t]*(define|undef)[ \t]+(\w+)(.*)", re.S)
_BRACE = re.compile(r"namespace\b *([\w:]*)\s*\{|[{}]")
_USING = re.compile(r"using namespace (?:::)?([\w:]+);")
_NAMESPACE_MACRO = re.compile(r"^([A-Z]+)_NAMESPACE_(START|END)$|\b([A-Z]+)_NAMESPACE\b", re.M)
_OPENING = re.compile(r"namespace \w+ \{")
_TOKEN = re.compile(r"[\w.:>#]+<?")
_UNQUALIFIED = re.compile(r"(?<![\w.:>#])[A-Za-z_]\w+(?:::|<)?")
_STREAMS = re.compile(r"<<(?<=(?:ss|ut|os|am) <<)")
"""A `<<` after a name that ends like a stream's (`oss`, `out`, `stream`), and so is no shift."""
_GUARD = re.compile(r"^#pragma once|^#ifndef (\w+)\s+#define \1\b", re.M)
_WORD = re.compile(r"[A-Za-z_]\w+")
_BREAK = re.compile(r"(?<=[;{}])\s*\n(?=[A-Za-z_])(?!(?:public|private|protected)\b)")
"""The gap between two items: the end of a statement or block, then a word in the first column."""
_ANGLES = re.compile(r"<[^<>;{}]*>")
_DECORATION = re.compile(
    r"\b(?:__attribute__\s*\(\(.*?\)\)|alignas\(\w+\)|DNNL_API\b|REG_\w+_P\b|template\b)"
)
_EXPLICIT = re.compile(r"template <>|template(?=\s+\w)|")
_STREAMING = re.compile(r"operator\s*<<")
_WRAPPER = re.compile(r"^REG_\w+_ISA\(")
_TYPE = re.compile(r"\s*(?:typedef\s+)?(?:enum\s+class|struct|class|union|enum)\s+([\w:\s]+)")
_ALIAS = re.compile(r"\s*using\s+(\w+)\s*=|\s*typedef\b[^;{(]*?(\w+)\s*;")
_DECLARATOR = re.compile(r"((?:\w+\s*::\s*)*(?:operator\b[^(]*|~?\w+))\s*[(=\[;{]")
_PASTED = re.compile(r"\n([A-Z_]+)\((?:[\w *]+, )?([a-z]\w+)\)")
"""A use of a macro that builds a name from one word, both to declare it and to define it.

The built name never appears in the text, so the word stands for it.
"""
_PARSES_ENUM = re.compile(r"^GPU_DEFINE_PARSE_ENUM\((\w+),\s*(\w+)\)", re.M)
"""A use of a macro that writes inline functions.

It has no semicolon, so the declaration after it would be read as part of it, and be lost.
"""
_NUMBERS = re.compile(r"^[-+\d][-+.,e\d]*\n", re.M)
"""Lines of a table of numbers, which name nothing and cost little to compile."""
_REPEATABLE = re.compile(r"^using (\w+) =|^extern +\w+ (\w+)\([^{;]*;", re.M)
_QUALIFIED = re.compile(r"\w+(?:::\w+)+")


@dataclass(frozen=True)
class Item:
    """One declaration or definition at namespace scope."""

    path: tuple[str, ...]
    """The qualified name as it is written: ("conv_t", "pd_t", "init")."""
    is_type: bool
    has_body: bool
    is_static: bool
    words: frozenset[str]
    """Every identifier in the item, its body included."""
    scope: Scope = ()
    is_anonymous: bool = False
    """Whether the item is inside an unnamed namespace."""
    is_pasted: bool = False
    """Whether a macro builds the item's real name. See `_PASTED`."""
    explicit: str = ""
    """'template' for an explicit instantiation, and 'template <>' for a specialisation."""


@dataclass(frozen=True)
class Facts:
    """What one file's own text says. The files that it includes have facts of their own."""

    includes: tuple[str, ...]
    sure_includes: tuple[str, ...]
    """The includes that are certain to be read: they stand under no `#if` that might be false."""
    items: tuple[Item, ...]
    macros: dict[str, frozenset[str]]
    """Each macro that the file defines, with the identifiers in its text."""
    words: frozenset[str]
    code_size: int
    defines_before_includes: bool
    """Whether a `#define` comes before an `#include`.

    Such a file may configure its headers, so it cannot share them with a group.
    """
    is_guarded: bool
    aliases: frozenset[str]
    """The names of the file's `using` aliases and `extern` prototypes, which C++ lets repeat."""
    definitions: dict[str, str]
    """The text of each macro that is still defined at the end of the file."""
    undefines: frozenset[str]
    scopes: frozenset[Scope]
    """The namespaces that the file opens."""
    usings: frozenset[tuple[Scope | None, Scope]]
    """For each `using namespace`, its own scope (None in a function) and the one that it names."""
    unqualified: frozenset[str]
    """The words that the compiler looks up through the enclosing scopes.

    A word keeps a `::` or `<` that follows it, since that changes what the lookup can find.
    """


def words_in(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text))


def without_templates(text: str) -> str:
    while (shorter := _ANGLES.sub("", text)) != text:
        text = shorter
    return text


def _item(chunk: str) -> Item | None:
    """The item in `chunk`, the text between two `_BREAK`s, or None if it declares nothing."""
    if chunk.startswith(("namespace", "using namespace", "static_assert", "assert_")):
        return None
    head = _STREAMING.sub("operator STREAM", chunk[:600])
    head = _DECORATION.sub("", without_templates(_WRAPPER.sub("", head)))
    if alias := _ALIAS.match(head):
        name, is_type = alias[1] or alias[2], True
    elif (kind := _TYPE.match(head)) and (
        " : " in kind[1] or not head[kind.end() :].startswith(("(", "*", "&"))
    ):
        name, is_type = re.split(r"(?<!:):(?!:)|\bfinal\b", kind[1])[0], True
    elif declarator := _DECLARATOR.search(head):
        name, is_type = declarator[1], False
        if not head[: declarator.start()].strip() and "::" not in name:
            # A macro writes the signature, and the member's name is among its arguments.
            member = _QUALIFIED.search(head.partition(")")[0])
            name = member[0] if member else name
    else:
        return None
    path = tuple(part.strip().replace(" STREAM", "<<") for part in name.split("::"))
    has_body = "{" in chunk or bool(alias)
    if path == ("enum",):
        return None
    is_static, explicit = head.lstrip().startswith("static "), _EXPLICIT.findall(chunk[:20])[0]
    return Item(path, is_type, has_body, is_static, words_in(chunk), explicit=explicit)


class _Namespaces:
    """Which namespace each offset of a file's code is in."""

    def __init__(self, body: str) -> None:
        self._offsets, self._names = [0], [list[str]()]
        opened: list[str | None] = []
        for brace in _BRACE.finditer(body):
            if brace[0] != "}":
                opened.append(name := brace[1])
            else:
                name = opened.pop() if opened else None
            if name is not None:
                self._offsets.append(brace.end())
                self._names.append(
                    [n for each in opened if each is not None for n in each.split("::")]
                )
        self.scopes = frozenset(tuple(filter(None, names)) for names in self._names)

    def at(self, offset: int) -> tuple[Scope, bool]:
        """The namespace at `offset`, and whether the offset is inside an unnamed one."""
        names = self._names[bisect_right(self._offsets, offset) - 1]
        return tuple(filter(None, names)), "" in names


def _items(body: str, namespaces: _Namespaces) -> Iterator[Item]:
    start = 0
    for gap in (*_BREAK.finditer(body), None):
        if item := _item(body[start : gap.start() if gap else None]):
            scope, is_anonymous = namespaces.at(start)
            yield replace(item, scope=scope, is_anonymous=is_anonymous)
        start = gap.end() if gap else 0
    for macro, name in _PASTED.findall(body):
        yield Item((name,), False, False, False, frozenset({macro}), is_pasted=True)


def _spelled_out(macro: re.Match[str]) -> str:
    """The plain C++ for a macro that opens, closes or names a namespace in the GPU's libraries."""
    if macro[3]:
        return macro[3].lower()
    return f"namespace {macro[1].lower()} {{" if macro[2] == "START" else "}"


def _macros(directives: list[str]) -> Iterator[tuple[str, str | None]]:
    """In order, the name and text of each `#define`, and the name and None for each `#undef`."""
    for directive in filter(None, map(_DEFINE.match, directives)):
        verb, name, rest = directive.groups()
        yield name, rest if verb == "define" else None


def read(
    text: str, undefined: frozenset[str] = frozenset(), defined: frozenset[str] = frozenset()
) -> Facts:
    """Scan `text`, skipping the branches that the `undefined` and `defined` macros rule out.

    Where a condition depends on any other macro, both of its branches are read.
    """

    def is_on(macro: str, _: bool) -> cpp.Truth:
        return False if macro in undefined else macro in defined or None

    directives: list[str] = []
    includes: dict[str, bool] = {}
    parts, defines_before_includes = [], False
    for stretch, is_sure in cpp.branches(cpp.without_comments(_NUMBERS.sub("", text)), is_on):
        pieces = cpp.DIRECTIVE.split(stretch)
        parts += pieces[::2]
        for directive in pieces[1::2]:
            if include := cpp.INCLUDE.match(directive):
                includes[include[1]] = includes.get(include[1]) or is_sure
                defines_before_includes = any("#define" in earlier for earlier in directives)
            else:
                directives.append(cpp.bare(directive))
    body = cpp.bare("".join(parts)).strip()
    body = _PARSES_ENUM.sub(r"static_assert(GPU_DEFINE_PARSE_ENUM, \1, \2);", body)
    if "_NAMESPACE" in body:
        body = _NAMESPACE_MACRO.sub(_spelled_out, body)
    code = "\n".join([*directives, body])
    # Opening a namespace looks nothing up. `using namespace x` looks up only a namespace, much as
    # `x::` does, so it is counted as that.
    looked_up = _OPENING.sub("", _USING.sub(r"using \1::", code))
    tokens = " ".join(set(_TOKEN.findall(looked_up)))
    changes = list(_macros(directives))
    macros: dict[str, frozenset[str]] = {}
    for name, rest in changes:
        if rest is not None:
            macros[name] = macros.get(name, frozenset()) | words_in(rest)
    namespaces = _Namespaces(body)
    usings = (
        (None if body[m.start() - 1] == " " else namespaces.at(m.end())[0], tuple(m[1].split("::")))
        for m in _USING.finditer(body)
    )
    streams = {STREAM_OPERATOR} if _STREAMS.search(body) else set()
    named = _UNQUALIFIED.findall(tokens)
    return Facts(
        includes=tuple(includes),
        sure_includes=tuple(name for name in includes if includes[name]),
        items=tuple(_items(body, namespaces)),
        macros=macros,
        definitions={name: rest for name, rest in dict(changes).items() if rest is not None},
        undefines=frozenset(name for name, rest in changes if rest is None),
        is_guarded=_GUARD.search("\n".join(directives)) is not None,
        aliases=frozenset(map("".join, _REPEATABLE.findall(body))),
        words=words_in(tokens),
        code_size=len(code) - code.count(" "),
        defines_before_includes=defines_before_includes,
        scopes=namespaces.scopes,
        usings=frozenset(usings),
        unqualified=frozenset({*named, *(word.rstrip("<") for word in named), *streams}),
    )
