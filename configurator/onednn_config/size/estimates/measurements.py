"""What benchmarks/measure_sizes.py records about whole libraries, and its file."""

import json
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

from onednn_config.check import Entry, ImplList
from onednn_config.plan.trim.classes import Facts
from onednn_config.selection.model import Resolution
from onednn_config.upstream import catalog
from onednn_config.util import paths

FILES = {
    "linux-x86_64": "third_party/onednn/measurements.json",
    "linux-aarch64": "third_party/onednn/measurements-aarch64.json",
}

ROOTS = ALWAYS, BLAS, GRAPH, EXPORTS = range(4)
"""The holders that are not implementations. Those are numbered after them."""

COMMON, PER_ISA, PER_GENERATION = "common", "per ISA", "per generation"
"""Kinds of GPU piece: the CPU library has it too; a generator; tuning data."""
ABOVE_AVX2 = "above AVX2"
"""A kind of CPU piece: a generator that is chosen at run time, or what only such ones reach."""
BACKWARD = "backward"
"""Another: the half of a generator that an inference build drops."""
FOR_POST_OPS = " for the post-ops "
"""After any kind, and before the names of the only post-ops that need the piece."""


def checks_of(primitive: str, backward: str) -> str:
    """The kind of piece that only the public functions for one primitive and pass reach."""
    return f"checks of {primitive} {backward}".strip()


class Piece(NamedTuple):
    """All the code that the same holders reach. It is in a library if one of them is."""

    holders: int
    """A bit for each. In the file it is hexadecimal, since lists would take megabytes to read."""
    size_bytes: int
    cpu_seconds: float
    kind: str
    """One of those kinds, the ISA of a GEMM kernel, or empty."""


class Registration(NamedTuple):
    holder: int
    macros: frozenset[str]
    """The registration macros that must be on."""


@dataclass(frozen=True, eq=False)
class Engine:
    lists: dict[ImplList, dict[Entry, Registration]]
    """The lists have no text."""
    pieces: list[Piece]
    with_compact_gemm: dict[int, int]
    """For the holders that call GEMM, those that stand for them when it is compact."""

    def registered(self, resolution: Resolution) -> list[ImplList]:
        """The lists as the preprocessor would leave them."""
        on = {name for name, is_on in resolution.macros.items() if is_on}
        return [
            replace(each, entries=tuple(e for e, needs in entries.items() if needs.macros <= on))
            for each, entries in self.lists.items()
            if each.primitive is None or each.primitive in resolution.primitives
        ]


@dataclass(frozen=True, eq=False)
class Measurements:
    onednn: str
    engines: dict[catalog.Engine, Engine]
    classes: dict[str, Facts]
    least_graph: float
    """The share of the Graph API's code that stays beside the fewest primitives."""
    opencl_texts: list[tuple[list[str], int]]
    """The bytes that only these primitives need. One table names them all, so no piece shows it."""
    reference_blas_bytes: int
    """The BLAS functions on the reference loops alone, which no piece of a whole library shows."""


def _engine(name: catalog.Engine, data: dict[str, Any]) -> Engine:
    lists = {}
    for path, rows in data["lists"].items():
        entries = {
            Entry(cls, tuple(key.split()), place, place): Registration(
                holder, frozenset(macros.split())
            )
            for place, (cls, key, macros, holder) in enumerate(rows)
        }
        primitive = ImplList.parse(path, "").primitive
        lists[ImplList(path, name, primitive, "", tuple(entries))] = entries
    pieces = [
        Piece(int(holders, 16), size, seconds, kind)
        for holders, size, seconds, kind in data["pieces"]
    ]
    return Engine(lists, pieces, dict(data.get("with_compact_gemm", ())))


@cache
def load(target: str = "linux-x86_64") -> Measurements:
    data = json.loads((paths.data_dir() / FILES[target]).read_bytes())
    return Measurements(
        data["onednn"],
        {name: _engine(name, engine) for name, engine in data["engines"].items()},
        {name: Facts(frozenset(names), *rest) for name, (names, *rest) in data["classes"].items()},
        data["least_graph"],
        data.get("opencl_texts", []),
        data["reference_blas_bytes"],
    )
