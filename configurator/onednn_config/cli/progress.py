"""Show a build's progress on stderr: a bar in a terminal, and a few lines anywhere else."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from onednn_config.util.amounts import duration
from onednn_config.util.journal import Progress


def _status(progress: Progress) -> str:
    done = f" {progress.fraction:.0%}" if progress.fraction else ""
    left = f", about {duration(progress.seconds_left)} left" if progress.seconds_left else ""
    return f"{progress.stage}{done}{left}"


@contextmanager
def _as_lines() -> Iterator[Callable[[Progress], None]]:
    shown: object = None

    def report(progress: Progress) -> None:
        nonlocal shown
        step = progress.stage, int((progress.fraction or 0) * 10)
        if progress.line.startswith("note: "):
            print(progress.line, file=sys.stderr)
        elif step != shown:
            shown = step
            print(_status(progress), file=sys.stderr)

    yield report


@contextmanager
def _as_bar() -> Iterator[Callable[[Progress], None]]:
    from rich import console, progress

    columns = progress.BarColumn(), progress.TextColumn("{task.description}", markup=False)
    terminal = console.Console(stderr=True, markup=False, highlight=False)
    with progress.Progress(*columns, console=terminal, transient=True) as bar:
        task = bar.add_task("starting", total=1)

        def report(update: Progress) -> None:
            if update.line.startswith("note: "):
                terminal.print(update.line)
            bar.update(task, description=_status(update), completed=update.fraction)

        yield report


showing_progress = _as_bar if sys.stderr.isatty() else _as_lines
