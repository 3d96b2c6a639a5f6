"""Where a running build's progress and log lines go."""

import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from onednn_config.util import process
from onednn_config.util.errors import CancelledError, FailedError

_COMPILING_SHARE = 0.98


@dataclass(frozen=True)
class Progress:
    """One report from a running build. `line` is new log text, if any."""

    stage: str
    fraction: float | None = None
    seconds_left: float | None = None
    line: str = ""


Reporter = Callable[[Progress], None]


def ignore(progress: Progress) -> None:
    """A Reporter for callers that want none."""


class Journal:
    """Writes the full log, and tells the front end how far the whole build is.

    Once `cancel` is set, the running program is ended and no further stage begins.
    """

    def __init__(
        self,
        log: TextIO | None = None,
        report: Reporter = ignore,
        cancel: threading.Event | None = None,
    ) -> None:
        self._log, self._report, self.cancel = log, report, cancel
        self._stage = ""
        self._started = time.monotonic()
        self._fraction = 0.0
        self._seconds_left: float | None = None
        self._recent: deque[str] = deque(maxlen=200)
        self._noted: set[str] = set()

    def begin(self, stage: str) -> None:
        if self.cancel and self.cancel.is_set():
            raise CancelledError("the build was cancelled", "Run it again to go on from here.")
        self._stage, self._seconds_left = stage, None
        self._recent.clear()
        self.write(f"== {stage} (at {time.monotonic() - self._started:.1f} s)")

    def expect(self, work: int) -> None:
        """Spread `work` over what is left of the way, so that progress never goes back."""
        self._work_left, self._paced = work, 0
        self._paced_since = self._last = time.monotonic()

    def advance(self, work: int) -> None:
        now = time.monotonic()
        self._fraction += (_COMPILING_SHARE - self._fraction) * work / self._work_left
        self._work_left -= work
        self._paced += work
        # Cache hits come in a rush, so the pace is taken from when they end.
        if now - self._last < 0.2 and now - self._paced_since < 1:
            self._paced_since, self._paced = now, 0
        self._last, spent = now, now - self._paced_since
        self._seconds_left = spent * self._work_left / self._paced if self._paced else None

    def finish(self) -> None:
        self._fraction = 1.0
        self.begin("done")

    def write(self, line: str) -> None:
        if self._log:
            print(line, file=self._log, flush=True)
        self._recent.append(line)
        self._report(Progress(self._stage, self._fraction, self._seconds_left, line))

    def note(self, *notes: str) -> None:
        for note in notes:
            if note not in self._noted:
                self._noted.add(note)
                self.write(f"note: {note}")

    def failure(self, cause: str, lines: Sequence[str] = (), fix: str = "") -> FailedError:
        """An error that shows the telling ones of `lines`, or else of the log's last lines."""
        lines = lines or list(self._recent)
        errors = [line for line in lines if "error:" in line][:5]
        shown = (line[:400] for line in errors or lines[-15:])
        log = f"The full log is {self._log.name}" if self._log else "A build keeps the full log."
        return FailedError("\n".join([cause, *shown]), f"{fix}\n{log}".strip())

    def run(self, command: Sequence[str], cwd: Path, env: Mapping[str, str | None] = {}) -> None:
        if process.stream(command, self.write, cwd=cwd, env=env, cancel=self.cancel):
            raise self.failure(f"{Path(command[0]).name} failed while {self._stage}")
