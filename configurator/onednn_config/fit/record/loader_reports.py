"""What the dynamic loader says that a command loaded: which oneDNN, and which binaries use it."""

import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from onednn_config.machine import elf
from onednn_config.machine.target import OPENMP_LIBRARY
from onednn_config.selection.importers.verbose.recording import Origin
from onednn_config.util.errors import InputError

_LOADED = re.compile(rb"^ *\d+:\s+(calling init|initialize program): (.+)$", re.M)
_PREFIX = "loader"


@dataclass(frozen=True)
class Loaded:
    origin: Origin = field(default_factory=Origin)
    unlocated: tuple[str, ...] = ()
    """The programs that loaded oneDNN, and whose files could not be found from their names."""
    unrecorded: tuple[str, ...] = ()
    """The programs that loaded oneDNN, and not the interposer."""


def variables(folder: Path) -> dict[str, str]:
    """With these, each process writes a report of its own into `folder`."""
    return {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": str(folder / _PREFIX)}


def read(folder: Path, interposer: Path) -> Loaded:
    loaded, unlocated, unrecorded = set[Path](), set[str](), set[str]()
    for report in folder.glob(f"{_PREFIX}.*"):
        events = [(how, os.fsdecode(name)) for how, name in _LOADED.findall(report.read_bytes())]
        files = {name: _file_of(name) for _, name in events}
        loaded.update(filter(None, files.values()))
        if any(file and "dnn" in file.name for file in files.values()):
            unlocated.update(name for name in files if not files[name])
            # A process that calls exec goes on in the same report.
            programs = [name for how, name in events if how == b"initialize program"]
            if len(programs) > sum(name == str(interposer) for _, name in events):
                unrecorded.add(programs[-1])
    return Loaded(_origin(sorted(loaded)), tuple(sorted(unlocated)), tuple(sorted(unrecorded)))


def _file_of(name: str) -> Path | None:
    """The loader calls a program by its `argv[0]`, which has no folder if it came through PATH."""
    found = name if "/" in name else shutil.which(name)
    return Path(found).resolve() if found and Path(found).is_file() else None


def _origin(loaded: list[Path]) -> Origin:
    libraries, users = [], []
    for path in loaded:
        with suppress(InputError), elf.opened(path) as binary:  # A script has a program's name too.
            if binary.is_onednn:
                libraries.append(path)
            elif any("dnn" in name for name in binary.needed) and binary.imports:
                users.append(path)
    runtimes = (path for path in loaded if OPENMP_LIBRARY.fullmatch(path.name))
    return Origin(tuple(libraries), tuple(users), tuple(runtimes))
