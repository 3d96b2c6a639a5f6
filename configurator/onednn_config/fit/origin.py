"""Which oneDNN a run loaded, and which binaries use it."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from onednn_config.fit.recorder import Run
from onednn_config.machine import elf
from onednn_config.util.errors import InputError


@dataclass(frozen=True)
class Origin:
    libraries: list[Path]
    """Those that are oneDNN and nothing else."""
    users: dict[Path, frozenset[str]]
    """With the symbols of oneDNN that each imports."""


def of(run: Run) -> Origin:
    libraries, users = [], {}
    for path in run.loaded:
        with suppress(InputError), elf.opened(path) as binary:  # A script has a program's name too.
            if binary.holds_onednn and "dnn" in binary.soname:
                libraries.append(path)
            elif any("dnn" in name for name in binary.needed) and binary.imports:
                users[path] = binary.imports
    return Origin(libraries, users)
