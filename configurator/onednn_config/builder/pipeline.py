"""Build a selection into the folder or the wheel that the user asked for."""

import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from onednn_config.builder import library_folder, wheel_file
from onednn_config.builder.request import prepare
from onednn_config.export import output_folder
from onednn_config.selection.lock_file import LOCK_PATH
from onednn_config.selection.model import BuildOptions, Selection
from onednn_config.util.errors import InputError
from onednn_config.util.journal import Progress, Reporter, ignore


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


def build(
    selection: Selection,
    options: BuildOptions,
    report: Reporter = ignore,
    cancel: threading.Event | None = None,
) -> Built:
    """Compile, verify and publish a library. Setting `cancel` ends the compilers."""
    started = time.monotonic()
    out, symbols = _places(options)
    request = prepare(selection, options, report)
    report(Progress("starting"))
    name, target = request.resolution.library_path(request.static), request.resolution.target
    try:
        with tempfile.TemporaryDirectory(prefix="onednn-config-") as temporary:
            scratch = Path(temporary)
            outcome = library_folder.make(request, built := scratch / "onednn", report, cancel)
            size = (built / name).stat().st_size
            if options.debug_symbols:
                (built / output_folder.DEBUG_SYMBOLS).rename(scratch / "debug")
            if options.wheel:
                wheel = wheel_file.pack(built, target, outcome.wheel_platform, scratch)
                out = library = output_folder.publish_file(wheel, out)
            else:
                output_folder.publish_folder(built, out, name, target, _read_again(options))
                library = out / name
            # They join the symbols of earlier builds, whose libraries may have shipped.
            for file in scratch.glob("debug/.build-id/*/*"):
                output_folder.publish_file(file, symbols / ".build-id" / file.parent.name)
    except OSError as error:
        raise InputError(str(error), "Check the room and the permissions there.") from error
    seconds = time.monotonic() - started
    said = outcome.verification, outcome.needs
    debugging = symbols if options.debug_symbols else None
    return Built(out, library, size, seconds, request.log, *said, debugging)


def _read_again(options: BuildOptions) -> list[Path]:
    """The lock that a build is held to, which may be the one in the folder that it replaces."""
    return [options.lock, options.lock / LOCK_PATH] if options.lock else []


def _places(options: BuildOptions) -> tuple[Path, Path]:
    """The folders for the result and for its debug symbols, if the build may write there."""
    out = options.out or Path("dist", options.name + ("-wheel" if options.wheel else ""))
    if options.wheel:
        output_folder.require_writable(out)
    else:
        output_folder.require_replaceable(out, output_folder.BUILT, _read_again(options))
    symbols = out / ("debug" if options.wheel else output_folder.DEBUG_SYMBOLS)
    if options.debug_symbols:
        output_folder.require_writable(symbols)
    return out, symbols


def require_possible(selection: Selection, options: BuildOptions) -> None:
    """Raise what `build` would raise before its long work."""
    _places(options)
    prepare(selection, options, ignore)
