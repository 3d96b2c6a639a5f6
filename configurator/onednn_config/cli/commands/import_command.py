"""`import`: make a preset from verbose logs, CMake flags, ONNX models, builds or misses."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from onednn_config.cli import selection_flags
from onednn_config.selection import settings
from onednn_config.selection.model import Selection
from onednn_config.util.errors import InputError

if TYPE_CHECKING:
    from onednn_config.selection.importers.imported import Imported


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="the files to merge; - is stdin"
    )
    parser.add_argument(
        "--trim",
        action="store_true",
        help="also record the implementations and data types that the logs used",
    )
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="write the preset here instead of to stdout"
    )
    group = parser.add_argument_group("selection", "flags that replace what the files say")
    like = "a whole oneDNN to take the place of. With --trim, it is asked what each CPU picks"
    headers = "oneDNN's source, for the headers of a --like library that has none installed"
    rows = replace(settings.LIKE, help=like), replace(settings.SOURCE, help=headers)
    selection_flags.add_flags(group, (*settings.SELECTING, *rows))


def _is_preset(file: Path) -> bool:
    """Such an input may be widened in place, since the result holds all that it says."""
    from onednn_config.selection import presets

    try:
        return file.suffix.lower() == ".toml" and presets.load(file) != Selection()
    except InputError:
        return False


def _imported(args: argparse.Namespace) -> "Imported":
    from onednn_config.selection.importers import import_files

    flags = selection_flags.flags_of(args)
    if not args.like:
        if args.source:
            raise InputError("import reads --source only for --like", "Give it to `build`.")
        return import_files(args.files, trim=args.trim, **flags)
    from onednn_config.selection import like
    from onednn_config.verify.picks.asker import Asker

    like.settings_of(args.like)  # A wrong library should not wait for a long log.
    imported = import_files(args.files, trim=args.trim, ask=Asker(args.like, args.source), **flags)
    alike = selection_flags.overridden(like.apply(imported.selection, args.like), args)
    return replace(imported, selection=alike)


def run(args: argparse.Namespace) -> int:
    from onednn_config.selection.importers import streams

    out: Path | None = None if args.out == streams.STDIN else args.out
    if (
        out
        and out.exists()
        and any(file.exists() and out.samefile(file) for file in args.files)
        and not _is_preset(out)
    ):
        raise InputError(f"--out {out} would replace an input", "Give the preset another name.")
    imported = _imported(args)
    from onednn_config.selection.presets import (
        writer,  # Only now, to reuse the memory that reading freed.
    )

    if imported.selection.implementations:
        from onednn_config.size.estimates import costly

        more = costly.notes(imported.selection, imported.runs)
        imported = replace(imported, notes=(*imported.notes, *more))
    for note in imported.notes:
        print(f"note: {note}", file=sys.stderr)
    if out:
        writer.save(imported.selection, out, imported.comments, imported.notes)
        print(f"Wrote {out}.", file=sys.stderr)
    else:
        sys.stdout.write(writer.dumps(imported.selection, imported.comments, imported.notes))
    return 0
