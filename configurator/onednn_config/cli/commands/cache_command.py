"""`cache`: show or clean the per-user cache."""

import argparse

from onednn_config import cache, paths
from onednn_config.amounts import megabytes
from onednn_config.exports.summary import columns


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action",
        choices=("dir", "info", "clean", "fetch-driver"),
        type=str.lower,
        help="dir: print its path; info: show its size; clean: remove what this tool put in it; "
        "fetch-driver: get the OpenCL driver that simulates GPUs",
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
    elif args.action == "fetch-driver":
        from onednn_config.simulation import driver

        print(f"Intel's OpenCL driver {driver.fetch()} is in {folder}. GPU builds now use it.")
    else:
        print(f"Freed {megabytes(cache.clean())} in {folder}")
    return 0
