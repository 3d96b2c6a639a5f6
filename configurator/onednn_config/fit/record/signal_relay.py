"""Pass signals on to the recorded command, so that the recorder lives to save what it did."""

import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

STOPPING = (signal.SIGINT, signal.SIGTERM)


class SignalRelay:
    """Holds signals back until the command has started, and passes them on from then."""

    def __init__(self) -> None:
        self.any_came = False
        self._pid: int | None = None
        self._held: list[int] = []

    def pass_on_to(self, pid: int) -> None:
        self._pid = pid
        for number in self._held:
            _send(pid, number)

    def receive(self, number: int, _frame: object) -> None:
        self.any_came = True
        if self._pid is None:
            self._held.append(number)
        # The terminal sends Ctrl-C to the command too, and a second one means "at once" to many.
        elif not (number == signal.SIGINT and _is_in_the_foreground()):
            _send(self._pid, number)


@contextmanager
def caught_signals() -> Iterator[SignalRelay]:
    """Enter before starting the command, or an early signal ends the recorder with no save."""
    relay = SignalRelay()
    with ExitStack() as restore:
        for number in (*STOPPING, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:
                restore.callback(signal.signal, number, signal.signal(number, relay.receive))
        yield relay


def _send(pid: int, number: int) -> None:
    with suppress(ProcessLookupError):
        os.kill(pid, number)


def _is_in_the_foreground() -> bool:
    with suppress(OSError), Path("/dev/tty").open("rb") as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
