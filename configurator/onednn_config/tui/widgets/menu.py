"""The first screen's list, or a submenu's. It draws single lines, so a toggle repaints little."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import Generic, NamedTuple, TypeVar

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from onednn_config.tui import theme
from onednn_config.tui.editing import Editor, Row, Submenu
from onednn_config.tui.editing.rows import TYPED
from onednn_config.tui.editing.submenus import SUBMENUS
from onednn_config.tui.editing.values import typed_value, value_of
from onednn_config.tui.formatting.rows import Heading, Line, RowLine, ValueLine

_POINTER_WIDTH = 2
_MARK_WIDTH = 3
_Item = TypeVar("_Item", Row, Submenu)


class _Look(NamedTuple):
    """All that decides how a line is drawn."""

    line: Line
    has_pointer: bool = False
    is_lit: bool = False


class Menu(ScrollView, Generic[_Item], can_focus=False):
    """Items under headings, one of which has the cursor."""

    ALLOW_SELECT = False

    @dataclass
    class Clicked(Message):
        menu: "MainMenu | RowMenu"
        selects: bool

    item: _Item
    """The one under the cursor."""

    def __init__(self, editor: Editor, item: _Item, id: str) -> None:
        super().__init__(id=id)
        self.editor, self.item = editor, item
        self.is_active = False
        """Whether the keys act on this list. On a wide screen the other one is in sight too."""
        self._cells: list[_Item | Heading] = []
        self._looks: list[_Look] = []
        self._drawn = lru_cache(maxsize=1024)(self._draw)

    def cells(self) -> Iterator[_Item | Heading]:
        raise NotImplementedError

    def look_of(self, item: _Item) -> _Look:
        raise NotImplementedError

    @property
    def items(self) -> list[_Item]:
        return [cell for cell in self._cells if not isinstance(cell, Heading)]

    def show_changes(self) -> None:
        """List again what can apply now, and keep the cursor on its item or else near it."""
        if (cells := list(self.cells())) != self._cells:
            place = self.items.index(self.item) if self.item in self.items else 0
            self._cells, items = cells, [cell for cell in cells if not isinstance(cell, Heading)]
            same = (item for item in items if item.key == self.item.key)
            self.item = next(same, items[min(place, len(items) - 1)])
            self.virtual_size = Size(0, len(cells))
            self.refresh()
            self.call_after_refresh(self._reveal)
        self.repaint()

    def repaint(self) -> None:
        """Repaint only the lines that would look different."""
        before = self._looks
        self._looks = [
            _Look(cell) if isinstance(cell, Heading) else self.look_of(cell) for cell in self._cells
        ]
        for down, (was, now) in enumerate(zip(before, self._looks, strict=False)):
            if was != now:
                self.refresh(Region(0, down - self.scroll_offset.y, self.size.width, 1))

    def on_resize(self) -> None:
        self.call_after_refresh(self._reveal)

    def move_to(self, item: _Item) -> None:
        self.item = item
        self.repaint()
        self._reveal()

    def move_by(self, steps: int) -> None:
        items = self.items
        self.move_to(items[min(max(items.index(self.item) + steps, 0), len(items) - 1)])

    def move_by_sections(self, step: int) -> None:
        """To the first item under the next heading or the one before, round the ends."""
        runs = groupby(self._cells, key=lambda cell: isinstance(cell, Heading))
        sections = [[c for c in run if not isinstance(c, Heading)] for _, run in runs]
        sections = [section for section in sections if section]
        here = next(index for index, section in enumerate(sections) if self.item in section)
        self.move_to(sections[(here + step) % len(sections)][0])

    def _reveal(self) -> None:
        if self.item in self._cells:
            # Two lines either side keep the heading, and what comes next, in sight.
            around = Region(0, max(self._cells.index(self.item) - 2, 0), 1, 5)
            self.scroll_to_region(around, animate=False, immediate=True, x_axis=False)

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is None:
            return
        down = offset.y + self.scroll_offset.y
        if down < len(self._cells) and not isinstance(cell := self._cells[down], Heading):
            self.item = cell
            self.repaint()
            self.clicked(offset.x < _POINTER_WIDTH + _MARK_WIDTH, event.chain)

    def clicked(self, is_on_mark: bool, clicks: int) -> None:
        raise NotImplementedError

    def render_line(self, y: int) -> Strip:
        down, base = y + self.scroll_offset.y, self.rich_style
        if down >= len(self._looks):
            return Strip.blank(self.size.width, base)
        # The scroll bar's column is always left free, so that nothing moves when the bar comes.
        width = max(self.content_size.width - 2, 10)
        return Strip(self._drawn(self._looks[down], width, base)).adjust_cell_length(
            self.size.width, base
        )

    def _draw(self, look: _Look, width: int, base: Style) -> list[Segment]:
        pointer = " " if isinstance(look.line, Heading) else "▸ " if look.has_pointer else "  "
        text = Text.assemble((pointer, f"bold {theme.BLUE}"), look.line.text(width - len(pointer)))
        text.truncate(width, pad=True)
        if look.is_lit:
            base += Style(reverse=True) if self.app.no_color else Style(bgcolor=theme.CURSOR)
        return list(Segment.apply_style(text.render(self.app.console), base))


class MainMenu(Menu[Submenu]):
    """The first screen: each submenu, with what it holds."""

    _TITLE_WIDTH = max(len(submenu.title) for submenu in SUBMENUS)

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor, SUBMENUS[0], "main")
        self.is_active = True
        self.border_title = "Main menu"

    def cells(self) -> Iterator[Submenu | Heading]:
        for index, (heading, submenus) in enumerate(groupby(SUBMENUS, lambda each: each.heading)):
            yield from [Heading()] * bool(index)
            yield Heading(heading)
            yield from submenus

    def look_of(self, item: Submenu) -> _Look:
        line = ValueLine(item.title, self._TITLE_WIDTH, tuple(value_of(self.editor, item)), "›")  # noqa: RUF001
        return _Look(line, item is self.item, item is self.item and self.is_active)

    def clicked(self, is_on_mark: bool, clicks: int) -> None:
        self.post_message(self.Clicked(self, selects=True))


class RowMenu(Menu[Row]):
    """The rows of one submenu."""

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor, editor.rows[0], "rows")
        self.submenu = SUBMENUS[0]
        self.costs: Mapping[str, int | None] = {}
        self._found: Row | None = None
        self._title_widths: dict[str, int] = {}
        self._has_been_clicked = False

    def show_submenu(self, submenu: Submenu, found: Row | None = None) -> None:
        """`found` is where a search led. It is listed even if it cannot apply."""
        self.submenu, self._found, self._has_been_clicked = submenu, found, False
        rows = self.editor.shown(submenu, found)
        answers = [row for row in rows if submenu.is_one_choice and self.editor.mark(row).is_on]
        self.item = found or (answers or rows)[0]
        self.border_title = submenu.title
        self.scroll_to(y=0, animate=False, immediate=True)
        self.show_changes()
        self.call_after_refresh(self._reveal)

    def _section(self, rows: Sequence[Row]) -> Iterator[Row | Heading]:
        self._title_widths[rows[0].section] = max(len(row.title) for row in rows)
        for group, members in groupby(rows, key=lambda row: row.group):
            if group:
                yield Heading(group)
            yield from members

    def cells(self) -> Iterator[Row | Heading]:
        rows = self.editor.shown(self.submenu, self._found)
        for index, (section, members) in enumerate(groupby(rows, key=lambda row: row.section)):
            yield from [Heading()] * bool(index)
            if index or section != self.submenu.title:
                yield Heading(section)
            yield from self._section(list(members))

    def look_of(self, item: Row) -> _Look:
        editor, width = self.editor, self._title_widths[item.section]
        line: Line
        if item.kind in TYPED:
            line = ValueLine(item.title, width, (typed_value(editor, item),), "…")
        else:
            mark = editor.mark(item)
            cost = None if mark.is_on else self.costs.get(item.key)
            line = RowLine(item, width, mark, editor.resolution.onednn, cost)
        is_cursor = self.is_active and item == self.item
        return _Look(line, is_cursor, is_cursor)

    def clicked(self, is_on_mark: bool, clicks: int) -> None:
        # A double click on the main menu ends here, on a row that the user has not yet seen.
        if clicks == 1 or self._has_been_clicked:
            self._has_been_clicked = True
            self.post_message(self.Clicked(self, selects=clicks == (1 if is_on_mark else 2)))
