"""A running build: progress, time left, the log, and how it ended."""

import time
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Button, Log

from onednn_config.selection.model import Selection
from onednn_config.tui.build_run import MAX_LOG_LINES, BuildRun
from onednn_config.tui.formatting.build_status import headline, outcome_text, progress_text
from onednn_config.tui.formatting.words import plain
from onednn_config.tui.screens.dialogs import Dialog, button
from onednn_config.tui.services import Builder
from onednn_config.tui.widgets.pane import Label
from onednn_config.util.errors import Error, InputError

if TYPE_CHECKING:
    from onednn_config.selection.model import BuildOptions

_SECONDS_BETWEEN_POLLS = 0.1


def is_lack_of_source(error: Error) -> bool:
    """Whether the way out is another source, which the menu can ask for."""
    return isinstance(error, InputError) and "--source DIR" in error.hint


class Build(Dialog[Text | Error]):
    """Gives one line on how the build ended, or the error if it could get no source."""

    AUTO_FOCUS = "Log"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("q,ctrl+c", "close", priority=True),
        Binding("enter", "close_if_ended"),
    ]

    def __init__(
        self, selection: Selection, options: "BuildOptions", build: Builder, verb: str = "Build"
    ) -> None:
        super().__init__()
        self.run = BuildRun(build, selection, options)
        self._frame = self.frame(f"{verb} {options.name}", "Esc cancels")
        self._state, self._button = Label(id="state"), button("Cancel", "close")
        self._lines = Log(max_lines=MAX_LOG_LINES)
        self._has_ended = False

    def compose(self) -> ComposeResult:
        with self._frame:
            yield VerticalScroll(self._state, id="summary")
            yield self._lines
            yield Horizontal(self._button, classes="buttons")

    def on_mount(self) -> None:
        self._started = time.monotonic()
        self._lines.anchor()  # Follows the end until the user scrolls away from it.
        self.run.start()
        self._timer = self.set_interval(_SECONDS_BETWEEN_POLLS, self._poll)

    def on_unmount(self) -> None:
        self.run.stop()

    def _poll(self) -> None:
        run = self.run
        outcome = run.outcome  # Read first, so that no line written before it is missed.
        if lines := [plain(run.lines.popleft()) for _ in range(len(run.lines))]:
            self._lines.write_lines(lines)
        if outcome is None:
            progress = run.progress
            if run.cancel.is_set():
                progress = replace(progress, stage="ending the compilers", seconds_left=None)
            seconds = time.monotonic() - self._started
            self._state.show(progress_text(progress, seconds, self._state.size.width), resizes=True)
            return
        self._timer.stop()
        if isinstance(outcome, Error) and is_lack_of_source(outcome):
            self.finish(outcome)
        self._has_ended = True
        self._state.show(outcome_text(outcome), resizes=True)
        self._frame.border_subtitle = "Enter closes"
        self._button.label = "Close"

    def action_close(self) -> None:
        self.run.cancel.set()
        self.action_close_if_ended()

    def action_close_if_ended(self) -> None:
        if self._has_ended and self.run.outcome is not None:
            self.finish(headline(self.run.outcome))

    def on_button_pressed(self, _: Button.Pressed) -> None:
        self.action_close()
