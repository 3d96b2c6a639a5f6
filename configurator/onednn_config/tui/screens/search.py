"""Find a row by its name, a short name, its define or its description."""

from textual.app import ComposeResult
from textual.widgets import OptionList

from onednn_config.editing import Editor, Row
from onednn_config.editing.rows import search
from onednn_config.tui.formatting.rows import found_line
from onednn_config.tui.screens.picking import Picker


class Search(Picker[Row]):
    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self.editor = editor
        self._found: list[Row] = []

    def compose(self) -> ComposeResult:
        with self.frame("Search", "Enter jumps · Esc closes"):
            yield from self.fields("conv, bnorm, Battlemage, REG_IP_P")

    def on_mount(self) -> None:
        self.on_input_changed()

    def on_input_changed(self) -> None:
        query = self.typed.value.strip()
        self._found = search(self.editor.rows, query) if query else list(self.editor.rows)
        self.offer((found_line(row, self.editor.mark(row)) for row in self._found), 0)
        self.offers.border_subtitle = "" if self._found else "nothing matches"

    def on_input_submitted(self) -> None:
        if self.offers.highlighted is not None:
            self.finish(self._found[self.offers.highlighted])

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.finish(self._found[event.option_index])
