"""Read one C++ file for what it includes, declares, defines and mentions.

This is a guess from the text, not a parse. It leans on oneDNN's formatting, where whatever
stands at namespace scope starts in the first column. The linker has the last word.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace

from onednn_config import cpp

Scope = tuple[str, ...]
"""A namespace, from the outermost. Unnamed ones are left out."""
STREAM_OPERATOR = "operator<<"

_DEFINE = re.compile(r"[ \t]*#[ \t]*(define|undef)[ \t]+(\w+)(.*)", re.S)
_BRACE = re.compile(r"namespace\b *([\w:]*)\s*\{|[{}]")
_USING = re.compile(r"using namespace (?:::)?([\w:]+);")
_NAMESPACE_MACRO = re.compile(r"^([A-Z]+)_NAMESPACE_(START|END)$|\b([A-Z]+)_NAMESPACE\b", re.M)
_OPENING = re.compile(r"namespace \w+ \{")
_TOKEN = re.compile(r"[\w.:>#]+<?")
_UNQUALIFIED = re.compile(r"(?<![\w.:>#])[A-Za-z_]\w+(?:::|<)?")
_STREAMS = re.compile(r"<<(?<=(?:ss|ut|os|am) <<)")
_GUARD = re.compile(r"^#pragma once|^#ifndef (\w+)\s+#define \1\b", re.M)
_WORD = re.compile(r"[A-Za-z_]\w+")
_BREAK = re.compile(r"(?<=[;{}])\s*\n(?=[A-Za-z_])(?!(?:public|private|protected)\b)")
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
"""A macro that makes a name out of one word, both to declare and to define it."""
_PARSES_ENUM = re.compile(r"^GPU_DEFINE_PARSE_ENUM\((\w+),\s*(\w+)\)", re.M)
"""It writes inline functions. With no semicolon, it would hide the declaration after it."""
_NUMBERS = re.compile(r"^[-+\d][-+.,e\d]*\n", re.M)
"""Lines of a table, which name nothing and cost little to compile."""
_REPEATABLE = re.compile(r"^using (\w+) =|^extern +\w+ (\w+)\([^{;]*;", re.M)
_QUALIFIED = re.compile(r"\w+(?:::\w+)+")


@dataclass(frozen=True)
class Item:
    """One declaration or definition at namespace scope."""

    path: tuple[str, ...]
    """Its qualified name as written: ('conv_t', 'pd_t', 'init')."""
    is_type: bool
    has_body: bool
    is_static: bool
    words: frozenset[str]
    scope: Scope = ()
    is_anonymous: bool = False
    is_pasted: bool = False
    explicit: str = ""
    """'template' for an explicit instantiation, and 'template <>' for a specialisation."""


@dataclass(frozen=True)
class Facts:
    includes: tuple[str, ...]
    sure_includes: tuple[str, ...]
    """Those that stand under no condition."""
    items: tuple[Item, ...]
    macros: dict[str, frozenset[str]]
    words: frozenset[str]
    code_size: int
    defines_before_includes: bool
    """Such a file configures its headers, so it cannot share them."""
    is_guarded: bool
    aliases: frozenset[str]
    definitions: dict[str, str]
    """The text of each macro that it leaves defined."""
    undefines: frozenset[str]
    scopes: frozenset[Scope]
    """The namespaces that it opens."""
    usings: frozenset[tuple[Scope | None, Scope]]
    """Where each `using namespace` stands, or None inside a function, and what it names."""
    unqualified: frozenset[str]
    """The words that the compiler looks up through the scopes, with a :: or < that follows."""


def words_in(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text))


def without_templates(text: str) -> str:
    while (shorter := _ANGLES.sub("", text)) != text:
        text = shorter
    return text


def _item(chunk: str) -> Item | None:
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
        """The namespace, and whether it is inside an unnamed one."""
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
    """The GPU's libraries name their namespaces by macros."""
    if macro[3]:
        return macro[3].lower()
    return f"namespace {macro[1].lower()} {{" if macro[2] == "START" else "}"


def _macros(directives: list[str]) -> Iterator[tuple[str, str | None]]:
    """Each #define's name and text, and each #undef's name, in order."""
    for directive in filter(None, map(_DEFINE.match, directives)):
        verb, name, rest = directive.groups()
        yield name, rest if verb == "define" else None


def read(
    text: str, undefined: frozenset[str] = frozenset(), defined: frozenset[str] = frozenset()
) -> Facts:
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
    # Opening a namespace looks nothing up, and using one looks up only a namespace.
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
