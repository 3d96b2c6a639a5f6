"""`record`: write down what a program asks of oneDNN."""

import argparse
import os
import sys
from pathlib import Path

from onednn_config.util.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        f"{parser.description}\nThe program keeps its input, its output and its exit status."
    )
    parser.add_argument("words", nargs="+", metavar="COMMAND", help="the program and its arguments")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the recording")


def run(args: argparse.Namespace) -> int:
    from onednn_config.fit.record import recorder
    from onednn_config.machine.compilers import require_linux
    from onednn_config.selection.importers.verbose import recording

    require_linux("record")
    out = args.out.absolute()
    if not (out.parent.is_dir() and os.access(out.parent, os.W_OK)):
        raise InputError(
            f"cannot write {args.out}", "Name a file in a folder that you may write to."
        )
    if out.exists() and not recording.is_replaceable(out):
        raise InputError(f"{args.out} is there, and is no recording", "Give --out another name.")
    done = recorder.record(args.words, out)
    for note in done.notes:
        print(f"note: {note}", file=sys.stderr)
    if executions := done.executions:
        total = sum(line.times for line in executions)
        said = f"distinct problems: {len(executions)}, executions: {total}"
        print(f"Wrote {args.out} ({said}).", file=sys.stderr)
    elif done.status:
        print("note: The command ran no oneDNN primitive, so nothing is written.", file=sys.stderr)
    else:
        recorder.require_work(done)
    return done.status if done.status >= 0 else 128 - done.status
