"""A build in a thread, which the screen polls and which never outlives the app."""

import threading
from collections import deque
from dataclasses import replace
from typing import TYPE_CHECKING

from onednn_config.selection.model import Selection
from onednn_config.tui.services import Builder
from onednn_config.util.errors import Error
from onednn_config.util.journal import Progress

if TYPE_CHECKING:
    from onednn_config.builder.pipeline import Built
    from onednn_config.export.exporter import Exported
    from onednn_config.selection.model import BuildOptions

MAX_LOG_LINES = 5000
"""What the screen keeps. The build's log file has everything."""


class BuildRun(threading.Thread):
    def __init__(self, build: Builder, selection: Selection, options: "BuildOptions") -> None:
        super().__init__(name="build")
        self._build, self._selection, self._options = build, selection, options
        self.cancel = threading.Event()
        self.progress = Progress("starting")
        self.lines: deque[str] = deque(maxlen=MAX_LOG_LINES)
        self.outcome: Built | Exported | Error | None = None

    def run(self) -> None:
        try:
            self.outcome = self._build(self._selection, self._options, self._report, self.cancel)
        except Error as error:
            self.outcome = error
        except Exception as error:
            # Ending the app here would take the unsaved selection with it.
            self.outcome = Error(f"{type(error).__name__}: {error}")

    def _report(self, progress: Progress) -> None:
        self.lines.extend(progress.line.splitlines())
        if progress.fraction is None and progress.stage == self.progress.stage:
            return  # A log line alone does not reset the bar.
        self.progress = replace(progress, line="")

    def stop(self) -> None:
        """Cancel, and wait until the compilers have ended."""
        self.cancel.set()
        self.join()


def stop_builds() -> None:
    for thread in threading.enumerate():
        if isinstance(thread, BuildRun):
            thread.stop()
