"""`verify`: prove that a built library works."""

import argparse
import sys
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
        help="create GPU primitives, or a log's, on a simulated device (default: the library's); "
        "or show what a log's problems would get on a CPU such as avx512 or amx",
    )
    parser.add_argument(
        "--against",
        type=Path,
        metavar="LIBRARY",
        help="compare with a whole oneDNN on seeded problems, on every CPU and GPU that it serves",
    )
    parser.add_argument(
        "--problems", type=int, metavar="N", help="how many of them on each machine (default: 500)"
    )
    parser.add_argument("--seed", type=int, metavar="N", help="which of them (default: 0)")


def run(args: argparse.Namespace) -> int:
    if args.folder is None and args.simulate and Path(args.simulate).is_dir():
        args.folder, args.simulate = Path(args.simulate), ""  # As in `verify --simulate DIR`.
    for paths in (args.replay, args.binaries):  # As in `verify --replay LOG DIR`.
        if args.folder is None and paths and paths[1:] and paths[-1].is_dir():
            args.folder = paths.pop()
    if args.against and args.simulate is not None:
        raise InputError("--against simulates every machine by itself", "Leave out --simulate.")
    if not args.against and {args.problems, args.seed} != {None}:
        raise InputError("--problems and --seed are for a comparison", "Add --against LIBRARY.")
    folder = args.folder or _installed()

    from onednn_config.verify.against import comparer
    from onednn_config.verify.against.report import Comparison
    from onednn_config.verify.replay.replayer import Replay, replay
    from onednn_config.verify.report import Verification
    from onednn_config.verify.verifier import simulate, verify

    results: list[Verification | Replay | Comparison] = []
    if args.binaries or (args.replay, args.simulate, args.against) == (None, None, None):
        results.append(verify(folder, args.binaries or ()))
    if args.against:
        results.append(
            comparer.compare(
                folder,
                args.against,
                args.replay or (),
                count=comparer.USUAL_PROBLEMS if args.problems is None else args.problems,
                seed=args.seed or 0,
                begin=lambda title: print(f"comparing on {title}", file=sys.stderr),
            )
        )
    elif args.replay:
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
