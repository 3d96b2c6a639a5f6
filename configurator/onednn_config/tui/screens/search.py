"""Find a row by its name, a short name, its define or its description."""

from collections.abc import Iterable

from rich.text import Text
from textual.app import ComposeResult

from onednn_config.tui import theme
from onednn_config.tui.editing import Editor, Row
from onednn_config.tui.editing.rows import search
from onednn_config.tui.formatting.rows import found_line
from onednn_config.tui.screens.picker import Picker


class Search(Picker[Row]):
    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self.editor = editor
        self._found: list[Row] = []

    def compose(self) -> ComposeResult:
        with self.frame("Search", "Enter jumps · Esc closes"):
            yield from self.fields("conv, bnorm, Battlemage, REG_IP_P")

    def lines_for(self, query: str) -> Iterable[Text]:
        self._found = search(self.editor.rows, query) if query else list(self.editor.rows)
        release = self.editor.resolution.onednn
        lines = [found_line(row, self.editor.mark(row), release) for row in self._found]
        return lines or [Text("nothing matches", theme.MUTED)]

    def pick(self, index: int | None) -> None:
        if self._found:
            self.finish(self._found[index or 0])
