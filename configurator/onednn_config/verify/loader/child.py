"""Run steps that use a library in a child process, where a crash or a hang is only a finding."""

import importlib
import json
import os
import queue
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from onednn_config.util import paths, process
from onednn_config.verify.loader.capi import AbsentError, RefusedError, load

FAILED = "failed"
NOTED = "noted"
LOADING = "loading"

_CRASHED, _ENDED = "crashed", "ended with status"
_MARK = "@ "
"""Before each message. Python's own start-up may print too."""
_SEARCH = "LD_LIBRARY_PATH"
_START = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from onednn_config.verify.loader import child; child.serve()"
)
_DISTURBING = {
    prefix + name
    for prefix in ("ONEDNN_", "DNNL_")
    for name in ("VERBOSE", "DEFAULT_FPMATH_MODE", "JIT_DUMP", "JIT_PROFILE", "CONFIG_MISSES")
}
"""oneDNN's variables that would change the numbers, or write beside them."""
_SILENT = {"ONEDNN_VERBOSE": "0"}
"""By default oneDNN prints its errors. A build for Level Zero hangs as it prints that the machine
has no Level Zero."""

Outcome = tuple[str, str, str]
"""A status, a detail and the implementation's name."""


@dataclass(frozen=True)
class Step:
    name: str
    run: Callable[[], Outcome]
    trouble: str = FAILED
    """Its status if it is refused, crashes or hangs."""
    spoils_process: Callable[[Outcome], bool] = lambda outcome: False
    """Whether, after this outcome, a new child must take the remaining steps."""


@dataclass(frozen=True)
class Finding:
    name: str
    status: str
    detail: str = ""
    implementation: str = ""

    @property
    def is_crash(self) -> bool:
        return self.detail.startswith((_CRASHED, _ENDED))


@dataclass(frozen=True)
class Surroundings:
    """Where a child finds its libraries and devices, if not where this process would."""

    loader: str = ""
    libraries: tuple[str, ...] = ()
    """The folders that the loader searches first."""
    variables: tuple[tuple[str, str | None], ...] = ()

    def with_variables(self, more: process.Variables) -> "Surroundings":
        return replace(self, variables=(*self.variables, *more.items()))

    @property
    def python(self) -> list[str]:
        if not self.loader:
            return [sys.executable]
        # Given a path, the loader no longer reads the variable.
        search = filter(
            None, (*self.libraries, {**os.environ, **dict(self.variables)}.get(_SEARCH))
        )
        return [self.loader, "--library-path", os.pathsep.join(search), sys.executable]


_HERE = Surroundings()


def run(
    module: str,
    job: Mapping[str, object],
    *,
    patience: float,
    variables: Mapping[str, str] = {},
    surroundings: Surroundings = _HERE,
) -> list[Finding]:
    """Run the steps that `module.steps(job)` gives, allowing each `patience` seconds.

    After a crash a new child takes the remaining steps. A hang ends the run.
    """
    calm = {**dict.fromkeys(_DISTURBING), **_SILENT}
    surroundings = surroundings.with_variables({**calm, **variables})
    surroundings = replace(surroundings, loader=surroundings.loader or str(job.get("loader", "")))
    if runtime := job.get("runtime"):
        search = os.pathsep.join(filter(None, (os.environ.get(_SEARCH), str(runtime))))
        surroundings = surroundings.with_variables({_SEARCH: search})
    findings: list[Finding] = []
    more = True
    while more:
        # The working folder is a scratch one because GPU drivers write into it.
        with tempfile.TemporaryDirectory(prefix="onednn-config-") as scratch:
            request = Path(scratch, "job.json")
            request.write_text(json.dumps({"module": module, "done": len(findings), "job": job}))
            more = _attempt(request, surroundings, patience, findings)
    return findings


def _attempt(
    request: Path, surroundings: Surroundings, patience: float, findings: list[Finding]
) -> bool:
    """Add one child's findings, and say whether another should go on from there."""
    search = [str(Path(entry).absolute()) for entry in (*sys.path, str(paths.PACKAGE_DIR.parent))]
    output = request.with_name("output.txt")
    command = [*surroundings.python, "-c", _START, str(request), *search]
    environment = dict(surroundings.variables)
    with (
        output.open("wb") as sink,
        process.piped(command, environment, cwd=request.parent, stderr=sink) as child,
    ):
        name, trouble = LOADING, FAILED
        try:
            for message in _messages(child.stdout, patience):
                if "finding" in message:
                    findings.append(Finding(*message["finding"]))
                elif "begin" in message:
                    name, trouble = message["begin"]
                else:
                    return bool(message["more"])
            ending = _ending(process.wait(child, patience), output)
        except TimeoutError:
            detail = f"hung: no answer in {patience:g} s, so the later steps were not run"
            findings.append(Finding(name, FAILED, detail))
            return False
    findings.append(Finding(name, trouble, ending))
    return name != LOADING


def _messages(pipe: Iterable[bytes], patience: float) -> Iterator[dict[str, Any]]:
    lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def read() -> None:  # In a thread, since Windows cannot poll a pipe.
        with suppress(ValueError):  # The pipe was closed after the last message.
            for line in pipe:
                lines.put(line)
        lines.put(b"")

    threading.Thread(target=read, daemon=True).start()
    try:
        while line := lines.get(timeout=patience):
            if line.startswith(_MARK.encode()):
                yield json.loads(line[len(_MARK) :])
    except queue.Empty:
        raise TimeoutError from None


def _ending(code: int, output: Path) -> str:
    with output.open("rb") as file:
        file.seek(max(0, output.stat().st_size - 2000))
        said = file.read().decode(errors="replace").strip().rpartition("\n")[2]
    how = f"{_CRASHED} ({signal.strsignal(-code)})" if code < 0 else f"{_ENDED} {code}"
    return f"{how}: {said}" if said else how


def serve() -> None:
    """The child's side."""
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    request = json.loads(Path(sys.argv[1]).read_text())
    with os.fdopen(os.dup(1), "w") as pipe:
        os.dup2(2, 1)  # What a library prints must not mix with the messages.

        def send(**message: object) -> None:
            print("\n" + _MARK + json.dumps(message), file=pipe, flush=True)

        try:
            # Before numpy, which would bring in a libstdc++ that may be too old for the library.
            load(request["job"])
            steps: list[Step] = importlib.import_module(request["module"]).steps(request["job"])
        except (OSError, AbsentError, RefusedError) as error:
            send(finding=[LOADING, FAILED, str(error)])
            steps = []
        for step in steps[request["done"] :]:
            send(begin=[step.name, step.trouble])
            try:
                outcome = step.run()
            except (AbsentError, RefusedError) as error:
                outcome = (step.trouble, str(error), "")
            send(finding=[step.name, *outcome])
            if step.spoils_process(outcome):
                send(more=True)
                return
        send(more=False)
