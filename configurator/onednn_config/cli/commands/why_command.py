"""`why`: explain a primitive, a define, a macro or a source file."""

import argparse

from onednn_config.cli import selection_flags
from onednn_config.selection import formats
from onednn_config.selection.resolver import resolve

_SOURCE_SUFFIXES = (".cpp", ".hpp", ".c", ".h", ".cl")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name",
        metavar="NAME",
        help="a primitive, graph, blas, an ISA, a BUILD_* define, a REG_* macro or a source file",
    )
    selection_flags.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    selection = selection_flags.selection_of(args)
    resolution = resolve(selection)
    if "/" in args.name or args.name.lower().endswith(_SOURCE_SUFFIXES):
        from onednn_config.plan import explanations
        from onednn_config.plan.planner import plan_for

        answer = explanations.explain(*plan_for(selection, args.source), args.name)
    else:
        answer = formats.explain(resolution, args.name)
    print(answer.rstrip("\n"))
    return 0
