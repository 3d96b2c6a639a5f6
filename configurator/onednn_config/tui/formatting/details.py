"""The page that shows in full what a small screen cuts short."""

from rich.text import Text

from onednn_config.editing import Editor
from onednn_config.editing.verdict import Verdict
from onednn_config.exports import command_line
from onednn_config.tui import theme
from onednn_config.tui.formatting import status
from onednn_config.tui.formatting.words import plain_lines

_DEFINES_WIDTH = 36


def details_text(editor: Editor, verdict: Verdict) -> Text:
    notes = (*editor.resolution.notes, *editor.document.notes)
    parts = {
        "Description": Text(plain_lines(editor.selection.description)),
        "Command line": status.command_text(command_line(editor.selection)),
        "Notes": Text(plain_lines("\n".join(f"• {note}" for note in notes))),
        "Defines": status.defines_text(editor, _DEFINES_WIDTH),
        "Check": Text.assemble(status.verdict_text(verdict), "\n", plain_lines(verdict.details)),
    }
    return Text("\n\n").join(
        Text.assemble((title, f"bold {theme.BLUE}"), "\n", body)
        for title, body in parts.items()
        if body
    )
