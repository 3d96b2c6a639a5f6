"""The one place that starts other programs. It ends them with all that they started."""

import contextlib
import os
import signal
import subprocess
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from onednn_config.util.errors import CancelledError

Variables = Mapping[str, str | None]
"""Changes to this process's environment. None removes a variable."""

_SECONDS_TO_TIDY = 2


def search_path() -> str:
    """PATH, after this Python's own scripts: cmake and ninja are installed there."""
    return os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])


def cores() -> int:
    """How many this process may use."""
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def end_tree(pid: int) -> None:
    """End a process and its descendants. Ninja gives each compiler a process group of its own."""
    import psutil  # Here, since the TUI's start-up has no use for it.

    family: list[psutil.Process] = []
    with contextlib.suppress(psutil.NoSuchProcess):
        family.append(psutil.Process(pid))
    for member in family:
        with contextlib.suppress(psutil.NoSuchProcess):
            member.suspend()  # So that it starts nothing after its children are listed.
            family += member.children()
    for member in family:
        with contextlib.suppress(psutil.NoSuchProcess):
            member.kill()


def _environment(changes: Variables) -> dict[str, str]:
    merged = {**os.environ, "PATH": search_path(), **changes}
    return {name: value for name, value in merged.items() if value is not None}


@contextlib.contextmanager
def started(
    command: Sequence[str],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str | None] = {},
    **pipes: Any,
) -> Iterator["subprocess.Popen[Any]"]:
    """A running process, which does not outlive the block."""
    pipes.setdefault("stdin", subprocess.DEVNULL)
    with subprocess.Popen(command, cwd=cwd, env=_environment(env), **pipes) as child:
        try:
            yield child
        finally:
            if child.poll() is None:
                end_tree(child.pid)


def piped(
    command: Sequence[str], env: Mapping[str, str | None], *, both: bool = False, **more: Any
) -> contextlib.AbstractContextManager[Any]:
    """`started`, with the process's stdout to read as bytes, and for `both` its stdin to write."""
    stdin = subprocess.PIPE if both else subprocess.DEVNULL
    return started(command, env=env, stdin=stdin, stdout=subprocess.PIPE, **more)


def wait(child: "subprocess.Popen[Any]", seconds: float) -> int:
    try:
        return child.wait(seconds)
    except subprocess.TimeoutExpired:
        raise TimeoutError from None


def run(
    command: Sequence[str],
    *,
    text: str = "",
    cwd: Path | None = None,
    env: Mapping[str, str | None] = {},
    timeout: float | None = None,
) -> "subprocess.CompletedProcess[str]":
    """Run `command` on `text`, and give its exit code and what it printed."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with started(command, cwd=cwd, env=env, errors="replace", **pipes) as child:
        try:
            printed = child.communicate(text, timeout)
        except subprocess.TimeoutExpired:
            raise TimeoutError(f"{command[0]} did not finish in {timeout} s") from None
    return subprocess.CompletedProcess(command, child.returncode, *printed)


def stream(
    command: Sequence[str],
    on_line: Callable[[str], None],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str | None] = {},
    cancel: threading.Event | None = None,
) -> int:
    """Run `command`, pass on each line that it prints, and return its exit code."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with started(command, cwd=cwd, env=env, errors="replace", **pipes) as child:
        if cancel:
            threading.Thread(target=_watch, args=(child, cancel), daemon=True).start()
        for line in child.stdout or ():
            on_line(line.rstrip("\n"))
        child.wait()
    if cancel and cancel.is_set():
        raise CancelledError("the build was cancelled", "Run it again to go on from here.")
    return child.returncode


async def exchange(command: Sequence[str], data: bytes) -> tuple[int | None, bytes, bytes]:
    """`run` for an event loop. Cancelling the caller interrupts the child, which may tidy up."""
    import asyncio

    pipe = subprocess.PIPE
    child = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, stderr=pipe)
    try:
        printed = await child.communicate(data)
    except asyncio.CancelledError:
        with contextlib.suppress(ProcessLookupError):
            child.send_signal(signal.SIGINT if os.name == "posix" else signal.SIGTERM)
            try:
                await asyncio.wait_for(child.communicate(), _SECONDS_TO_TIDY)
            except (TimeoutError, asyncio.CancelledError):
                child.kill()
                await child.wait()
        raise
    return child.returncode, *printed


def _watch(child: "subprocess.Popen[str]", cancel: threading.Event) -> None:
    while child.poll() is None:
        if cancel.wait(0.1):
            end_tree(child.pid)
            return
