"""Cut a large build file into pieces that its parser can take one at a time.

A parser needs up to 900 bytes for each character that it is given, so none gets more than
MAX_PIECE characters at once. A file that cannot be cut so is left to the lenient reader.
"""

import io
import re
import tokenize
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, pairwise

from cmake_parser import lexer

MAX_PIECE = 200_000

_CLAUSES = {"else", "elif", "except", "finally"}
_LAYOUT = {tokenize.NL, tokenize.COMMENT, tokenize.INDENT, tokenize.DEDENT, tokenize.ENDMARKER}
_TOML_KEY = r"""(?:(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+\.?[ \t]*+){1,16}"""
_TOML_ENTRY = re.compile(
    rf"^[ \t]*+(?P<entry>\[\[?{_TOML_KEY}\]\]?[ \t]*+(?=#|$)|{_TOML_KEY}=)"
    # A line of a long string may look like an entry, so strings and comments are passed over.
    r"""|"{3}.*?(?:"{3}|\Z)|'{3}.*?(?:'{3}|\Z)|"[^"\n]*+"|'[^'\n]*+'|#[^\n]*+""",
    re.MULTILINE | re.DOTALL,
)


class OtherFormatError(Exception):
    """The text is not for this reader, so what the reader has found in it does not count."""


def of_python(text: str) -> Iterator[str]:
    """Runs of whole top-level statements."""
    start = 0
    while len(text) - start > MAX_PIECE:
        if not (length := _whole_statements(text[start : start + MAX_PIECE])):
            raise OtherFormatError
        yield text[start : start + length]
        start += length
    yield text[start:]


def _whole_statements(window: str) -> int:
    """The length of what comes before the last top-level statement that starts in `window`."""
    lines = io.StringIO(window[: window.rfind("\n") + 1]).readlines()
    last_row, first = 1, ""
    is_between = True
    # The window ends anywhere, so the tokenizer may well stop with an error.
    with suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(iter(lines).__next__):
            if token.type == tokenize.NEWLINE:
                is_between = True
            elif is_between and token.type not in _LAYOUT:
                row, column = token.start
                if column == 0 and token.string not in _CLAUSES and first != "@":
                    last_row = row
                is_between, first = False, token.string
    # With no token at all, the lines are blank or comments.
    return sum(map(len, lines[: last_row - 1] if first else lines))


def of_cmake(text: str) -> Iterator[str]:
    """Runs of whole commands. A command that is too long goes on as one that does nothing."""
    start, depth = 0, 0
    while True:
        opening = "continued" + "(" * depth if depth else ""
        if len(text) - start <= MAX_PIECE:
            yield opening + text[start:]
            return
        length, depth = _cmake_cut(text[start : start + MAX_PIECE], depth)
        yield opening + text[start : start + length] + ")" * depth
        start += length


def _cmake_cut(window: str, depth: int) -> tuple[int, int]:
    """Where to end a piece, and how many parentheses are open there."""
    if window.isspace():
        return len(window), depth
    # The best cut is before a command, and the next best is between two words that are apart.
    best, before = (-1, 0, 0), ""
    for token in lexer.tokenize(window):
        place = token.span.start
        if place and (depth or token.kind != "LPAREN"):
            is_apart = window[place - 1].isspace() and before != "-D"
            best = max(best, (2 if depth == 0 else is_apart, place, depth))
        if token.kind == "UNMATCHED_BRACKET":
            break
        depth += (token.kind == "LPAREN") - (token.kind == "RPAREN")
        before = token.value
    if best[0] < 0 or best[2] < 0:
        raise OtherFormatError
    return best[1:]


def of_toml(text: str) -> Iterator[str]:
    """Each table's header and each key by itself, unless the whole is small enough."""
    matches = _TOML_ENTRY.finditer(text) if len(text) > MAX_PIECE else ()
    cuts = (match.start() for match in matches if match["entry"])
    for start, end in pairwise(chain([0], cuts, [len(text)])):
        if end - start > MAX_PIECE:
            raise OtherFormatError
        yield text[start:end]
