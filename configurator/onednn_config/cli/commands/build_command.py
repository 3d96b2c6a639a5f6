import argparse
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from onednn_config.cli import selection_flags
from onednn_config.selection import settings
from onednn_config.selection.model import BuildOptions, Selection
from onednn_config.util.amounts import duration, megabytes
from onednn_config.util.errors import FailedError, InputError

if TYPE_CHECKING:
    from onednn_config.builder.pipeline import Built


def configure(parser: argparse.ArgumentParser) -> None:
    selection_flags.add_arguments(parser)
    selection_flags.add_several(parser)
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: dist/<preset>")
    parser.add_argument("--wheel", action="store_true", help="make a wheel, not a folder")
    selection_flags.add_flags(parser, settings.BUILDING)


def run(args: argparse.Namespace) -> int:
    if args.lock:
        if args.preset or args.presets:
            raise InputError("a lock holds its own selection", "Give --lock or a preset, not both.")
        from onednn_config.selection import lock_file

        lock_file.read(args.lock)  # So that a fault is not told as a preset's.
        file = args.lock / lock_file.LOCK_PATH if args.lock.is_dir() else args.lock
        args.preset = str(file.absolute())
    jobs = [_job(each) for each in selection_flags.for_each_preset(args)]
    code = 0
    if args.presets:
        code = _build_several(jobs)
    else:
        built = _build(*jobs[0])
        print(built.verification, built.needs, sep="\n")
        if args.lock:
            print("the library has the lock's sha256")
        if built.debug_symbols:
            print(f"debug symbols: {built.debug_symbols}")
        size, time = megabytes(built.size_bytes), duration(built.seconds)
        print(f"{built.library}: {size}, built in {time}")
        print(f"log: {built.log}", file=sys.stderr)
    if not shutil.which("ccache"):
        print(
            "note: with ccache (`sudo apt-get install ccache`), a changed selection compiles "
            "only what is new.",
            file=sys.stderr,
        )
    return code


def _job(args: argparse.Namespace) -> tuple[Selection, BuildOptions]:
    from onednn_config.selection import like

    options = BuildOptions(
        runtime_folders=like.runtime_folders(args.like) if args.like else (),
        source=args.source,
        out=args.out,
        name=selection_flags.preset_name(args),
        wheel=args.wheel,
        **{row.key: getattr(args, row.key) for row in settings.BUILDING},
    )
    if args.presets and args.out:
        options = replace(options, out=args.out / options.name)
    return selection_flags.selection_of(args), options


def _build(selection: Selection, options: BuildOptions) -> "Built":
    from onednn_config.builder import pipeline
    from onednn_config.cli.progress import showing_progress
    from onednn_config.selection.resolver import resolve

    for note in resolve(selection).notes:
        print(f"note: {note}", file=sys.stderr)
    with showing_progress() as report:
        return pipeline.build(selection, options, report)


def _build_several(jobs: list[tuple[Selection, BuildOptions]]) -> int:
    """One after another, so that each finds the objects of those before it in the cache."""
    from onednn_config.builder import pipeline
    from onednn_config.selection.formats.summary import columns

    names = [options.name for _, options in jobs]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(
            f"two presets are called {twice[0]}, and would share a folder", "Rename or drop one."
        )
    for job in jobs:
        pipeline.require_possible(*job)
    rows, code = {}, 0
    for number, (selection, options) in enumerate(jobs, 1):
        print(f"{options.name} ({number} of {len(jobs)})", file=sys.stderr)
        try:
            built = _build(selection, options)
        except FailedError as error:
            print(f"error: {error}", file=sys.stderr)
            rows[options.name], code = f"failed: {error.cause.splitlines()[0]}", error.exit_code
        else:
            state = built.verification.partition(":")[0]
            figures = f"{megabytes(built.size_bytes):>8}  {duration(built.seconds):>7}"
            rows[options.name] = f"{figures}  {state}  {built.library}  {built.needs}"
    print(*columns(rows), sep="\n")
    return code
