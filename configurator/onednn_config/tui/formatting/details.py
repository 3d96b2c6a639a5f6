"""The page that shows in full what a small screen cuts short."""

from rich.text import Text

from onednn_config.tui import theme
from onednn_config.tui.editing import Editor
from onednn_config.tui.editing.verdict import Verdict
from onednn_config.tui.formatting import status
from onednn_config.tui.formatting.words import plain_lines


def details_text(editor: Editor, verdict: Verdict) -> Text:
    notes = (*editor.resolution.notes, *editor.document.notes)
    defines = editor.resolution.defines
    parts = {
        "Defines that are 1 in dnnl_config.h": Text(" ".join(filter(defines.get, defines))),
        "Defines that are 0": Text(" ".join(n for n in defines if not defines[n]), theme.MUTED),
        "The same selection as a command": status.command_text(editor),
        "Description": Text(plain_lines(editor.selection.description)),
        "Notes": Text(plain_lines("\n".join(f"• {note}" for note in notes))),
        "The check against oneDNN's source": Text.assemble(
            status.verdict_text(verdict), "\n", plain_lines(verdict.details)
        ),
    }
    return Text("\n\n").join(
        Text.assemble((title, f"bold {theme.BLUE}"), "\n", body)
        for title, body in parts.items()
        if body
    )
