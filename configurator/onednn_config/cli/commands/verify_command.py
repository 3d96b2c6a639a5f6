"""`verify`: prove that a built library works."""

import argparse
from pathlib import Path

from onednn_config.util.errors import FailedError, InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        metavar="DIR",
        help="a built folder or its library (default: pip's), or for --replay any libdnnl.so",
    )
    parser.add_argument(
        "--for",
        dest="binaries",
        type=Path,
        nargs="+",
        action="extend",
        metavar="BINARY",
        help="also require the name and the symbols that these programs or libraries need",
    )
    parser.add_argument(
        "--replay",
        type=Path,
        nargs="+",
        action="extend",
        metavar="LOG",
        help="run each distinct problem of these verbose logs",
    )
    parser.add_argument(
        "--simulate",
        nargs="?",
        const="",
        metavar="ISA|DEVICE",
        help="create GPU primitives, or a log's, on a simulated device (default: the library's)",
    )


def run(args: argparse.Namespace) -> int:
    if args.folder is None and args.simulate and Path(args.simulate).is_dir():
        args.folder, args.simulate = Path(args.simulate), ""  # As in `verify --simulate DIR`.
    for paths in (args.replay, args.binaries):  # As in `verify --replay LOG DIR`.
        if args.folder is None and paths and paths[1:] and paths[-1].is_dir():
            args.folder = paths.pop()
    folder = args.folder or _installed()

    from onednn_config.verify.replay.replayer import Replay, replay
    from onednn_config.verify.report import Verification
    from onednn_config.verify.verifier import simulate, verify

    results: list[Verification | Replay] = []
    if args.binaries or (args.replay is None and args.simulate is None):
        results.append(verify(folder, args.binaries or ()))
    if args.replay:
        results.append(replay(folder, *args.replay, simulate=args.simulate))
    elif args.simulate is not None:
        results.append(simulate(folder, args.simulate))
    print("\n".join(result.text() for result in results))
    return 0 if all(result.ok for result in results) else FailedError.exit_code


def _installed() -> Path:
    import onednn_config
    from onednn_config.util.errors import Error

    try:
        return onednn_config.library_path().parent.parent
    except (Error, FileNotFoundError):
        raise InputError(
            "no folder is given, and this installation holds no library",
            "Name a built folder, as in `onednn-config verify dist/inference-matmul`.",
        ) from None
