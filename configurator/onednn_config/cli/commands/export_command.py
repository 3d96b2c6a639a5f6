"""`export`: write a trimmed source tree, or check one."""

import argparse
import sys
from pathlib import Path

from onednn_config.cli import selection_flags
from onednn_config.util.errors import FailedError, InputError

_MAX_SHOWN = 20


def configure(parser: argparse.ArgumentParser) -> None:
    selection_flags.add_arguments(parser)
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="default: dist/<preset>-source. Without --preset, its preset.toml is the preset",
    )
    parser.add_argument(
        "--check", action="store_true", help="write nothing, and exit 1 if DIR is out of date"
    )
    parser.add_argument(
        "--forget-source",
        action="store_true",
        help="take the usual source, though DIR was exported from another --source",
    )


def run(args: argparse.Namespace) -> int:
    from onednn_config.export import exporter
    from onednn_config.selection.model import BuildOptions
    from onednn_config.selection.resolver import resolve
    from onednn_config.util.amounts import megabytes

    out: Path = args.out or Path("dist", f"{selection_flags.preset_name(args)}-source")
    if (out / exporter.PRESET).is_file():
        args.preset = args.preset or str(out.absolute() / exporter.PRESET)
    elif args.check:
        raise InputError(f"{out} has no {exporter.PRESET}", "Give --out an exported folder.")
    selection = selection_flags.selection_of(args)
    if args.check:
        found = exporter.differences(selection, out, args.source, args.forget_source)
        more = [f"and {len(found) - _MAX_SHOWN} more"] if found[_MAX_SHOWN:] else []
        verdict = "is out of date: export it again" if found else "matches its preset"
        print("\n".join([*found[:_MAX_SHOWN], *more, f"{out} {verdict}"]))
        return FailedError.exit_code if found else 0
    options = BuildOptions(source=args.source, out=out)
    done = exporter.export(selection, options, forget_source=args.forget_source)
    for note in (*resolve(selection).notes, *done.notes):
        print(f"note: {note}", file=sys.stderr)
    print(f"{out}: {done.files} files, {megabytes(done.size_bytes)}")
    return 0
