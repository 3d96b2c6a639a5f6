"""Read one C++ file for what it includes, declares, defines and mentions.

This is a guess from the text, not a parse. It leans on oneDNN's formatting, where whatever
stands at namespace scope starts in the first column. The linker has the last word.
"""

import re
from dataclasses import dataclass

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]+"([^"\n]+)"', re.M)
_NOISE = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.S)
_DIRECTIVE = re.compile(r"^[ \t]*#(?:.*\\\n)*.*", re.M)
_DEFINE = re.compile(r"[ \t]*#[ \t]*define[ \t]+(\w+)(.*)", re.S)
_CONDITIONAL = re.compile(r"^#[ \t]*(ifdef|ifndef|if|elif|else|endif)\b(.*)", re.M)
_ASKS_FOR = re.compile(r"\s*(?:defined\s*\(?)?(\w+)\)?\s*(?:&&[^|\\]*)?")
_GUARD = re.compile(r"^#pragma once|^#ifndef (\w+)\s+#define \1\b", re.M)
_ANONYMOUS = re.compile(r"^namespace \{.*?^\};? *//[^\n]*namespace", re.M | re.S)
_WORD = re.compile(r"[A-Za-z_]\w+")
_BREAK = re.compile(r"(?<=[;{}])\s*\n(?=[A-Za-z_])(?!(?:public|private|protected)\b)")
_ANGLES = re.compile(r"<[^<>;{}]*>")
_DECORATION = re.compile(
    r"\b(?:__attribute__\s*\(\(.*?\)\)|alignas\(\w+\)|DNNL_API\b|REG_\w+_P\b|template\b)"
)
_TYPE = re.compile(r"\s*(?:typedef\s+)?(?:enum\s+class|struct|class|union|enum)\s+([\w:\s]+)")
_ALIAS = re.compile(r"\s*using\s+(\w+)\s*=|\s*typedef\b[^;{(]*?(\w+)\s*;")
_DECLARATOR = re.compile(r"((?:\w+\s*::\s*)*(?:operator\b[^(]*|~?\w+))\s*[(=\[;{]")
_PASTED = re.compile(r"^[A-Z_]+\(([a-z]\w+)\)", re.M)
"""A macro that makes a name out of one word, both to declare and to define it."""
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
    anonymous_words: frozenset[str]
    """The words inside unnamed namespaces."""


def words_in(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text))


def without_templates(text: str) -> str:
    while (shorter := _ANGLES.sub("", text)) != text:
        text = shorter
    return text


def _item(chunk: str) -> Item | None:
    if chunk.startswith(("namespace", "using namespace", "static_assert")):
        return None
    head = _DECORATION.sub("", without_templates(chunk[:600]))
    if alias := _ALIAS.match(head):
        name, is_type = alias[1] or alias[2], True
    elif (kind := _TYPE.match(head)) and not head[kind.end() :].startswith(("(", "*", "&")):
        name, is_type = re.split(r"(?<!:):(?!:)|\bfinal\b", kind[1])[0], True
    elif declarator := _DECLARATOR.search(head):
        name, is_type = declarator[1], False
        if not head[: declarator.start()].strip() and "::" not in name:
            # A macro writes the signature, and the member's name is among its arguments.
            member = _QUALIFIED.search(head.partition(")")[0])
            name = member[0] if member else name
    else:
        return None
    path = tuple(part.strip() for part in name.split("::"))
    has_body = "{" in chunk or bool(alias)
    return Item(path, is_type, has_body, head.lstrip().startswith("static "), words_in(chunk))


def _without_dead_branches(text: str, undefined: frozenset[str]) -> str:
    """Drop each conditional branch that asks only for one of the `undefined` macros."""
    kept, dead, position = [], [False], 0
    for match in _CONDITIONAL.finditer(text):
        if not any(dead):
            kept.append(text[position : match.start()])
        position = match.end()
        if not match[1].startswith("if") and len(dead) > 1:
            dead.pop()
        if match[1] != "endif":
            asked = _ASKS_FOR.fullmatch(match[2])
            dead.append(match[1] != "ifndef" and asked is not None and asked[1] in undefined)
            if not any(dead):
                kept.append(match[0])
    return "".join(kept) + text[position:]


def _unconditional(text: str) -> str:
    kept, depth, position = [], 0, 0
    for match in _CONDITIONAL.finditer(text):
        if depth == 0:
            kept.append(text[position : match.start()])
        position = match.end()
        depth += match[1].startswith("if") - (match[1] == "endif")
    return "".join(kept) + text[position:]


def read(text: str, undefined: frozenset[str] = frozenset()) -> Facts:
    is_guarded = _GUARD.search(text) is not None
    sure_includes = tuple(_INCLUDE.findall(_unconditional(text)))
    text = _without_dead_branches(text, undefined)
    includes = list(_INCLUDE.finditer(text))
    code = _NOISE.sub(" ", text)
    macros: dict[str, frozenset[str]] = {}
    for directive in _DIRECTIVE.findall(code):
        if define := _DEFINE.match(directive):
            macros[define[1]] = macros.get(define[1], frozenset()) | words_in(define[2])
    body = _DIRECTIVE.sub("", code).strip()
    return Facts(
        includes=tuple(include[1] for include in includes),
        sure_includes=sure_includes,
        items=(
            *(item for chunk in _BREAK.split(body) if (item := _item(chunk))),
            *(Item((name,), False, False, False, frozenset()) for name in _PASTED.findall(body)),
        ),
        macros=macros,
        is_guarded=is_guarded,
        anonymous_words=words_in(" ".join(_ANONYMOUS.findall(text))),
        aliases=frozenset(re.findall(r"^using (\w+) =", body, re.M)),
        words=words_in(code),
        code_size=len(code) - code.count(" "),
        defines_before_includes=bool(includes) and "#define" in text[: includes[-1].start()],
    )
