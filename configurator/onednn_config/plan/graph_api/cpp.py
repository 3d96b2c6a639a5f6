"""Find where brackets close in C++ text."""

import re

_NOT_CODE = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.DOTALL)
_BRACKET = re.compile(r"[(){}]")


def masked(text: str) -> str:
    """`text` with comments and literals blanked, at the same offsets."""
    return _NOT_CODE.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), text)


def closing(code: str, opening: int) -> int | None:
    """The offset of the bracket that closes the one at `opening` in masked code."""
    depth = 0
    for bracket in _BRACKET.finditer(code, opening):
        depth += 1 if bracket[0] in "({" else -1
        if depth == 0:
            return bracket.start()
    return None
