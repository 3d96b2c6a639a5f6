"""Constants and prototypes from a library's own C headers, so that no release is assumed.

This reads only the few forms that those headers use. A preprocessor would take longer than
all the rest of a verification.
"""

import re
from dataclasses import dataclass
from pathlib import Path

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w+)[ \t]*(.*)$", re.MULTILINE)
_ENUM = re.compile(r"\benum\s*\{([^{}]*)\}")
_PROTOTYPE = re.compile(r"(\w+)\s+DNNL_API\s*(\*?)\s*(dnnl_\w+)\s*\(([^()]*)\)\s*;")
_NUMBER = re.compile(r"(0[xX][0-9a-fA-F]+|[0-9]+)[uU]?")


@dataclass(frozen=True)
class Prototype:
    header: str
    returns: str
    """The last word of the type, then '*' for a pointer."""
    parameters: dict[str, str]
    """Each name, in order, with its type."""


class Headers:
    """What the C headers in an include folder declare, with their own configuration applied."""

    def __init__(self, include: Path) -> None:
        self.constants: dict[str, int] = {}
        self.functions: dict[str, Prototype] = {}
        self._defined: set[str] = set()
        folder = include / "oneapi" / "dnnl"
        config = folder / "dnnl_config.h"
        for path in (config, *sorted(set(folder.glob("*.h")) - {config})):
            code = self._active(_COMMENT.sub("", path.read_text(errors="replace")))
            for body in _ENUM.findall(code):
                self._enumerate(body)
            for returns, star, name, listed in _PROTOTYPE.findall(code):
                self.functions[name] = Prototype(path.name, returns + star, _parameters(listed))

    def _value(self, text: str) -> int | None:
        number = _NUMBER.fullmatch(text)
        return int(number[1], 0) if number else self.constants.get(text)

    def _active(self, text: str) -> str:
        """The code outside false conditionals. A condition that is not one word counts as false."""
        pieces = _DIRECTIVE.split(text)
        kept, taken = [pieces[0]], [True]
        for word, rest, code in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
            name, _, value = rest.strip().partition(" ")
            if word in ("ifdef", "ifndef"):
                taken.append((name in self._defined) == (word == "ifdef"))
            elif word == "if":
                taken.append(not value and bool(self._value(name)))
            elif word == "else":
                taken[-1] = not taken[-1]
            elif word == "endif":
                taken.pop()
            elif word == "define" and all(taken):
                self._defined.add(name)
                if (number := self._value(value.strip())) is not None:
                    self.constants[name] = number
            if all(taken):
                kept.append(code)
        return "".join(kept)

    def _enumerate(self, body: str) -> None:
        value: int | None = -1
        for item in body.split(","):
            name, equals, given = item.partition("=")
            if equals:
                value = self._value(given.strip())
            elif value is not None:
                value += 1
            if name.strip() and value is not None:
                self.constants[name.strip()] = value


def _parameters(listed: str) -> dict[str, str]:
    found = (re.fullmatch(r"(.*[\s*])(\w+)", item.strip(), re.DOTALL) for item in listed.split(","))
    return {match[2]: " ".join(match[1].split()).removeprefix("const ") for match in found if match}
