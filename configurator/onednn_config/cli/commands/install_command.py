"""`install`: put a built library in its original's place."""

import argparse
import sys
from pathlib import Path

from onednn_config.util.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, metavar="DIR", help="a built folder")
    parser.add_argument(
        "--into",
        type=Path,
        required=True,
        metavar="PATH",
        help="an environment, a root folder or a wheel",
    )
    parser.add_argument(
        "--out", type=Path, metavar="WHEEL", help="for a wheel: the folder for the new one"
    )
    parser.add_argument(
        "--keep",
        type=Path,
        metavar="FOLDER",
        help="where originals are kept (default: ~/.local/state/onednn-config/originals)",
    )
    parser.add_argument("--undo", action="store_true", help="put the originals back")


def _note(text: str) -> None:
    print(f"note: {text}", file=sys.stderr)


def run(args: argparse.Namespace) -> int:
    from onednn_config.fit.install import folder, wheel
    from onednn_config.machine.compilers import require_linux
    from onednn_config.selection import manifest

    require_linux("install")
    is_wheel = args.into.suffix.lower() == ".whl" and args.into.is_file()
    if not (is_wheel or args.into.is_dir()):
        raise InputError(
            f"{args.into} is neither a folder nor a wheel",
            "Name the environment or root folder that holds the library and the programs.",
        )
    if is_wheel and (args.undo or args.keep):
        raise InputError(
            "a wheel is never changed, so none is kept", "Leave out --undo and --keep."
        )
    if args.out and not is_wheel:
        raise InputError("a folder is changed in place", "Leave out --out.")
    if args.undo:
        lines = folder.undo(args.into, args.keep)
    elif not args.folder:
        raise InputError("no library is given", "Name a built folder, as in dist/mine.")
    elif is_wheel:
        built = manifest.read(args.folder)
        lines = iter([wheel.install(built, args.into, args.out or Path(), _note)])
    else:
        lines = folder.install(manifest.read(args.folder), args.into, args.keep, _note)
    for line in lines:
        print(line, flush=True)
    return 0
