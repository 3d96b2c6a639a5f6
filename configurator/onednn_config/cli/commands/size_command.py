"""`size`: show where a library's bytes go, or estimate them."""

import argparse
import json
import shutil
import sys
from pathlib import Path

from onednn_config.cli import selection_flags
from onednn_config.selection.model import Selection
from onednn_config.util import amounts, paths
from onednn_config.util.errors import FailedError, InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        metavar="DIR",
        help="a built folder or its library; without one, the selection is estimated",
    )
    parser.add_argument(
        "--format",
        type=str.lower,
        choices=("text", "json", "html"),
        help="html is a treemap of a built folder (default: as --out's name ends, else text)",
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="write here instead of to stdout")
    parser.add_argument("--max", metavar="MB", help="exit 1 if the library is larger than this")
    selection_flags.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    ending = args.out.suffix.lower() if args.out else ""
    form = args.format or {".html": "html", ".json": "json"}.get(ending, "text")
    budget = None if args.max is None else amounts.read_size("--max", args.max)
    text, size = _estimated(args, form) if args.folder is None else _measured(args, form)
    if args.out:
        paths.write_atomic(args.out, text)
    else:
        sys.stdout.write(text)
    if budget is not None and size > budget:
        sys.stdout.flush()
        what = "the estimate" if args.folder is None else "the library"
        raise FailedError(
            f"{what} is {amounts.show_bytes(size - budget)} over the budget of "
            f"{amounts.show_bytes(budget)}",
            "`onednn-config diff OLD NEW` shows what a selection has gained.",
        )
    return 0


def _say_what_is_costly(selection: Selection) -> None:
    from onednn_config.size.estimates import costly

    for note in costly.notes(selection):
        print(f"note: {note}", file=sys.stderr)


def _measured(args: argparse.Namespace, form: str) -> tuple[str, int]:
    from onednn_config.selection import manifest
    from onednn_config.size import breakdowns, treemap

    if selection_flags.any_given(args, selection_flags.add_arguments):
        raise InputError(
            "a built folder and a selection are both given",
            "Give the folder to measure it, or the selection to estimate it.",
        )
    found = breakdowns.breakdown(args.folder)
    built = manifest.read(args.folder)
    _say_what_is_costly(built.selection)
    size = built.library.stat().st_size
    if form == "text":
        # Stdout is always UTF-8, so stderr tells what the terminal can show.
        block = "█" if args.out or sys.stderr.encoding.lower() == "utf-8" else "#"
        return breakdowns.as_bars(found, min(shutil.get_terminal_size().columns, 100), block), size
    return breakdowns.as_json(found) if form == "json" else treemap.as_html(found), size


def _estimated(args: argparse.Namespace, form: str) -> tuple[str, int]:
    from onednn_config.selection.resolver import resolve
    from onednn_config.size.estimates import estimate

    if form == "html":
        raise InputError(
            "a treemap needs a built library", "Build the selection, then give its folder."
        )
    resolution = resolve(selection_flags.selection_of(args))
    guess = estimate(resolution)
    _say_what_is_costly(resolution.selection)
    if form == "json":
        data = {"size_bytes": guess.size_bytes, "cpu_seconds": round(guess.cpu_seconds)}
        kinds = {"at_most": guess.at_most, "rough": bool(guess.stand_in)}
        return json.dumps(data | kinds, indent=2) + "\n", guess.size_bytes
    about = "roughly" if guess.stand_in else "at most" if guess.at_most else "about"
    if guess.stand_in:
        print(f"note: the figures are rough, since they go by {guess.stand_in}.", file=sys.stderr)
    return (
        f"size        {about} {amounts.megabytes(guess.size_bytes)}, stripped\n"
        f"build time  {about} {max(1, round(guess.cpu_seconds / 60))} CPU minutes, with no cache\n"
    ), guess.size_bytes
