"""A dialog with a line to type in, over a list that follows what is typed."""

from collections.abc import Iterable
from typing import ClassVar, TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input, OptionList

from onednn_config.tui.screens.dialogs import Dialog

_T = TypeVar("_T")


class Picker(Dialog[_T]):
    AUTO_FOCUS = "Input"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "step(-1)"),
        Binding("down", "step(1)"),
    ]

    def fields(self, placeholder: str) -> ComposeResult:
        self.typed = Input(placeholder=placeholder, compact=True, select_on_focus=False)
        self.offers = OptionList(compact=True, markup=False)
        self.offers.can_focus = False
        yield self.typed
        yield self.offers

    def offer(self, lines: Iterable[Text], highlighted: int | None) -> None:
        self.offers.set_options(lines)
        self.offers.highlighted = highlighted if self.offers.option_count else None

    def action_step(self, step: int) -> None:
        if step > 0:
            self.offers.action_cursor_down()
        else:
            self.offers.action_cursor_up()
