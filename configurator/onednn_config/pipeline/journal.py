"""Where a running build's progress and log lines go."""

import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TextIO

from onednn_config import process
from onednn_config.errors import FailedError
from onednn_config.model import Progress

Reporter = Callable[[Progress], None]


class Journal:
    """Writes the full log, and tells the front end how far the build is."""

    def __init__(self, log: TextIO, report: Reporter) -> None:
        self._log = log
        self._report = report
        self._stage = ""
        self._started = time.monotonic()
        self._fraction: float | None = None
        self._seconds_left: float | None = None
        self._recent: deque[str] = deque(maxlen=200)

    def begin(self, stage: str) -> None:
        self._stage, self._fraction, self._seconds_left = stage, None, None
        self._recent.clear()
        self.write(f"== {stage} (at {time.monotonic() - self._started:.1f} s)")

    def advance(self, fraction: float, seconds_left: float | None) -> None:
        self._fraction, self._seconds_left = fraction, seconds_left

    def write(self, line: str) -> None:
        print(line, file=self._log, flush=True)
        self._recent.append(line)
        self._report(Progress(self._stage, self._fraction, self._seconds_left, line))

    def failure(self, cause: str) -> FailedError:
        errors = [
            line for line in self._recent if "error:" in line or line.startswith("undefined")
        ][:5]
        shown = (line[:400] for line in errors or list(self._recent)[-15:])
        return FailedError("\n".join([cause, *shown]), f"The full log is {self._log.name}")

    def run(self, command: Sequence[str], cwd: Path, env: Mapping[str, str] = {}) -> None:
        if process.stream(command, self.write, cwd=cwd, env=env):
            raise self.failure(f"{Path(command[0]).name} failed while {self._stage}")
