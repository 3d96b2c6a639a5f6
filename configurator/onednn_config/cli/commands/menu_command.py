"""`onednn-config menu`: the TUI, starting from a selection."""

import argparse
import gc
import sys

from onednn_config.cli import selection_flags
from onednn_config.selection import settings
from onednn_config.util.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    selection_flags.add_arguments(parser)
    selection_flags.add_flags(parser, [settings.JOBS])


def run(args: argparse.Namespace) -> int:
    from onednn_config.selection import presets
    from onednn_config.tui.editing import Document, Editor
    from onednn_config.tui.editing.local_source import read_source
    from onednn_config.tui.job_count import read_jobs

    preset = None if args.preset is None else presets.locate(args.preset)
    document = Document.of(selection_flags.selection_of(args), preset)
    source = read_source(args.source and args.source.expanduser(), document.opened)
    editor = Editor(document, source, None if args.jobs is None else read_jobs(str(args.jobs)))
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError(
            "the menu needs a terminal", "In a script, use `onednn-config resolve` or `build`."
        )
    gc.disable()  # Starting up makes little garbage. The app resumes it after its first paint.
    from onednn_config.tui import app
    from onednn_config.tui.services import Services

    return app.run(editor, Services())
