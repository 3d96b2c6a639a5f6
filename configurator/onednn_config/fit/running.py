"""Run the user's command, and record what oneDNN did and what the loader loaded."""

import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from onednn_config import process
from onednn_config.errors import InputError

_VERBOSE = re.compile(rb"(?:onednn|dnnl)_verbose,")
_LOADED = re.compile(rb"^ *\d+:\s+(?:calling init|initialize program): (.+)$", re.M)
_MAX_LINE_BYTES = 1 << 20


@dataclass(frozen=True)
class Run:
    status: int
    log: Path
    loaded: tuple[Path, ...]
    """Every program and shared library of the command and of its children."""


def record(command: Sequence[str], folder: Path, preload: Path | None = None) -> Run:
    """oneDNN prints to stdout, so the rest of the command's stdout goes on to our stderr."""
    folder.mkdir()
    variables = {
        "PATH": os.environ.get("PATH", os.defpath),  # The user's, with no folder of ours before it.
        "ONEDNN_VERBOSE": "1",
        "DNNL_VERBOSE": None,
        "LD_DEBUG": "libs",
        "LD_DEBUG_OUTPUT": str(folder / "loader"),
    }
    if preload:
        variables["LD_PRELOAD"] = f"{preload} {os.environ.get('LD_PRELOAD', '')}".strip()
    try:
        with (folder / "run.log").open("wb") as log, process.piped(command, variables) as child:
            for line in iter(lambda: child.stdout.readline(_MAX_LINE_BYTES), b""):
                start = found.start() if (found := _VERBOSE.search(line)) else len(line)
                log.write(line[start:])
                sys.stderr.buffer.write(line[:start])
                sys.stderr.buffer.flush()
            status = child.wait()
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(
            f"cannot run {command[0]}: {error.strerror}",
            "Give the command after --, as you would type it.",
        ) from error
    said = (name for file in folder.glob("loader.*") for name in _LOADED.findall(file.read_bytes()))
    loaded = {Path(os.fsdecode(name)).resolve() for name in said}
    return Run(status, folder / "run.log", tuple(sorted(filter(Path.is_file, loaded))))
