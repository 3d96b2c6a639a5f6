"""The grammar of verbose lines, from oneDNN 1.1 on."""

import re
from collections.abc import Iterable, Iterator

from onednn_config.selection.importers.streams import without_colour
from onednn_config.upstream import catalog
from onednn_config.util.errors import InputError

MAX_LINE_BYTES = 1 << 20

MARKER = "_verbose,"
START = MARKER + r"(?:v[0-9],|)(?:[0-9][0-9.,]{0,40}+|)"
"""The marker, wherever in a line it is, with the format's version and a time stamp."""
OPERATION = r"(?:exec|(?:create|create_nested|compile)(?::(?!check|dispatch|debug)\w{1,64}|))"
"""A use. Checks and dispatch messages are diagnostics, and name what did not run."""
ENGINE = r"[cg]pu[\w:]{0,8}"

COLUMNS = (
    "operation",
    "engine",
    "primitive",
    "implementation",
    "prop_kind",
    "memory_descriptors",
    "attributes",
    "auxiliary",
    "problem_desc",
    "exec_time",
)
RECORDING = (
    "Record a log with `onednn-config record --out run.log -- ./your-program`, or with: "
    "ONEDNN_VERBOSE=1 ./your-program > run.log"
)


def blocks(pieces: Iterable[str]) -> Iterator[str]:
    """Regroup `pieces` so that no verbose line is split, however long other lines are."""
    rest = ""
    for piece in pieces:
        data = rest + piece.replace("\r", "\n")
        end = data.rfind("\n") + 1
        if len(data) - end > MAX_LINE_BYTES:
            last = data.rfind(MARKER, len(data) - MAX_LINE_BYTES // 2)
            end = last if last > 0 else len(data) - len(MARKER)
        rest = data[end:]
        yield without_colour(data[:end])
    yield without_colour(rest)


def check_template(info: str) -> None:
    """Refuse a log whose `template:` line gives the columns in an order that would be misread."""
    columns = re.match(r"(?:prim_)?template:(?:timestamp,)?((?:\w+,)*)", info)
    if columns and "partition_id" not in info:
        for given, known in zip(columns[1].split(",")[:-1], COLUMNS, strict=False):
            if given != known and given in COLUMNS:
                raise InputError(
                    f"its template line has the column {given} where {known} belongs",
                    "Import the log as oneDNN printed it.",
                )


def primitive_name(kind: str) -> str:
    """The catalog's name for a kind, old ones too; the kind itself if it is no primitive."""
    primitive = catalog.find(kind.removesuffix("_v2"), catalog.PRIMITIVES)
    return primitive.name if primitive else kind
