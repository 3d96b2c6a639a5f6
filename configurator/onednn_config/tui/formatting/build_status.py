"""A build's progress and its end."""

from typing import TYPE_CHECKING

from rich.text import Text

from onednn_config.export.exporter import Exported
from onednn_config.tui import theme
from onednn_config.tui.formatting.words import plain, plain_lines
from onednn_config.util.amounts import duration, megabytes
from onednn_config.util.errors import CancelledError, Error
from onednn_config.util.journal import Progress

if TYPE_CHECKING:
    from onednn_config.builder.pipeline import Built


def progress_text(progress: Progress, seconds: float, width: int) -> Text:
    times = f"{duration(seconds)} so far"
    if progress.seconds_left is not None:
        times += f", about {duration(progress.seconds_left)} left"
    length = max(width - 5, 1)
    fraction = min(max(progress.fraction or 0, 0), 1)
    done = round(length * fraction)
    return Text.assemble(
        (plain(progress.stage), "bold"),
        (f"  {times}\n", theme.MUTED),
        ("█" * done, theme.BLUE),
        ("░" * (length - done), theme.LINE),
        "" if progress.fraction is None else f"{fraction:5.0%}",
    )


def headline(outcome: "Built | Exported | Error") -> Text:
    if isinstance(outcome, CancelledError):
        return Text("The build was cancelled.", f"bold {theme.AMBER}")
    if isinstance(outcome, Error):
        return Text("✗ The build failed.", f"bold {theme.RED}")
    if isinstance(outcome, Exported):
        said = f"✓ Exported {outcome.files} files: {plain(outcome.path)}"
        return Text(said, f"bold {theme.GREEN}")
    size, time = megabytes(outcome.size_bytes), duration(outcome.seconds)
    return Text(f"✓ Built {size} in {time}: {plain(outcome.path)}", f"bold {theme.GREEN}")


def outcome_text(outcome: "Built | Exported | Error") -> Text:
    text = Text.assemble(headline(outcome))
    if isinstance(outcome, CancelledError):
        return text
    if isinstance(outcome, Error):
        return text.append(f"\n{plain_lines(outcome)}")
    if isinstance(outcome, Exported):
        return text.append("".join(f"\n{plain(note)}" for note in outcome.notes))
    for label, value in (
        ("Verify", outcome.verification),
        ("Needs", outcome.needs.removeprefix("needs ")),
        ("Library", outcome.library),
        ("Log", outcome.log),
    ):
        text.append(f"\n{label:8}", theme.MUTED).append(plain(value))
    return text
