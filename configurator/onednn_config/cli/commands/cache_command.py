"""`cache`: show, name or clean the per-user cache."""

import argparse
import sys

from onednn_config.cli import selection_flags
from onednn_config.selection import settings
from onednn_config.selection.formats.summary import columns
from onednn_config.util import amounts, cache, paths
from onednn_config.util.amounts import megabytes
from onednn_config.util.errors import InputError


def _add_key_arguments(parser: argparse.ArgumentParser) -> None:
    selection_flags.add_arguments(parser)
    selection_flags.add_several(parser)
    selection_flags.add_flags(parser, [settings.DEBUG_SYMBOLS])


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action",
        choices=("dir", "info", "key", "clean", "fetch-driver"),
        type=str.lower,
        help="dir: print its path; info: show its size; key: print a name for a CI service's copy "
        "of it; clean: remove what this tool put in it; "
        "fetch-driver: get the OpenCL driver that simulates GPUs",
    )
    parser.add_argument("--max-size", metavar="SIZE", help="clean only down to this, such as 2GB")
    parser.add_argument("--max-age", metavar="AGE", help="clean only what is unused for, say, 30d")
    _add_key_arguments(parser)


def run(args: argparse.Namespace) -> int:
    folder = paths.cache_dir()
    if args.action != "clean" and (args.max_size, args.max_age) != (None, None):
        raise InputError("--max-size and --max-age are for `cache clean`", "Leave them out.")
    if args.action != "key" and selection_flags.any_given(args, _add_key_arguments):
        raise InputError("a selection is for `cache key`", "Leave it out.")
    if args.action == "dir":
        print(folder)
    elif args.action == "info":
        sizes = {area: sum(map(cache.size, cache.entries(area))) for area in cache.AREAS}
        sizes["total"] = sum(sizes.values())
        rows = {name: f"{megabytes(size):>12}" for name, size in sizes.items()}
        print(folder, *columns(rows, indent="  "), sep="\n")
    elif args.action == "key":
        from onednn_config.builder import cache_key

        selections = [
            selection_flags.selection_of(each) for each in selection_flags.for_each_preset(args)
        ]
        print(cache_key.of(selections, args.source, args.debug_symbols))
    elif args.action == "fetch-driver":
        from onednn_config.verify.simulation import driver

        print(f"Intel's OpenCL driver {driver.fetch()} is in {folder}. GPU builds now use it.")
    else:
        print(f"Freed {megabytes(_clean(args))} in {folder}")
    return 0


def _clean(args: argparse.Namespace) -> int:
    from onednn_config.upstream.source import store
    from onednn_config.util import cache_limits

    for tree in (changed := store.changed()):
        print(f"note: {tree} is kept, since it was changed after it was unpacked.", file=sys.stderr)
    if (args.max_size, args.max_age) == (None, None):
        return cache.clean(changed)
    return cache_limits.prune(
        None if args.max_size is None else amounts.read_size("--max-size", args.max_size),
        None if args.max_age is None else amounts.read_age("--max-age", args.max_age),
        changed,
    )
