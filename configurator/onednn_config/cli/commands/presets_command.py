"""`presets`: list the shipped presets."""

import argparse

from onednn_config import presets
from onednn_config.exports.summary import columns
from onednn_config.presets import reading


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--files",
        metavar="NAME|FILE",
        help="print the path of this preset and of each one it extends, one to a line",
    )


def run(args: argparse.Namespace) -> int:
    if args.files is not None:
        lines = [str(file.absolute()) for file, _ in reading.chain(args.files)]
    else:
        shipped = presets.shipped()
        lines = columns({name: presets.load(file).description for name, file in shipped.items()})
    print("\n".join(lines))
    return 0
