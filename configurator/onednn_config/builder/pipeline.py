"""The steps in order. Every front end builds through here."""

import os
import tempfile
import threading
import time
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from onednn_config.selection.model import BuildOptions, Progress, Resolution, Selection
from onednn_config.util.journal import Journal, Reporter

if TYPE_CHECKING:
    from onednn_config.builder.request import Request
    from onednn_config.plan.plan import Plan
    from onednn_config.upstream.source import Tree

__all__ = ["BuildOptions", "Built", "build", "ignore", "plan", "portable_plan", "require_possible"]


@dataclass(frozen=True)
class Built:
    path: Path
    """The folder, or the wheel."""
    library: Path
    """The library's file; for a wheel, the wheel."""
    size_bytes: int
    """Of the stripped library."""
    seconds: float
    log: Path
    verification: str
    needs: str = ""
    """What the library needs of the system that loads it."""
    debug_symbols: Path | None = None
    """gdb's debug-file-directory for it."""


def ignore(progress: Progress) -> None:
    """A Reporter for callers that want none."""


def build(
    selection: Selection,
    options: BuildOptions,
    report: Reporter = ignore,
    cancel: threading.Event | None = None,
) -> Built:
    """Compile, verify and publish a library. Setting `cancel` ends the compilers."""
    from onednn_config.builder import frontend
    from onednn_config.builder.request import to_build
    from onednn_config.export import output_folder

    started = time.monotonic()
    out, symbols = _places(options)
    request = to_build(selection, options, report)
    report(Progress("starting"))
    with tempfile.TemporaryDirectory(prefix="onednn-config-") as scratch:
        stop = cancel or threading.Event()
        request = replace(request, symbols_apart=Path(scratch, "debug"))
        wheel, outcome = frontend.build_wheel(request, Path(scratch), report, stop)
        name = request.resolution.library_path(request.static)
        with zipfile.ZipFile(wheel) as archive:
            entry = next(each for each in archive.infolist() if each.filename.endswith(name))
        if options.wheel:
            out = library = output_folder.publish_file(wheel, out)
        else:
            target = request.resolution.target
            output_folder.publish_folder(wheel, out, name, target, _read_again(options))
            library = out / name
        # They join the symbols of earlier builds, whose libraries may have shipped.
        for file in Path(scratch, "debug").glob(".build-id/*/*"):
            output_folder.publish_file(file, symbols / ".build-id" / file.parent.name)
    seconds = time.monotonic() - started
    said = outcome.verification, outcome.needs
    debugging = symbols if options.debug_symbols else None
    return Built(out, library, entry.file_size, seconds, request.log, *said, debugging)


def _read_again(options: BuildOptions) -> list[Path]:
    """The lock that a build is held to, which may be the one in the folder that it replaces."""
    from onednn_config.selection.lock_file import LOCK_PATH

    return [options.lock, options.lock / LOCK_PATH] if options.lock else []


def _places(options: BuildOptions) -> tuple[Path, Path]:
    """The folders for the result and for its debug symbols, if the build may write there."""
    from onednn_config.builder import debug_symbols
    from onednn_config.export import output_folder

    out = options.out or Path("dist", options.name + ("-wheel" if options.wheel else ""))
    if options.wheel:
        output_folder.require_writable(out)
    else:
        output_folder.require_replaceable(out, output_folder.BUILT, _read_again(options))
    symbols = out / ("debug" if options.wheel else debug_symbols.FOLDER)
    if options.debug_symbols:
        output_folder.require_writable(symbols)
    return out, symbols


def require_possible(selection: Selection, options: BuildOptions) -> None:
    """Raise what `build` would raise before its long work."""
    from onednn_config.builder.request import to_build

    _places(options)
    to_build(selection, options, ignore)


def plan(selection: Selection, source: Path | None = None) -> tuple["Plan", Path]:
    """What a build would compile, and the tree's folder. Needs a compiler, and compiles nothing."""
    from onednn_config.builder.request import prepare

    request = prepare(selection, BuildOptions(source=source), ignore)
    return _plan(request), request.tree.root


def portable_plan(
    selection: Selection, source: Path | None, pin: str = ""
) -> tuple["Plan", Resolution, "Tree"]:
    """The same, whichever compiler this machine has and whatever flags its environment sets."""
    from onednn_config.builder.request import prepare
    from onednn_config.machine.toolchain import GCC

    request = prepare(selection, BuildOptions(source=source), ignore, pin)
    toolchain = replace(request.toolchain, family=GCC, takes_users_flags=False)
    return _plan(replace(request, toolchain=toolchain)), request.resolution, request.tree


def _plan(request: "Request") -> "Plan":
    from onednn_config.builder import making
    from onednn_config.plan.corrections import Corrections

    with Path(os.devnull).open("w") as log:
        return making.planner_for(request, Journal(log, ignore)).plan(Corrections())
