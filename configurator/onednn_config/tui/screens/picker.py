"""A dialog with a line to type in, over a list that follows what is typed."""

import asyncio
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
        Binding("up", "step(-1)", priority=True),
        Binding("down", "step(1)", priority=True),
        Binding("enter", "submit", priority=True),
    ]
    _listed_for: str | None = None

    def lines_for(self, query: str) -> Iterable[Text]:
        raise NotImplementedError

    def pick(self, index: int | None) -> None:
        """Act on a line of the list, or on the typed text when the list is empty."""
        raise NotImplementedError

    def fields(self, placeholder: str) -> ComposeResult:
        self.typed = Input(placeholder=placeholder, compact=True, select_on_focus=False)
        self.offers = OptionList(compact=True, markup=False)
        self.offers.can_focus = False
        yield self.typed
        yield self.offers

    def on_mount(self) -> None:
        self._follow()

    def on_input_changed(self) -> None:
        self._follow()

    def _follow(self) -> None:
        if (query := self.typed.value.strip()) != self._listed_for:
            self._listed_for = query
            self.offers.set_options(self.lines_for(query))
            self.offers.highlighted = 0 if self.offers.option_count else None

    async def _catch_up(self) -> None:
        """Take in the letters that were typed before this key and are still on their way."""
        taken = asyncio.Event()
        if self.focused and self.focused.call_later(taken.set):
            await taken.wait()
        self._follow()

    async def action_step(self, step: int) -> None:
        await self._catch_up()
        if step > 0:
            self.offers.action_cursor_down()
        else:
            self.offers.action_cursor_up()

    async def action_submit(self) -> None:
        await self._catch_up()
        self.pick(self.offers.highlighted)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.pick(event.option_index)
