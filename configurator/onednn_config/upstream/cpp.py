"""The one reader of C++ as text: comments, literals, brackets and conditionals."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from onednn_config.util.errors import InputError

MAX_BYTES = 2_000_000
DIRECTIVE = re.compile(r"^([ \t]*#(?:.*\\\n)*.*)", re.M)
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]+"([^"\n]+)".*\n?', re.M)

_LITERAL_OR_COMMENT = re.compile(
    r"""("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)')|//[^\n]*|/\*.*?(?:\*/|\Z)""", re.DOTALL
)
_RAW_STRING_OR_OTHER = re.compile(
    rf'\bR"([^\s()]*)\(.*?\)\1"|{_LITERAL_OR_COMMENT.pattern}', re.DOTALL
)
_CONDITIONAL = re.compile(r"^[ \t]*#[ \t]*(ifdef|ifndef|if|elif|else|endif)\b((?:.*\\\n)*.*)", re.M)
_TERM = re.compile(r"\s*(!?)\s*(defined)?[\s(]*(\w+)[\s)]*")
_BRACKET = re.compile(r"[(){}]")

Truth = bool | None
"""None where it cannot be known."""
Macros = Callable[[str, bool], Truth]
"""Given a name and True, whether it is defined; given False, whether its value is not zero."""


def read(file: Path, limit: int = MAX_BYTES) -> str:
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as stream:
            text = stream.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}", "Check the path.") from error
    if len(text) > limit:
        raise InputError(
            f"{file} is larger than the limit of {limit / 1e6:g} MB",
            "oneDNN's registration headers and lists are far smaller. Check the path.",
        )
    return text


def without_comments(text: str) -> str:
    return _LITERAL_OR_COMMENT.sub(lambda match: match[1] or " ", text)


def bare(text: str) -> str:
    """`text` without comments and literals."""
    return _LITERAL_OR_COMMENT.sub(" ", text)


def masked(text: str) -> str:
    """`text` with comments and literals blanked, at the same offsets."""
    return _LITERAL_OR_COMMENT.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), text)


def free_lines(text: str) -> set[int]:
    """The indices of the lines that a directive may be put before."""
    joined = _RAW_STRING_OR_OTHER.sub(lambda match: "_" + "\\\n" * match[0].count("\n"), text)
    before = ["", *joined.split("\n")[:-1]]
    return {index for index, line in enumerate(before) if not line.rstrip().endswith("\\")}


def code_lines(text: str) -> list[str]:
    """The logical lines, without comments, indentation and blank lines."""
    code = without_comments(re.sub(r"\\[ \t]*\r?\n", "", text))
    return [line for line in map(str.strip, code.split("\n")) if line]


def directives(text: str) -> str:
    """What a header does to the macros: its directives, but for its includes."""
    wanted = re.compile(r"#(?!\s*(include|pragma)\b)")
    return "".join(f"{line}\n" for line in code_lines(text) if wanted.match(line))


def closing(code: str, opening: int) -> int | None:
    """The offset of the bracket that closes the one at `opening` in masked code."""
    depth = 0
    for bracket in _BRACKET.finditer(code, opening):
        depth += 1 if bracket[0] in "({" else -1
        if depth == 0:
            return bracket.start()
    return None


def _both(*truths: Truth) -> Truth:
    return False if False in truths else None if None in truths else True


def _opposite(truth: Truth) -> Truth:
    return None if truth is None else not truth


def _holds(word: str, condition: str, macros: Macros) -> Truth:
    """Names, `defined`, `!`, `&&` and `||` are understood, where no brackets group them."""
    if word == "else":
        return True
    prefix = {"ifdef": "defined ", "ifndef": "!defined "}.get(word, "")
    condition = prefix + condition.replace("\\\n", " ")
    if re.search(r"\([^()]*(\|\||&&)|\((?:[^()]*\([^()]*\))+[^()]*(\|\||&&)", condition):
        return None

    def term(text: str) -> Truth:
        if not (match := _TERM.fullmatch(text)):
            return None
        truth = macros(match[3], bool(match[2]))
        return _opposite(truth) if match[1] else truth

    options = (_both(*map(term, option.split("&&"))) for option in condition.split("||"))
    return _opposite(_both(*map(_opposite, options)))


def branches(code: str, macros: Macros) -> Iterator[tuple[str, bool]]:
    """The stretches of `code` that may be compiled, each with whether it surely is.

    `code` has no comments. A stretch ends with the directive after it, whose condition is judged
    only when the next one is asked for, so that a caller can follow the #defines.
    """
    levels: list[tuple[Truth, Truth]] = []  # This branch is taken; none up to it was.
    position = 0
    for match in _CONDITIONAL.finditer(code):
        if (live := _both(*(taken for taken, _ in levels))) is not False:
            yield code[position : match.end()], bool(live)
        position = match.end()
        open_still = True if match[1].startswith("if") or not levels else levels.pop()[1]
        if match[1] != "endif":
            holds = _holds(match[1], match[2], macros)
            levels.append((_both(open_still, holds), _both(open_still, _opposite(holds))))
    yield code[position:], True
