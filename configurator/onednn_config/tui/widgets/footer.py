"""The line of keys."""

from textual.app import ComposeResult
from textual.widgets import Footer


class Keys(Footer):
    """Gives each key a class, so that the style sheet can say which ones a screen has room for."""

    def compose(self) -> ComposeResult:
        for key in super().compose():
            yield key.add_class(f"key-{getattr(key, 'action', '')}")
