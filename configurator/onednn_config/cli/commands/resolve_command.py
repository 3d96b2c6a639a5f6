"""`resolve`: show what a selection turns on, or export it."""

import argparse
import sys

from onednn_config.cli import selection_flags
from onednn_config.selection import consent, formats
from onednn_config.selection.resolver import resolve
from onednn_config.util.errors import unknown_name

FORMATS = formats.FORMATS | {"dot": "the build's components, for Graphviz; needs the source"}
_READ_BY_CMAKE = ("cmake", "args")


def configure(parser: argparse.ArgumentParser) -> None:
    selection_flags.add_arguments(parser)
    parser.add_argument(
        "--format",
        default="text",
        type=str.lower,
        help="; ".join(f"{name}: {summary}" for name, summary in FORMATS.items()),
    )


def run(args: argparse.Namespace) -> int:
    if args.format not in FORMATS:
        raise unknown_name("format", args.format, FORMATS)
    selection = selection_flags.selection_of(args)
    resolution = resolve(selection)
    if args.format == "dot":
        from onednn_config.plan import explanations
        from onednn_config.plan.planner import plan_for

        sys.stdout.write(explanations.dot(plan_for(selection, args.source)[0]))
        return 0
    if args.format in _READ_BY_CMAKE:
        consent.require(selection.options)
    for name in consent.lacking(selection.options):
        print(
            f"warning: {name} could name a program or a path. A build takes it only from --option.",
            file=sys.stderr,
        )
    for warning in formats.warnings(resolution, args.format):
        print(f"warning: {warning}", file=sys.stderr)
    sys.stdout.write(formats.render(resolution, args.format))
    return 0
