"""Lay the menu's rows out in as many columns as the width allows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from onednn_config.editing import Row

GUTTER = 2
_SPLITS: tuple[tuple[int, tuple[str, ...], tuple[int, ...]], ...] = (
    (140, ("gpu_isa", "onednn"), (43, 31, 26)),
    (100, ("gpu_isa",), (55, 45)),
    (0, (), (100,)),
)
"""The least width, the kinds of row that start a new column, and the columns' percentages."""


@dataclass(frozen=True)
class Cell:
    """A row, a section's heading, a group's name, or a blank line."""

    row: Row | None = None
    title_width: int = 0
    heading: str = ""
    group: str = ""


@dataclass(frozen=True)
class Column:
    left: int
    width: int
    cells: tuple[Cell, ...]


def _section(rows: list[Row]) -> list[Cell]:
    cells = [Cell(heading=rows[0].section)]
    title_width = max(len(row.title) for row in rows)
    for group, members in groupby(rows, key=lambda row: row.group):
        if group:
            cells.append(Cell(group=group))
        cells += [Cell(row, title_width) for row in members]
    return cells


def lay_out(rows: Sequence[Row], width: int) -> list[Column]:
    starters, shares = next(split[1:] for split in _SPLITS if width >= split[0])
    stacks: list[list[Cell]] = [[]]
    for _, members in groupby(rows, key=lambda row: row.section):
        section = list(members)
        if section[0].kind in starters:
            stacks.append([])
        stacks[-1] += [Cell()] * bool(stacks[-1]) + _section(section)
    room = width - GUTTER * (len(stacks) - 1)
    columns, left = [], 0
    for cells, share in zip(stacks, shares, strict=True):
        columns.append(Column(left, room * share // 100, tuple(cells)))
        left += columns[-1].width + GUTTER
    return columns
