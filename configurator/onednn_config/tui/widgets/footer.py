"""The line of keys."""

from textual.app import ComposeResult
from textual.widgets import Footer


class Keys(Footer):
    """Marks the key that a thin screen goes without, so that help and quit stay in sight."""

    def compose(self) -> ComposeResult:
        for key in super().compose():
            yield key.set_class(getattr(key, "action", "") == "undo", "optional")
