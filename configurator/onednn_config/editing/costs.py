"""What toggling each row would do to the size of the library."""

from collections.abc import Callable
from typing import Protocol

from onednn_config.editing.editor import Editor
from onednn_config.editing.rows import Row
from onednn_config.errors import InputError
from onednn_config.model import Resolution


class Estimate(Protocol):
    @property
    def size_bytes(self) -> int: ...

    @property
    def cpu_seconds(self) -> float: ...

    @property
    def at_most(self) -> bool: ...


Estimator = Callable[[Resolution], Estimate | None]


def toggle_cost(editor: Editor, row: Row, now: Estimate, estimate: Estimator) -> int | None:
    """The bytes gained or lost, with all that follows. None if refused or never measured."""
    try:
        after = estimate(editor.preview(row, not editor.mark(row).is_on))
    except InputError:
        return None
    if after is None or after.at_most != now.at_most:
        return None
    return after.size_bytes - now.size_bytes
