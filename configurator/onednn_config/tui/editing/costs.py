"""The size of the library, and what toggling each row would do to it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

from onednn_config.selection.model import Resolution
from onednn_config.tui.editing.editor import Editor
from onednn_config.tui.editing.rows import Row
from onednn_config.upstream import catalog
from onednn_config.util.errors import InputError


class Estimate(Protocol):
    @property
    def size_bytes(self) -> int: ...

    @property
    def cpu_seconds(self) -> float: ...

    @property
    def at_most(self) -> bool: ...


Estimator = Callable[[Resolution], Estimate | None]


@dataclass(frozen=True)
class Forecast:
    size_bytes: int
    cpu_seconds: float
    at_most: bool
    stand_in: str
    """The release whose figures these are, if the selection's own was never measured."""


def forecast(resolution: Resolution, estimate: Estimator) -> Forecast | None:
    """The estimate, for which the default release stands in where the selection's has none.

    A GPU ISA that the default release lacks then costs what each of its own does.
    """
    found, stand_in = estimate(resolution), ""
    if found is None and resolution.onednn != catalog.DEFAULT_RELEASE:
        stand_in = catalog.DEFAULT_RELEASE
        found = estimate(replace(resolution, onednn=stand_in))
    if found is None:
        return None
    return Forecast(found.size_bytes, found.cpu_seconds, found.at_most, stand_in)


def toggle_cost(editor: Editor, row: Row, now: Forecast, estimate: Estimator) -> int | None:
    """The bytes gained or lost, with all that follows. None if refused or never measured."""
    if row.kind == "onednn":
        return None  # One release stands in for the others, so no difference would be real.
    try:
        after = forecast(editor.preview(row, not editor.mark(row).is_on), estimate)
    except InputError:
        return None
    if after is None or after.at_most != now.at_most:
        return None
    return after.size_bytes - now.size_bytes
