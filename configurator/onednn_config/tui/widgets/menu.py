"""The list of choices. It draws single lines, so that a toggle repaints little."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from onednn_config.editing import Editor, Mark, Row
from onednn_config.tui import theme
from onednn_config.tui.formatting.rows import group_line, heading_line, row_line
from onednn_config.tui.widgets.columns import Cell, Column, lay_out

_POINTER_WIDTH = 2
_MARK_WIDTH = 3


class _Look(NamedTuple):
    """All that decides how a row is drawn."""

    mark: Mark
    release: str
    cost: int | None
    is_cursor: bool


class Menu(ScrollView, can_focus=False):
    ALLOW_SELECT = False

    @dataclass
    class Clicked(Message):
        toggles: bool

    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self.editor = editor
        self.row = editor.rows[0]
        """The row under the cursor."""
        self.costs: Mapping[str, int | None] = {}
        self._columns: list[Column] = []
        self._places: dict[str, tuple[int, int]] = {}
        self._rows: tuple[Row, ...] = ()
        self._looks: dict[str, _Look] = {}
        self._drawn = lru_cache(maxsize=1024)(self._draw)

    def repaint(self) -> None:
        """Repaint only the cells that would look different."""
        before, self._looks = self._looks, {}
        for column in self._columns:
            for down, cell in enumerate(column.cells):
                if row := cell.row:
                    self._looks[row.key] = look = self._look(row)
                    if look != before.get(row.key):
                        y = down - self.scroll_offset.y
                        self.refresh(Region(column.left, y, column.width, 1))

    def _look(self, row: Row) -> _Look:
        mark = self.editor.mark(row)
        cost = None if mark.is_on else self.costs.get(row.key)
        return _Look(mark, self.editor.resolution.onednn, cost, row is self.row)

    def on_resize(self) -> None:
        self._arrange()

    def show_changes(self) -> None:
        if self._rows is not self.editor.rows:
            self._arrange()
        self.repaint()

    def _arrange(self) -> None:
        self._rows = self.editor.rows
        self.row = next((row for row in self._rows if row.key == self.row.key), self._rows[0])
        width = max(self.size.width - self.styles.scrollbar_size_vertical - 1, 10)
        self._columns = lay_out(self._rows, width)
        self._places = {
            cell.row.key: (across, down)
            for across, column in enumerate(self._columns)
            for down, cell in enumerate(column.cells)
            if cell.row
        }
        self.virtual_size = Size(width, max(len(column.cells) for column in self._columns))
        self.refresh()
        self.repaint()
        self.call_after_refresh(self._reveal)

    def move_to(self, row: Row) -> None:
        self.row = row
        self.repaint()
        self._reveal()

    def move_by(self, steps: int) -> None:
        rows = self.editor.rows
        self.move_to(rows[min(max(rows.index(self.row) + steps, 0), len(rows) - 1)])

    def move_across(self, step: int) -> None:
        """To the nearest row of the next column, or with one column to the next section."""
        if len(self._columns) > 1:
            across, down = self._places[self.row.key]
            cells = self._columns[(across + step) % len(self._columns)].cells
            rows = [(abs(y - down), cell.row) for y, cell in enumerate(cells) if cell.row]
            self.move_to(min(rows, key=lambda pair: pair[0])[1])
            return
        sections = list(dict.fromkeys(row.section for row in self.editor.rows))
        section = sections[(sections.index(self.row.section) + step) % len(sections)]
        self.move_to(next(row for row in self.editor.rows if row.section == section))

    def place_of(self, row: Row) -> tuple[int, int]:
        """Where the row's mark starts, in the scrolled content."""
        across, down = self._places[row.key]
        return self._columns[across].left + _POINTER_WIDTH, down

    def _reveal(self) -> None:
        if self._places:
            # Two lines either side keep the heading, and what comes next, in sight.
            around = Region(0, max(self._places[self.row.key][1] - 2, 0), 1, 5)
            self.scroll_to_region(around, animate=False, immediate=True, x_axis=False)

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is None:
            return
        down = offset.y + self.scroll_offset.y
        for column in self._columns:
            x = offset.x - column.left
            row = column.cells[down].row if down < len(column.cells) else None
            if row and 0 <= x < column.width:
                self.row = row
                self.repaint()
                on_mark = x < _POINTER_WIDTH + _MARK_WIDTH
                self.post_message(self.Clicked(on_mark or event.chain == 2))

    def render_line(self, y: int) -> Strip:
        down = y + self.scroll_offset.y
        base = self.rich_style
        segments: list[Segment] = []
        x = 0
        for column in self._columns:
            if down >= len(column.cells):
                continue
            cell = column.cells[down]
            segments.append(Segment(" " * (column.left - x), base))
            segments += self._drawn(
                cell, cell.row and self._looks[cell.row.key], column.width, base
            )
            x = column.left + column.width
        return Strip(segments, x).adjust_cell_length(self.size.width, base)

    def _draw(self, cell: Cell, look: _Look | None, width: int, base: Style) -> list[Segment]:
        inner = width - _POINTER_WIDTH
        if cell.row and look:
            line = Text.assemble(
                ("▸ " if look.is_cursor else "  ", f"bold {theme.BLUE}"),
                row_line(cell.row, look.mark, look.release, look.cost, cell.title_width, inner),
            )
        elif cell.heading:
            line = Text.assemble(" ", heading_line(cell.heading, width - 1))
        else:
            line = Text.assemble("  ", group_line(cell.group))
        line.truncate(width, pad=True)
        if look and look.is_cursor:
            base += Style(reverse=True) if self.app.no_color else Style(bgcolor=theme.CURSOR)
        return list(Segment.apply_style(line.render(self.app.console), base))
