"""`fit`: a drop-in library for a real program."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from onednn_config.cli import selection_flags
from onednn_config.selection import settings
from onednn_config.util.errors import FailedError, InputError

_BUILDING = [row for row in settings.BUILDING if row.key not in ("static", "lock")]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        f"{parser.description}\n"
        "The program runs twice: on its own oneDNN, and then on the new library.\n"
        "What it used is added to --preset. Other flags override what it used."
    )
    parser.add_argument("words", nargs="*", metavar="COMMAND", help="the program and its arguments")
    parser.add_argument(
        "--recording",
        type=Path,
        nargs="+",
        action="extend",
        metavar="FILE",
        help="fit to what `record` wrote, in place of a command or beside one",
    )
    parser.add_argument(
        "--for",
        dest="binaries",
        type=Path,
        nargs="+",
        action="extend",
        metavar="BINARY",
        help="also serve these programs or libraries, which the run may not have loaded",
    )
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="for the library and its preset.toml"
    )
    selection_flags.add_arguments(parser)
    selection_flags.add_flags(parser, _BUILDING)


def run(args: argparse.Namespace) -> int:
    from onednn_config.builder import pipeline
    from onednn_config.cli.progress import showing_progress
    from onednn_config.export import output_folder
    from onednn_config.fit.fitter import Fitter
    from onednn_config.machine import elf, target
    from onednn_config.machine.compilers import require_linux
    from onednn_config.selection import consent, like, presets
    from onednn_config.selection.model import BuildOptions, Selection
    from onednn_config.selection.source_release import facts_of, with_release

    def override(selection: Selection) -> Selection:
        wanted = selection_flags.overridden(replace(selection, source_facts=facts), args)
        return with_release(wanted, args.source, args.onednn, selection.onednn)

    def build(selection: Selection, options: BuildOptions) -> pipeline.Built:
        with showing_progress() as report:
            return pipeline.build(selection, options, report)

    require_linux("fit")
    for file in args.recording or ():
        if not file.is_file():
            raise InputError(f"the recording {file} is not a file", "Check the path.")
    if args.like:
        like.settings_of(args.like)  # A wrong library should not wait for the first run.
    facts = facts_of(args.source)
    blank = Selection(source_facts=facts)
    # A mistyped flag or a refused option should not wait for the first run.
    if not (wanted := target.named(selection_flags.overridden(blank, args).target)).is_native:
        raise InputError(
            f"fit runs the program here, so it cannot build for {wanted.title}",
            "Record a log on the device, and give it to `import --trim`.",
        )
    earlier = None if args.preset is None else presets.load(args.preset, facts)
    output_folder.require_replaceable(args.out)
    saved = args.out / output_folder.PRESET
    base = earlier or (presets.load(saved, facts) if saved.is_file() else blank)
    consent.require((asked := selection_flags.overridden(base, args)).options)
    if not (args.words or args.recording or (asked.unseen == "fast" and args.like)):
        raise InputError(
            "there is nothing to fit to",
            "Give a command after --, or --recording, or --unseen fast with --like LIBRARY.",
        )
    for file in args.binaries or ():
        with elf.opened(file) as binary:
            if not binary.imports:
                raise InputError(
                    f"{file} imports no function of oneDNN",
                    "`onednn-config scan` on its folder lists the binaries that do.",
                )
    fitter = Fitter(
        options=BuildOptions(
            source=args.source, out=args.out, **{row.key: vars(args)[row.key] for row in _BUILDING}
        ),
        earlier=earlier,
        override=override,
        build=build,
        binaries=args.binaries or (),
        say=lambda line: print(line, file=sys.stderr, flush=True),
    )
    fitted = fitter.fit(args.words, args.recording or (), args.like)
    print(fitted.text())
    return FailedError.exit_code if fitted.faults else 0
