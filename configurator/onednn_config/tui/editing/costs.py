"""The size of the library, and what toggling each row would do to it."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from onednn_config.selection.model import Resolution
from onednn_config.tui.editing.editor import Editor
from onednn_config.tui.editing.rows import Row
from onednn_config.util.errors import InputError

if TYPE_CHECKING:  # The estimator is slow to import, and the first paint does not need it.
    from onednn_config.size.estimates import Estimate

Estimator = Callable[[Resolution], "Estimate"]


def toggle_cost(editor: Editor, row: Row, now: "Estimate", estimate: Estimator) -> int | None:
    """The bytes gained or lost, with all that follows. None if refused or not comparable."""
    try:
        after = estimate(editor.preview(row, not editor.mark(row).is_on))
    except InputError:
        return None
    # One measurement stands in for other releases and targets, so no difference would be real.
    is_guess = row.kind == "onednn" or (row.kind == "target" and (after.stand_in or now.stand_in))
    return None if is_guess or after.at_most != now.at_most else after.size_bytes - now.size_bytes
