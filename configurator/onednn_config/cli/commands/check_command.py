"""`check`: does the source keep what the resolver promised?"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from onednn_config.cli import selection_flags


def configure(parser: argparse.ArgumentParser) -> None:
    selection_flags.add_arguments(parser)
    parser.add_argument(
        "--header", type=Path, metavar="FILE", help="check one impl_registration.hpp, with no tree"
    )


def run(args: argparse.Namespace) -> int:
    from onednn_config import check
    from onednn_config.selection.resolver import resolve
    from onednn_config.selection.source_release import resolve_for
    from onednn_config.upstream import source

    selection = selection_flags.selection_of(args)
    if args.header:
        release = selection.onednn or check.release_of_header(args.header)
        report = check.check_header(resolve(replace(selection, onednn=release)), args.header)
    else:
        resolution = resolve(selection)
        tree = source.obtain(
            resolution.onednn, args.source, say=lambda message: print(message, file=sys.stderr)
        )
        report = check.check_tree(resolve_for(selection, tree), tree)
    print(report.text())
    return 0 if report.ok else 1
