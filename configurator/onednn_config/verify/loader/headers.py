"""Constants and prototypes from a library's own C headers, so that no release is assumed.

This reads only the few forms that those headers use. A preprocessor would take longer than
all the rest of a verification.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from onednn_config.upstream import cpp

_DEFINE = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)(.*)", re.MULTILINE)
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
            code = self._active(cpp.without_comments(cpp.read(path)))
            for body in _ENUM.findall(code):
                self._enumerate(body)
            for returns, star, name, listed in _PROTOTYPE.findall(code):
                self.functions[name] = Prototype(path.name, returns + star, _parameters(listed))

    def _value(self, text: str) -> int | None:
        number = _NUMBER.fullmatch(text)
        return int(number[1], 0) if number else self.constants.get(text)

    def _macro(self, name: str, is_defined: bool) -> bool:
        return name in self._defined if is_defined else bool(self._value(name))

    def _active(self, text: str) -> str:
        """The code that is surely compiled. Its #defines are noted on the way."""
        kept = []
        for stretch, is_sure in cpp.branches(text, self._macro):
            if is_sure:
                kept.append(cpp.DIRECTIVE.sub("", stretch))
                for name, value in _DEFINE.findall(stretch):
                    self._defined.add(name)
                    if (number := self._value(value.strip())) is not None:
                        self.constants[name] = number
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
