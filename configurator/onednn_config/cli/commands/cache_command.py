"""`cache`: show or clean the per-user cache."""

import argparse

from onednn_config import cache, paths
from onednn_config.amounts import megabytes
from onednn_config.exports.summary import columns


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action",
        choices=("dir", "info", "clean"),
        type=str.lower,
        help="dir: print its path; info: show its size; clean: remove what this tool put in it",
    )


def run(args: argparse.Namespace) -> int:
    folder = paths.cache_dir()
    if args.action == "dir":
        print(folder)
    elif args.action == "info":
        sizes = {area: sum(map(cache.size, cache.entries(area))) for area in cache.AREAS}
        sizes["total"] = sum(sizes.values())
        rows = {name: f"{megabytes(size):>12}" for name, size in sizes.items()}
        print(folder, *columns(rows, indent="  "), sep="\n")
    else:
        print(f"Freed {megabytes(cache.clean())} in {folder}")
    return 0
