"""A recording: a verbose log in which each distinct line stands once, after its count.

    # onednn-config recording, format 1
    # library "/usr/lib/libdnnl.so.3.7"
    53 x onednn_verbose,v1,primitive,exec,cpu,convolution,...,0.41

A line's time is the least that it took. Paths are in JSON's notation.
"""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from onednn_config.selection.importers import streams
from onednn_config.selection.importers.verbose import lines
from onednn_config.util.errors import InputError

FORMAT = 1
"""Raised only when an older tool would misread the file."""
FULL = "# lines that found no room: "
_TITLE = "# onednn-config recording, format "
_FORMAT = re.compile(rf"{_TITLE}(\d{{1,9}})")
_COUNTED = re.compile(r"^[ \t]*+(?:(\d{1,18}) x )?(.*\n)", re.M)
_KINDS = ("library", "user", "openmp")
_PATH = re.compile(rf'^[ \t]*+# ({"|".join(_KINDS)}) (".*")[ \t]*+$', re.M)


class Line(NamedTuple):
    text: str
    """Without its time."""
    times: int
    milliseconds: float | None


@dataclass(frozen=True)
class Origin:
    """What the recorded processes had loaded."""

    libraries: tuple[Path, ...] = ()
    """Those that are oneDNN and nothing else."""
    users: tuple[Path, ...] = ()
    """The binaries that import its functions."""
    openmp: tuple[Path, ...] = ()

    def joined(self, other: "Origin") -> "Origin":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Origin(*(tuple(dict.fromkeys(ours + theirs)) for ours, theirs in pairs))


def as_text(counted: Iterable[Line], dropped: int, origin: Origin) -> str:
    rows = [f"{_TITLE}{FORMAT}", *[f"{FULL}{dropped}"] * bool(dropped)]
    for kind, files in zip(_KINDS, vars(origin).values(), strict=True):
        rows += (f"# {kind} {json.dumps(str(file))}" for file in files)
    for text, times, milliseconds in counted:
        rows.append(f"{times} x {text}" + ("" if milliseconds is None else f",{milliseconds:g}"))
    return "".join(f"{row}\n" for row in rows)


def is_replaceable(file: Path) -> bool:
    """Whether it is empty, or is an earlier recording."""
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return stream.read(len(_TITLE)) in (b"", _TITLE.encode())


def weighted(pieces: Iterable[str]) -> Iterator[tuple[str, int]]:
    """Whole lines of a log or a recording, each block with how often its lines were printed."""
    is_recording = False
    for block in lines.blocks(pieces):
        # Recordings may be joined, to each other or to logs, so a title can stand anywhere.
        for number in _FORMAT.findall(block) if "#" in block and _TITLE in block else ():
            is_recording = True
            if int(number) > FORMAT:
                raise InputError(
                    f"it is a recording of format {number}, and this onednn-config reads up to "
                    f"format {FORMAT}",
                    "Upgrade onednn-config to the version that wrote it, or later.",
                )
        if is_recording and block.endswith("\n"):
            for times, alike in groupby(_COUNTED.findall(block), itemgetter(0)):
                yield "".join(map(itemgetter(1), alike)), int(times or 1)
        else:
            yield block, int(found[1]) if is_recording and (found := _count_of(block)) else 1


def _count_of(last_line: str) -> re.Match[str] | None:
    return re.match(r"[ \t]*+(\d{1,18}) x ", last_line)


def origin_of(files: Iterable[Path]) -> Origin:
    """What the recordings among `files` say was loaded. A plain log says nothing."""
    found: dict[str, dict[Path, None]] = {kind: {} for kind in _KINDS}

    def read(source: streams.Input) -> None:
        for block in lines.blocks(source.decoded()):
            for kind, spelled in _PATH.findall(block):
                try:
                    found[kind][Path(json.loads(spelled))] = None
                except ValueError:
                    cause = f"its path {spelled[:200]!r} is damaged"
                    raise InputError(cause, "Record it again.") from None

    for file in files:
        streams.read_each(file, read)
    return Origin(*map(tuple, found.values()))
