"""`import`: make a preset from verbose logs, CMake flags or ONNX models."""

import argparse
import sys
from pathlib import Path

from onednn_config.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="the files to merge; - is stdin"
    )
    parser.add_argument(
        "--trim",
        action="store_true",
        help="also record the CPU implementations and data types that the logs used",
    )
    parser.add_argument(
        "--gpu-isa", metavar="ISA", help="the GPU ISAs, in place of what the files say"
    )
    parser.add_argument("--onednn", metavar="VERSION", help="the oneDNN release to ask for")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="write the preset here instead of to stdout"
    )


def run(args: argparse.Namespace) -> int:
    from onednn_config.importers import import_files, streams
    from onednn_config.presets import writing

    out: Path | None = None if args.out == streams.STDIN else args.out
    if out and out.exists() and any(file.exists() and out.samefile(file) for file in args.files):
        raise InputError(f"--out {out} would replace an input", "Give the preset another name.")
    imported = import_files(args.files, trim=args.trim, gpu_isa=args.gpu_isa, onednn=args.onednn)
    for note in imported.notes:
        print(f"note: {note}", file=sys.stderr)
    if out:
        writing.save(imported.selection, out, imported.comments)
        print(f"Wrote {out}.", file=sys.stderr)
    else:
        sys.stdout.write(writing.dumps(imported.selection, imported.comments))
    return 0
