"""Run the user's command, and record what oneDNN did and what the loader loaded."""

import os
import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from onednn_config.util import process
from onednn_config.util.errors import InputError

_VERBOSE = re.compile(rb"(?:onednn|dnnl)_verbose,")
_LOADED = re.compile(rb"^ *\d+:\s+(?:calling init|initialize program): (.+)$", re.M)
_MISSES, _MISS_START = "misses", "onednn-config: "
_MAX_LINE_BYTES = 1 << 20


@dataclass(frozen=True)
class Run:
    status: int
    log: Path
    loaded: tuple[Path, ...]
    """Every program and shared library of the command and of its children."""
    unlocated: tuple[str, ...]
    """The programs that loaded oneDNN, and whose files could not be found from their names."""
    misses: tuple[str, ...]
    """What a library of ours refused or ran slowly, in any process, wherever its stdout went."""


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
        variables["ONEDNN_CONFIG_MISSES"] = str(folder / _MISSES)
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
    return Run(status, folder / "run.log", *_loaded(folder), _misses(folder / _MISSES))


def _file_of(name: str) -> Path | None:
    """The loader calls a program by its `argv[0]`, which has no folder if it came through PATH."""
    found = name if "/" in name else shutil.which(name)
    return Path(found).resolve() if found and Path(found).is_file() else None


def _loaded(folder: Path) -> tuple[tuple[Path, ...], tuple[str, ...]]:
    """Read the loader's reports, of which each process writes its own."""
    loaded, unlocated = set[Path](), set[str]()
    for report in folder.glob("loader.*"):
        files = {n: _file_of(n) for n in map(os.fsdecode, _LOADED.findall(report.read_bytes()))}
        loaded.update(filter(None, files.values()))
        if any(file and "dnn" in file.name for file in files.values()):
            unlocated.update(name for name in files if not files[name])
    return tuple(sorted(loaded)), tuple(sorted(unlocated))


def _misses(file: Path) -> tuple[str, ...]:
    lines = file.read_text(errors="replace").splitlines() if file.exists() else []
    return tuple(line.partition(_MISS_START)[2] for line in lines if _MISS_START in line)
