import argparse
import shutil
import signal
import sys
from pathlib import Path

from onednn_config import settings
from onednn_config.cli import selecting


def configure(parser: argparse.ArgumentParser) -> None:
    selecting.add_arguments(parser)
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: dist/<preset>")
    parser.add_argument("--wheel", action="store_true", help="make a wheel, not a folder")
    selecting.add_flags(parser, settings.BUILDING)


def run(args: argparse.Namespace) -> int:
    from onednn_config import pipeline
    from onednn_config.amounts import duration, megabytes
    from onednn_config.cli.progress import showing_progress
    from onednn_config.resolve import resolve

    selection = selecting.selection_of(args)
    for note in resolve(selection).notes:
        print(f"note: {note}", file=sys.stderr)
    options = pipeline.BuildOptions(
        source=args.source,
        out=args.out,
        name=selecting.preset_name(args),
        wheel=args.wheel,
        **{row.key: getattr(args, row.key) for row in settings.BUILDING},
    )
    # `kill` then ends the compilers too, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with showing_progress() as report:
        built = pipeline.build(selection, options, report)
    print(built.verification)
    print(f"{built.library}: {megabytes(built.size_bytes)}, built in {duration(built.seconds)}")
    print(f"log: {built.log}", file=sys.stderr)
    if not shutil.which("ccache"):
        print(
            "note: with ccache (`sudo apt-get install ccache`), a changed selection compiles "
            "only what is new.",
            file=sys.stderr,
        )
    return 0
