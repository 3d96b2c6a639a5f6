"""End a command on `kill` or a closed terminal as Ctrl-C ends it, so that it tidies up."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def as_interrupts() -> Iterator[None]:
    """Only the first signal counts. A closed terminal sends two, and the second would cut short
    the ending of compilers and the removal of temporary folders."""
    received: list[int] = []

    def interrupt(number: int, _frame: object) -> None:
        received.append(number)
        if len(received) == 1:
            raise KeyboardInterrupt

    names = ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    with ExitStack() as restore:
        for number in (getattr(signal, name) for name in names if hasattr(signal, name)):
            if signal.getsignal(number) == signal.SIG_DFL:  # Under nohup, SIGHUP stays ignored.
                restore.callback(signal.signal, number, signal.signal(number, interrupt))
        yield
