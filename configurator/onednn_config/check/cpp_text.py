"""Plain-text handling of C++ source, which spares pcpp most of its tokenizing."""

import re
from pathlib import Path

from onednn_config.errors import InputError

MAX_BYTES = 2_000_000
_LITERAL_OR_COMMENT = re.compile(
    r"""("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)')|//[^\n]*|/\*.*?(?:\*/|\Z)""", re.DOTALL
)


def read(file: Path) -> str:
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as stream:
            text = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}", "Check the path.") from error
    if len(text) > MAX_BYTES:
        raise InputError(
            f"{file} is larger than the limit of {MAX_BYTES / 1e6:g} MB",
            "oneDNN's registration headers and lists are far smaller. Check the path.",
        )
    return text


def code_lines(text: str) -> list[str]:
    """The logical lines, without comments, indentation and blank lines."""
    joined = re.sub(r"\\[ \t]*\r?\n", "", text)
    bare = _LITERAL_OR_COMMENT.sub(lambda match: match[1] or " ", joined)
    return [line for line in map(str.strip, bare.split("\n")) if line]


def directives(text: str) -> str:
    """What a header does to the macros: its directives, but for its includes."""
    wanted = re.compile(r"#(?!\s*(include|pragma)\b)")
    return "".join(f"{line}\n" for line in code_lines(text) if wanted.match(line))
