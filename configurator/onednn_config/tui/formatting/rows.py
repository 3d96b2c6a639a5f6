"""The kinds of line in a menu. Each is a value, so that an unchanged line is not drawn again."""

import textwrap
from dataclasses import dataclass

from rich.text import Text

from onednn_config.selection.formats.cause_chain import title
from onednn_config.tui import theme
from onednn_config.tui.editing import Mark, Row
from onednn_config.tui.editing.rows import CARRIED, ONE_OF, TYPED
from onednn_config.tui.formatting.words import fitted, plain, size_change
from onednn_config.upstream import releases

SYMBOLS = {"off": "[ ]", "chosen": "[*]", "forced": "-*-", "implied": "[+]", "missing": "[ ]"}
COLOURS = {
    "off": theme.MUTED,
    "chosen": theme.GREEN,
    "forced": theme.AMBER,
    "implied": theme.CYAN,
    "missing": theme.VIOLET,
}
_ROOM_FOR_A_SUMMARY = 19


def symbol(row: Row, mark: Mark) -> str:
    if row.kind in TYPED:
        return "   "
    if row.kind in ONE_OF:
        return "(*)" if mark.is_on else "( )"
    return SYMBOLS[mark.state]


def standing(row: Row, mark: Mark, release: str) -> tuple[str, str]:
    """Why the row is as it is, and the colour to say it in. Empty if it is just on or off."""
    if mark.state == "missing":
        if series := releases.arrives_in(row.choice, release):
            return f"from oneDNN {series}", COLOURS[mark.state]
        series = releases.dropped_in(row.choice, release)
        return f"dropped in {series}" if series else "not in this source", COLOURS[mark.state]
    if mark.caveat:
        return mark.caveat, theme.VIOLET
    if mark.by:
        return f"{mark.state} by {', '.join(map(title, mark.by))}", COLOURS[mark.state]
    return "", theme.MUTED


@dataclass(frozen=True)
class Heading:
    """With no title, a blank line."""

    title: str = ""

    def text(self, width: int) -> Text:
        rule = "─" * max(width - len(self.title) - 1, 0) if self.title else ""
        return Text.assemble((self.title, f"bold {theme.BLUE}"), " ", (rule, theme.LINE))


@dataclass(frozen=True)
class ValueLine:
    """A title, its present value, and at the right a sign that Enter leads further."""

    title: str
    title_width: int
    value: tuple[str, ...]
    sign: str

    def text(self, width: int) -> Text:
        room = width - self.title_width - 4
        value = fitted([plain(phrase) for phrase in self.value], room)
        line = Text.assemble(f"{self.title:{self.title_width}}  ", (value, theme.GREEN))
        line.truncate(width - 2, overflow="ellipsis", pad=True)
        return line.append(f" {self.sign}", f"bold {theme.BLUE}")


@dataclass(frozen=True)
class RowLine:
    """The mark, the title, a note, and at the right what choosing the row would add."""

    row: Row
    title_width: int
    mark: Mark
    release: str
    cost: int | None

    def text(self, width: int) -> Text:
        row, mark = self.row, self.mark
        price = size_change(self.cost)
        end = width - (len(price) + 1 if price else 0)
        colour = theme.GREEN if mark.is_also_chosen else COLOURS[mark.state]
        line = Text.assemble(
            (symbol(row, mark), f"bold {colour}" if mark.is_on else theme.MUTED),
            " ",
            (row.title, f"bold {theme.TEXT}" if mark.is_on else theme.TEXT),
        )
        gap = max(self.title_width - len(row.title), 0) + 2
        room = end - line.cell_len - gap
        reason, colour = standing(row, mark, self.release)
        summary = plain(row.choice.summary)
        if reason:
            if len(reason) > room:
                reason = reason.removeprefix(f"{mark.state} ")
                gap = max(2, gap - max(len(reason) - room, 0))
            line.append(" " * gap + reason, colour)
            if mark.state == "missing" and room - len(reason) > len(summary) // 2:
                line.append(f" · {summary}", theme.MUTED)
        elif row.kind in CARRIED or width - self.title_width - 6 >= _ROOM_FOR_A_SUMMARY:
            line.append(" " * gap + summary, theme.MUTED)
        line.truncate(end, overflow="ellipsis", pad=True)
        return line.append(f" {price}" if price else "", theme.BLUE)


Line = Heading | ValueLine | RowLine


def found_line(row: Row, mark: Mark, release: str) -> Text:
    """A row among search results, where its section is not in sight."""
    note, colour = standing(row, mark, release)
    if not note or (mark.by and not mark.caveat):
        note, colour = plain(row.choice.summary), theme.MUTED
    return Text.assemble(
        (symbol(row, mark), COLOURS[mark.state]),
        f" {row.title:20} ",
        (f"{textwrap.shorten(row.section, 18, placeholder='…'):18} ", theme.BLUE),
        (note, colour),
    )
