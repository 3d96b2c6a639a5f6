"""Run the user's command, and keep a recording of it up to date until it ends."""

import hashlib
import os
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from onednn_config.fit.record import loader_reports
from onednn_config.fit.record.line_table import LineTable
from onednn_config.fit.record.loader_reports import Loaded
from onednn_config.fit.record.signal_relay import STOPPING, caught_signals
from onednn_config.selection.importers.verbose import recording
from onednn_config.selection.importers.verbose.recording import Line, Origin
from onednn_config.util import paths, process
from onednn_config.util.errors import InputError

_SECONDS_BETWEEN_SAVES = 2.0
_MISS = "onednn_verbose,info,onednn-config: "


@dataclass(frozen=True)
class Run:
    status: int
    """Negative for a signal."""
    lines: Sequence[Line]
    loaded: Loaded
    was_stopped: bool
    """By the user, as a server is, and not by the end of its work."""
    stdout_digest: str = ""

    @property
    def executions(self) -> list[Line]:
        return [line for line in self.lines if line.milliseconds is not None]

    @property
    def misses(self) -> list[str]:
        """What a library of this tool refused or ran slowly."""
        return [line.text.removeprefix(_MISS) for line in self.lines if line.text.startswith(_MISS)]

    @property
    def notes(self) -> Iterator[str]:
        for name in self.loaded.unrecorded:
            yield f"{name} loaded oneDNN and is not recorded, since LD_PRELOAD was cleared for it."


def record(
    command: Sequence[str], out: Path, *, preload: Path | None = None, is_watched: bool = False
) -> Run:
    """Write `out`, unless nothing ran. Should this process be killed, `out` lacks a few seconds.

    The command has this process's input and output, unless it `is_watched`. It then gets no input,
    and its stdout is hashed and goes on to stderr.
    """
    with tempfile.TemporaryDirectory(prefix="onednn-config-") as scratch, ExitStack() as stack:
        table = LineTable(Path(scratch))
        variables = _variables(table, preload)
        digest = hashlib.sha256()
        with caught_signals() as signals:
            child = _start(command, variables, is_watched, stack)
            signals.pass_on_to(child.pid)
            relay = threading.Thread(target=_relay, args=(child.stdout, digest), daemon=True)
            relay.start()
            while child.poll() is None:
                try:
                    process.wait(child, _SECONDS_BETWEEN_SAVES)
                except TimeoutError:
                    # A full disk must not end the user's program. The last save reports it.
                    with suppress(InputError):
                        _save(table, out, Origin())
            loaded = loader_reports.read(Path(scratch), table.interposer)
            lines = _save(table, out, loaded.origin)
        relay.join()
    status = child.returncode
    was_stopped = signals.any_came or any(status in (-each, 128 + each) for each in STOPPING)
    return Run(status, lines, loaded, was_stopped, digest.hexdigest())


def _variables(table: LineTable, preload: Path | None) -> dict[str, str]:
    preloaded = (preload, os.environ.get("LD_PRELOAD"), table.interposer)
    return {
        "PATH": os.environ.get("PATH", os.defpath),  # The user's, with no folder of ours before it.
        "LD_PRELOAD": " ".join(str(each) for each in preloaded if each),
        "ONEDNN_CONFIG_RECORDING": str(table.file),
        **loader_reports.variables(table.file.parent),
    }


def _start(command: Sequence[str], env: dict[str, str], is_watched: bool, stack: ExitStack) -> Any:
    try:
        if is_watched:
            return stack.enter_context(process.piped(command, env))
        # A make or a service manager may have given it more than the three usual files.
        return stack.enter_context(process.started(command, env=env, stdin=None, close_fds=False))
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(
            f"cannot run {command[0]}: {error.strerror}",
            "Give the command after --, as you would type it.",
        ) from error


def _relay(stdout: IO[bytes] | None, digest: "hashlib._Hash") -> None:
    while stdout and (data := os.read(stdout.fileno(), 1 << 16)):
        digest.update(data)
        with suppress(OSError):  # The command must not block because nobody reads our stderr.
            sys.stderr.buffer.write(data)
            sys.stderr.buffer.flush()


def _save(table: LineTable, out: Path, origin: Origin) -> list[Line]:
    lines, dropped = table.read()
    if any(line.milliseconds is not None for line in lines):
        paths.write_atomic(out, recording.as_text(lines, dropped, origin))
    return lines


def require_work(run: Run) -> None:
    if not run.executions:
        libraries = run.loaded.origin.libraries
        loaded = f"loaded {libraries[0]}, but " if libraries else ""
        raise InputError(
            f"the command {loaded}ran no oneDNN primitive",
            "Give it a real workload, on a path that uses oneDNN. It must not clear LD_PRELOAD, "
            "and its oneDNN must not be built with ONEDNN_VERBOSE off.",
        )
