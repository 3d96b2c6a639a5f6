"""Run other programs, and end them with all that they started."""

import contextlib
import os
import subprocess
import sysconfig
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import psutil

from onednn_config.errors import CancelledError


def search_path() -> str:
    """PATH, after this Python's own scripts: cmake and ninja are installed there."""
    return os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])


def end_tree(pid: int) -> None:
    """End a process and its descendants. Ninja gives each compiler a process group of its own."""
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


def stream(
    command: Sequence[str],
    on_line: Callable[[str], None],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    cancel: threading.Event | None = None,
) -> int:
    """Run `command`, pass on each line that it prints, and return its exit code."""
    with subprocess.Popen(
        command,
        cwd=cwd,
        env={**os.environ, "PATH": search_path(), **(env or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as child:
        if cancel:
            threading.Thread(target=_watch, args=(child, cancel), daemon=True).start()
        try:
            for line in child.stdout or ():
                on_line(line.rstrip("\n"))
        except BaseException:
            end_tree(child.pid)
            raise
    if cancel and cancel.is_set():
        raise CancelledError("the build was cancelled", "Run it again to go on from here.")
    return child.returncode


def _watch(child: "subprocess.Popen[str]", cancel: threading.Event) -> None:
    while child.poll() is None:
        if cancel.wait(0.1):
            end_tree(child.pid)
            return
