"""The frame that every dialog has, a question, and a page of text."""

from typing import ClassVar, TypeVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Button, Input

from onednn_config.tui.formatting.words import plain, plain_lines
from onednn_config.tui.widgets.pane import Label

_T = TypeVar("_T")


class Dialog(ModalScreen[_T]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "close", priority=True)]

    def frame(self, title: str, keys: str) -> Vertical:
        box = Vertical(classes="frame")
        box.border_title, box.border_subtitle = Text(plain(title)), Text(keys)
        return box

    @on(Input.Changed)
    def _follow_the_cursor(self, event: Input.Changed) -> None:
        # After a paste, an input scrolls before it knows its new width, and so stops short.
        self.call_after_refresh(event.input.mutate_reactive, Input.selection)

    def finish(self, result: _T | None) -> None:
        # A second Enter may be on its way while the dialog closes.
        if self.app.screen is self:
            self.dismiss(result)

    def action_close(self) -> None:
        self.finish(None)


def button(label: str, name: str) -> Button:
    return Button(Text(label), id=name, compact=True)


class Question(Dialog[bool]):
    """Gives True, False, or None for Escape."""

    AUTO_FOCUS = "#yes"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "answer(True)", priority=True),
        Binding("n", "answer(False)", priority=True),
        Binding("left", "app.focus_previous"),
        Binding("right", "app.focus_next"),
    ]

    def __init__(self, title: str, question: str, *, yes: str, no: str) -> None:
        super().__init__()
        self._title, self._question, self._yes, self._no = title, question, yes, no

    def compose(self) -> ComposeResult:
        with self.frame(self._title, "Esc goes back"):
            yield Label(plain_lines(self._question))
            with Horizontal(classes="buttons"):
                yield button(f"{self._yes} (y)", "yes")
                yield button(f"{self._no} (n)", "no")

    def action_answer(self, answer: bool) -> None:
        self.finish(answer)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.finish(event.button.id == "yes")


class Page(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("q,enter,space,question_mark,w,i,d", "close", priority=True),
        Binding("j", "scroll_by(1)"),
        Binding("k", "scroll_by(-1)"),
    ]

    def __init__(self, title: str, text: Text) -> None:
        super().__init__()
        self._title, self._text = title, text

    def compose(self) -> ComposeResult:
        with self.frame(self._title, "Esc closes"), VerticalScroll():
            yield Label(self._text)

    def action_scroll_by(self, lines: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=lines, animate=False)

    def on_click(self) -> None:
        if not self.get_selected_text():
            self.finish(None)
