"""`scan`: find each oneDNN in files, wheels and folders."""

import argparse
import json
import sys
from pathlib import Path


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = f"{parser.description}\nNothing that it finds is run."
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="where to look")
    parser.add_argument("--format", choices=("text", "json"), default="text", help="of the list")


def run(args: argparse.Namespace) -> int:
    from onednn_config.fit.scan import report, scanner

    found = scanner.scan(args.paths)
    for note in found.notes:
        print(f"note: {note if note.isprintable() else ascii(note)}", file=sys.stderr)
    if args.format == "json":
        print(json.dumps(report.as_data(found, args.paths), indent=2))
    else:
        print(report.as_text(found, args.paths))
    return 0
