"""Text that is shown as it is."""

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widgets import Static


class Label(Static):
    """Repaints only when its text changes, and lays the screen out only if asked to."""

    def __init__(self, text: Text | str = "", *, id: str | None = None) -> None:
        super().__init__(text, id=id, markup=False)
        self.text = Text(text) if isinstance(text, str) else text

    def show(self, text: Text, *, resizes: bool = False) -> None:
        if text != self.text or text.style != self.text.style:
            self.text = text
            self.update(text, layout=resizes)


class Pane(VerticalScroll, can_focus=False):
    """A bordered text that the mouse wheel scrolls."""

    def __init__(self, *, id: str) -> None:
        super().__init__(id=id)
        self.label = Label()
        self._title = ""

    def compose(self) -> ComposeResult:
        yield self.label

    def show(self, title: str, text: Text) -> None:
        label = self.label
        if title != self._title:
            self._title = title
            self.border_title = Text(title)
        label.show(text)
        # Laying the screen out is the dearest part of a key press, and is seldom needed.
        width, height = label.size
        if not width or label.visual.get_height(label.styles.get_rules(), width) != height:
            label.refresh(layout=True)
        if self.scroll_y:
            self.scroll_home(animate=False)
