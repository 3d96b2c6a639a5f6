"""`presets`: list the shipped presets."""

import argparse

from onednn_config.selection import presets
from onednn_config.selection.formats.summary import columns
from onednn_config.selection.presets import reader


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--files",
        metavar="NAME|FILE",
        help="print the path of this preset and of each one it extends, one to a line",
    )


def run(args: argparse.Namespace) -> int:
    if args.files is not None:
        lines = [str(file.absolute()) for file, _ in reader.chain(args.files)]
    else:
        shipped = presets.shipped()
        lines = columns({name: presets.load(file).description for name, file in shipped.items()})
    print("\n".join(lines))
    return 0
