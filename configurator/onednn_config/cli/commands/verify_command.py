"""`verify`: prove that a built library works."""

import argparse
from pathlib import Path

from onednn_config.errors import FailedError, InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        metavar="DIR",
        help="a built folder (default: the library that pip installed with this tool)",
    )
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument(
        "--replay", type=Path, metavar="LOG", help="run each distinct problem of a verbose log"
    )
    instead.add_argument(
        "--simulate",
        nargs="?",
        const="",
        metavar="tgllp|dg2|pvc",
        help="create the GPU primitives on a simulated device (default: one of a selected ISA)",
    )


def run(args: argparse.Namespace) -> int:
    if args.folder is None and args.simulate and Path(args.simulate).is_dir():
        args.folder, args.simulate = Path(args.simulate), ""  # As in `verify --simulate DIR`.
    folder = args.folder or _installed()
    if args.replay is not None:
        from onednn_config.replay import replay

        replayed = replay(folder, args.replay)
        print(replayed.text())
        return 0 if replayed.ok else FailedError.exit_code

    from onednn_config.verify import simulate, verify

    result = verify(folder) if args.simulate is None else simulate(folder, args.simulate)
    print(result.text())
    return 0 if result.ok else FailedError.exit_code


def _installed() -> Path:
    import onednn_config
    from onednn_config.errors import Error

    try:
        return onednn_config.library_path().parent.parent
    except (Error, FileNotFoundError):
        raise InputError(
            "no folder is given, and this installation holds no library",
            "Name a built folder, as in `onednn-config verify dist/inference-matmul`.",
        ) from None
