"""Pick out the parts of a C++ file that a rewrite relies on, and know them by a checksum."""

import re
from collections.abc import Iterable, Iterator

from onednn_config.upstream import cpp
from onednn_config.util import paths

_TOKEN = re.compile(r""""(?:[^"\\\n]|\\.)*"|\w+|\S""")
_OPENING_OR_END = re.compile(r"[({;]")
_TOP_LEVEL = re.compile(r"^\w[^{};#]*\)[^{};#]*\{ *$.*?^\}", re.M | re.S)


def tokens(text: str) -> list[str]:
    """`text` without its comments and its layout."""
    return _TOKEN.findall("\n".join(cpp.code_lines(text)))


def checksum(spans: Iterable[str]) -> str:
    """It stays the same when only comments, spaces or line ends change."""
    return paths.digest([tokens(span) for span in spans])


def _end(code: str, at: int, with_body: bool) -> int:
    while found := _OPENING_OR_END.search(code, at):
        if found[0] == ";" or (found[0] == "{" and not with_body):
            return found.end()
        at = (cpp.closing(code, found.start()) or len(code)) + 1
        if found[0] == "{":
            return at
    return len(code)


def statements(text: str, start: str, *, with_body: bool = True) -> Iterator[str]:
    """From each match of the pattern `start`, up to a semicolon or to the end of a block."""
    code = cpp.masked(text)
    for match in re.finditer(start, code, re.M):
        yield text[match.start() : _end(code, match.start(), with_body)]


def heads(text: str, start: str) -> Iterator[str]:
    """As `statements`, less the blocks. They are for a rewrite that is right for any body."""
    return statements(text, start, with_body=False)


def functions_with(text: str, pattern: str) -> Iterator[str]:
    """The functions outside any class in which `pattern` occurs."""
    for function in _TOP_LEVEL.finditer(cpp.masked(text)):
        if re.search(pattern, function[0]):
            yield text[function.start() : function.end()]


def macros(text: str, name: str) -> list[str]:
    """Each `#define` whose name matches the pattern `name`."""
    defines = re.compile(rf"\s*#\s*define\s+(?:{name})\b")
    return [line for line in cpp.DIRECTIVE.findall(text) if defines.match(line)]
