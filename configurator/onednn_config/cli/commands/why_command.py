"""`why`: explain a primitive, a define, a macro or a source file."""

import argparse

from onednn_config import exports
from onednn_config.cli import selecting
from onednn_config.resolve import resolve

_SOURCE_SUFFIXES = (".cpp", ".hpp", ".c", ".h", ".cl")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name",
        metavar="NAME",
        help="a primitive, graph, blas, an ISA, a BUILD_* define, a REG_* macro or a source file",
    )
    selecting.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    selection = selecting.selection_of(args)
    resolution = resolve(selection)
    if "/" in args.name or args.name.lower().endswith(_SOURCE_SUFFIXES):
        from onednn_config import pipeline
        from onednn_config.plan import explaining

        answer = explaining.explain(*pipeline.plan(selection, args.source), args.name)
    else:
        answer = exports.explain(resolution, args.name)
    print(answer.rstrip("\n"))
    return 0
