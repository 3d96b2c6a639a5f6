"""One line of the menu."""

from rich.text import Text

from onednn_config.editing import Mark, Row
from onednn_config.editing.changes import availability
from onednn_config.editing.rows import CARRIED, ONE_OF
from onednn_config.tui import theme
from onednn_config.tui.formatting.words import plain, size_change

SYMBOLS = {"off": "[ ]", "chosen": "[*]", "forced": "-*-", "implied": "[+]", "missing": " - "}
COLOURS = {
    "off": theme.MUTED,
    "chosen": theme.GREEN,
    "forced": theme.AMBER,
    "implied": theme.CYAN,
    "missing": theme.MUTED,
}
_ROOM_FOR_A_SUMMARY = 19


def symbol(row: Row, mark: Mark) -> str:
    if row.kind in ONE_OF:
        return "(*)" if mark.is_on else "( )"
    return SYMBOLS[mark.state]


def standing(row: Row, mark: Mark, release: str) -> tuple[str, str]:
    """Why the row is as it is, and the colour to say it in. Empty if it is just on or off."""
    if mark.state == "missing":
        return availability(row, release), theme.VIOLET
    if mark.caveat:
        return mark.caveat, theme.RED
    if mark.by:
        return f"{mark.state} by {', '.join(mark.by)}", COLOURS[mark.state]
    return "", theme.MUTED


def row_line(
    row: Row, mark: Mark, release: str, cost: int | None, title_width: int, width: int
) -> Text:
    """The mark, the title, a note, and at the right what choosing the row would add."""
    price = "" if mark.is_on else size_change(cost)
    end = width - (len(price) + 1 if price else 0)
    line = Text.assemble(
        (symbol(row, mark), f"bold {COLOURS[mark.state]}" if mark.is_on else theme.MUTED),
        " ",
        (row.title, f"bold {theme.TEXT}" if mark.is_on else theme.TEXT),
    )
    if mark.state == "missing":
        line.stylize(f"italic {theme.MUTED}")
    gap = max(title_width - len(row.title), 0) + 2
    room = end - line.cell_len - gap
    reason, colour = standing(row, mark, release)
    summary = plain(row.choice.summary)
    if reason:
        if len(reason) > room:
            reason = reason.removeprefix(f"{mark.state} ")
            gap = max(2, gap - max(len(reason) - room, 0))
        line.append(" " * gap + reason, colour)
        if mark.state == "missing" and room - len(reason) > len(summary) // 2:
            line.append(f" · {summary}", theme.MUTED)
    elif row.kind in CARRIED or width - title_width - 6 >= _ROOM_FOR_A_SUMMARY:
        line.append(" " * gap + summary, theme.MUTED)
    line.truncate(end, overflow="ellipsis", pad=True)
    if price:
        line.append(f" {price}", theme.BLUE)
    return line


def heading_line(title: str, width: int) -> Text:
    rule = "─" * max(width - len(title) - 1, 0)
    return Text.assemble((title, f"bold {theme.BLUE}"), " ", (rule, theme.LINE))


def group_line(title: str) -> Text:
    return Text(title, f"italic {theme.BLUE}")


def found_line(row: Row, mark: Mark) -> Text:
    """A row among search results, where its section is not in sight."""
    return Text.assemble(
        (symbol(row, mark), COLOURS[mark.state]),
        f" {row.title:20} ",
        (f"{row.section:14} ", theme.BLUE),
        (plain(row.choice.summary), theme.MUTED),
    )
