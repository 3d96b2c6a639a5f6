"""The live parts around the menu: the title, the defines, the verdict and messages."""

from typing import TYPE_CHECKING

from rich.text import Text

from onednn_config.tui import theme
from onednn_config.tui.editing import Editor, Refused, Row
from onednn_config.tui.editing.verdict import Verdict
from onednn_config.tui.formatting.rows import COLOURS
from onednn_config.tui.formatting.words import brief, plain, shortened, some
from onednn_config.util import process
from onednn_config.util.amounts import duration, megabytes
from onednn_config.util.errors import Error

if TYPE_CHECKING:
    from onednn_config.size.estimates import Estimate

_ROOM_FOR_OUR_NAME = 100
_VERDICTS = {
    "running": ("…", theme.MUTED),
    "no source": ("?", theme.AMBER),
    "passed": ("✓", theme.GREEN),
    "failed": ("✗", theme.RED),
}


def title_text(editor: Editor, width: int) -> Text:
    document = editor.document
    name = plain(document.path.name if document.path else document.name)
    return Text.assemble(
        ("onednn-config  " if width >= _ROOM_FOR_OUR_NAME else "", f"bold {theme.BLUE}"),
        (shortened(name, max(width // 3, 12)), "bold"),
        (" (modified)" if editor.is_modified else "", theme.AMBER),
        (f"  {plain(editor.selection.description[:300])}", theme.MUTED),
    )


def estimate_text(editor: Editor, estimate: "Estimate") -> Text:
    cores = min(process.cores(), editor.jobs or process.cores())
    sign = "≤" if estimate.at_most else "~"
    return Text.assemble(
        (f"{sign}{megabytes(estimate.size_bytes)}", f"bold {theme.GREEN}"),
        (f"  {sign}{duration(estimate.cpu_seconds / cores)} build", theme.MUTED),
        (f" (rough, by {estimate.stand_in})" if estimate.stand_in else "", theme.MUTED),
    )


def defines_text(editor: Editor, width: int) -> Text:
    """Those that the latest change touched, marked, then those that are 1, then the rest."""
    now, before = editor.resolution.defines, editor.previous.defines
    changed = {name for name, value in now.items() if value != before.get(name, 0)}
    lines = []
    for name in sorted(now, key=lambda name: (name not in changed, not now[name])):
        if name in changed:
            line = f"» {name.ljust(width - 6)} {1 - now[name]}→{now[name]}"
            if len(line) > width:
                line = f"» {name.ljust(width - 4)} {now[name]}"
            lines.append(Text(line, f"bold {theme.AMBER}"))
        else:
            colour = theme.TEXT if now[name] else theme.MUTED
            lines.append(Text(f"  {name.ljust(width - 4)} {now[name]}", colour))
    return Text("\n").join(lines)


def verdict_text(verdict: Verdict) -> Text:
    sign, colour = _VERDICTS[verdict.state]
    text = Text.assemble((f"{sign} ", f"bold {colour}"), (plain(verdict.summary), colour))
    if verdict.state == "no source":
        text.append(": press g to get it", colour)
    return text


def command_text(editor: Editor) -> Text:
    try:
        return Text.assemble(("$ ", f"bold {theme.VIOLET}"), plain(editor.command_line()))
    except Error as error:
        return error_text(error)


def refusal_text(refusal: Refused) -> Text:
    """The user did nothing wrong, so it does not look like an error."""
    return Text(f"{brief(refusal.cause).rstrip('.')}.", theme.AMBER)


def error_text(error: Error, *, is_brief: bool = True) -> Text:
    cause = brief(error.cause) if is_brief else plain(error.cause)
    if error.hint and not cause.endswith("."):
        cause += "."
    return Text.assemble((f"! {cause}", f"bold {theme.RED}"), " ", plain(error.hint))


def change_text(editor: Editor, lead: str, row: Row | None = None) -> Text:
    """`lead`, and what else came or went with the change."""
    text = Text(f"{plain(lead)}.", "bold")
    release = editor.resolution.onednn
    if release != editor.previous.onednn and not (row and row.kind == "onednn"):
        text.append(f" The release is now {release}.", f"not bold {theme.VIOLET}")
    if editor.resolution.blas_stubs and editor.resolution.has_cpu and row and row.kind == "blas":
        text.append(" They will compute nothing.", f"not bold {theme.AMBER}")
    effects = editor.side_effects(row)
    for state, label in (
        ("forced", "Forced"),
        ("implied", "Implied"),
        ("chosen", "Now on"),
        ("off", "Now off"),
        ("missing", "Not in this release"),
    ):
        if names := [other.title for other, mark in effects if mark.state == state]:
            text.append(f" {label}: {some(names)}.", f"not bold {COLOURS[state]}")
    return text
