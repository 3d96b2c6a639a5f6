"""The settings that make a library take the place of an existing oneDNN."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from onednn_config.machine import elf
from onednn_config.machine.target import OPENMP_LIBRARY
from onednn_config.selection import choices
from onednn_config.selection.model import Selection
from onednn_config.upstream import catalog, optional_apis
from onednn_config.util.errors import InputError

_THREADING = {0: None, 1: "sequential", 2: "openmp", 4: "tbb", 8: "threadpool"}
"""By DNNL_RUNTIME_ value. A library with no CPU engine leaves it open."""


def apply(base: Selection, library: Path) -> Selection:
    """`base`, with the settings that let a build take the place of `library`."""
    alike = choices.apply(base, settings_of(library, base.stubs))
    if catalog.parse_version(alike.release.version) < optional_apis.SPARSE_UNTIL:
        return alike
    # A log or a preset of an older release may set the option, which this release lacks.
    kept = tuple(option for option in alike.options if option[0] != optional_apis.SPARSE)
    return replace(alike, options=kept)


def settings_of(library: Path, stubs: Sequence[str] = ()) -> dict[str, object]:
    """The release, name, threading, OpenMP runtime and optional APIs of `library`."""
    with elf.opened(library) as original:
        release, cpu_runtime, _ = original.identity()
        if cpu_runtime not in _THREADING:
            raise InputError(
                f"{library} runs its CPU engine on SYCL, which cannot be built",
                "Give --soname and --threading in place of --like.",
            )
        return {
            "onednn": release,
            "soname": original.soname,
            "threading": _THREADING[cpu_runtime],
            "openmp_runtime": next(filter(OPENMP_LIBRARY.fullmatch, original.needed), None),
            "stubs": [*stubs, *optional_apis.among(original.exports)],
            "options": optional_apis.options_for(original.exports, catalog.parse_version(release)),
        }


def runtime_folders(*binaries: Path) -> tuple[Path, ...]:
    """Where the binaries find libraries that the system lacks: their run paths and own folders."""
    folders: list[Path] = []
    for path in binaries:
        with suppress(InputError), elf.opened(path) as binary:
            folders += (*binary.search_folders(), path.resolve().parent)
    return tuple(folders)
