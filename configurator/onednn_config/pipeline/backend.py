"""What cmake/CMakeLists.txt runs: from config-settings to a verified folder.

`python -m onednn_config.pipeline.backend SETTINGS DESTINATION PROJECT`, where SETTINGS is a
folder with one file for each setting, so that no value ever passes through a shell.
"""

import json
import os
import sys
from pathlib import Path

from onednn_config import choices, presets, source, typed
from onednn_config.errors import Error, InputError
from onednn_config.model import Progress, Selection
from onednn_config.pipeline import making, preparing
from onednn_config.pipeline.journal import Reporter

EVENTS_VARIABLE = "ONEDNN_CONFIG_EVENTS"
EVENT_MARK = "@onednn-config "
"""With EVENTS_VARIABLE set, reports are JSON lines after this mark, for `frontend` to read."""


def _send(kind: str, **fields: object) -> None:
    print(EVENT_MARK + json.dumps({"kind": kind, **fields}), flush=True)


def _print(progress: Progress) -> None:
    left = f"  (about {progress.seconds_left:.0f} s left)" if progress.seconds_left else ""
    print((progress.line or progress.stage) + left, flush=True)


def _users_folder(name: str, project: Path) -> Path:
    """What a relative path starts from. pip builds elsewhere, but leaves PWD as it was."""
    shell = Path(os.environ.get("PWD", project))
    return shell if os.path.exists(shell / name) else project  # noqa: PTH110 (never raises)


def _prepare(settings: dict[str, str], project: Path, report: Reporter) -> making.Job:
    selection = Selection()
    if preset := settings.pop("preset", None):
        selection = presets.load(presets.locate(preset, _users_folder(preset, project)))
    given = None
    if name := settings.pop("source", None):
        given = _users_folder(name, project) / Path(name).expanduser()
    jobs = settings.pop("jobs", None)
    if jobs is not None and not (jobs.isdecimal() and len(jobs) < 9):
        raise InputError(f"onednn.jobs is {jobs!r}", "Give a whole number.")
    static = typed.switch("onednn.static", settings.pop("static", "no"))
    use_cache = typed.switch("onednn.cache", settings.pop("cache", "yes"))
    if "version" in settings:
        settings["onednn"] = settings.pop("version")
    selection = choices.apply(selection, {k.replace("-", "_"): v for k, v in settings.items()})
    return preparing.prepare(
        source.with_release(selection, given, settings.get("onednn")),
        given,
        report,
        static=bool(static),
        jobs=int(jobs) if jobs else None,
        use_cache=use_cache is not False,
    )


def main(settings_folder: Path, destination: Path, project: Path) -> int:
    as_events = EVENTS_VARIABLE in os.environ
    report = (lambda progress: _send("progress", **vars(progress))) if as_events else _print
    try:
        settings = {file.name: file.read_text() for file in settings_folder.iterdir()}
        summary = making.make(_prepare(settings, project, report), destination, report)
    except (Error, OSError) as raised:
        error = raised if isinstance(raised, Error) else InputError(str(raised))
        if as_events:
            _send("error", cause=error.cause, hint=error.hint, exit_code=error.exit_code)
        else:
            print(f"error: {error}", file=sys.stderr)
        return error.exit_code
    except KeyboardInterrupt:
        return 130
    if as_events:
        _send("verified", summary=summary)
    return 0


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:4])))
