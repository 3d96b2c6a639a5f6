"""The linkers: how to know each, and how to read its map."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

_UNDEFINED = re.compile(r"undefined (?:reference to|(?:hidden |protected )?symbol:) [`']?(.+?)'?$")
FOLDING = {"gcc": ("gold", "mold", "lld"), "clang": ("lld", "gold", "mold")}
"""For each compiler, the linkers that fold identical code, best first.

Only gold folds much of gcc's code, since lld needs clang's address tables for that.
"""
_NO_ROOM = (".bss", ".tbss", ".comment", ".note", ".debug")
_GNU_MAP = (
    r"^ (?P<name>\.\S+)\s+0x(?P<address>[0-9a-f]+) +(?P<size>0x[0-9a-f]+) (?P<file>\S.*\.o(?:bj)?)$"
)
_INPUT = r" +\d+ +(?P<file>\S.*\.o(?:bj)?):\((?P<name>\S+)\)$"


class Section(NamedTuple):
    name: str
    address: int
    size: int
    file: str


@dataclass(frozen=True)
class Linker:
    name: str
    banner: str
    """What its --version says."""
    map_row: str
    size_base: int = 16

    def sections(self, link_map: str) -> Iterator[Section]:
        """Each section of an object that takes room in the library."""
        kept = re.split(r"^(?:Linker script and )?[Mm]emory map$", link_map, flags=re.M)[-1]
        for row in re.finditer(self.map_row, kept, re.M):
            if not row["name"].startswith(_NO_ROOM):
                size = int(row["size"], self.size_base)
                yield Section(row["name"], int(row["address"], 16), size, row["file"])


LINKERS = (
    # mold and lld say that they are compatible with GNU ld, so they are looked for first.
    Linker("mold", "mold", r"^ *0x(?P<address>[0-9a-f]+) +(?P<size>\d+)" + _INPUT, 10),
    Linker(
        "lld",
        "LLD",
        r"^ *(?P<address>[0-9a-f]+) +[0-9a-f]+ +(?P<size>[0-9a-f]+)" + _INPUT,
    ),
    Linker("gold", "GNU gold", _GNU_MAP),
    Linker("bfd", "GNU ld", _GNU_MAP),
)


def identify(version: str) -> Linker | None:
    """The linker whose --version printed `version`."""
    return next((each for each in LINKERS if re.search(rf"\b{each.banner} ", version)), None)


def undefined_symbols(lines: list[str]) -> list[str]:
    return sorted({match[1] for line in lines if (match := _UNDEFINED.search(line))})
