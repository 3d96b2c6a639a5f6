"""Drive scikit-build-core in a child process, as pip does, and get the wheel it makes."""

import json
import shutil
import sys
import threading
from collections import deque
from pathlib import Path

from onednn_config.builder import backend
from onednn_config.builder.backend import EVENT_MARK, EVENTS_VARIABLE
from onednn_config.builder.request import Outcome, Request
from onednn_config.selection.model import Progress
from onednn_config.util import paths, process
from onednn_config.util.errors import FailedError, InputError
from onednn_config.util.journal import Reporter

_BUILD_WHEEL = """\
import json, sys
from scikit_build_core.build import build_wheel
build_wheel(sys.argv[1], json.loads(sys.argv[2]))
"""


def _assemble_project(project: Path) -> None:
    """Put this project's layout together again, whether it is installed or a checkout."""
    data = paths.data_dir()
    skipped = ("data", "onednn", "src")
    paths.copy_tree(paths.PACKAGE_DIR, project / "configurator/onednn_config", skipped)
    for folder in ("presets", "cmake", "third_party/onednn"):
        paths.copy_tree(data / folder, project / folder, skipped)
    for file in ("pyproject.toml", "README.md"):
        shutil.copyfile(data / file, project / file)


def build_wheel(
    request: Request, scratch: Path, report: Reporter, cancel: threading.Event
) -> tuple[Path, Outcome]:
    """The wheel, somewhere in `scratch`."""
    project, wheels = scratch / "project", scratch / "wheels"
    _assemble_project(project)
    wheels.mkdir()
    settings = backend.WITH_CMAKE | request.wheel_settings | {"build-dir": str(scratch / "cmake")}
    results: dict[str, dict[str, str]] = {}
    chatter: deque[str] = deque(maxlen=20)

    def on_line(line: str) -> None:
        if not line.startswith(EVENT_MARK):
            chatter.append(line)
            return
        event = json.loads(line.removeprefix(EVENT_MARK))
        if (kind := event.pop("kind")) == "progress":
            report(Progress(**event))
        else:
            results[kind] = event

    code = process.stream(
        [sys.executable, "-c", _BUILD_WHEEL, str(wheels), json.dumps(settings)],
        on_line,
        cwd=project,
        env=backend.hand_over(request, scratch) | {EVENTS_VARIABLE: "1"},
        cancel=cancel,
    )
    if error := results.get("error"):
        kind = InputError if int(error["exit_code"]) == InputError.exit_code else FailedError
        raise kind(error["cause"], error["hint"])
    if code:
        raise FailedError(
            "\n".join(["scikit-build-core failed", *chatter]), f"The log is {request.log}"
        )
    outcome = Outcome(**results["verified"])
    if outcome.wheel_platform:
        _retag(next(wheels.iterdir()), outcome.wheel_platform)
    return next(wheels.iterdir()), outcome


def _retag(wheel: Path, platform: str) -> None:
    """scikit-build-core wants the tag before the library is there to be measured."""
    tagging = ["-m", "wheel", "tags", "--remove", "--platform-tag", platform, str(wheel)]
    if (done := process.run([sys.executable, *tagging])).returncode:
        raise FailedError(
            f"the wheel could not be tagged {platform}: {done.stderr.strip()[-300:]}",
            "Install it with `pip install wheel`.",
        )
