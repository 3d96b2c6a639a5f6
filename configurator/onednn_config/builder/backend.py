"""What cmake/CMakeLists.txt runs: `python -m onednn_config.builder.backend DESTINATION`.

The request reaches it as one file, which REQUEST_VARIABLE names, so that no setting ever passes
through CMake or a shell.
"""

import json
import os
import pickle
import sys
from pathlib import Path

from onednn_config.builder.request import Request
from onednn_config.selection.model import Progress
from onednn_config.util import paths
from onednn_config.util.errors import Error, InputError

REQUEST_VARIABLE = "ONEDNN_CONFIG_REQUEST"
EVENTS_VARIABLE = "ONEDNN_CONFIG_EVENTS"
EVENT_MARK = "@onednn-config "
"""With EVENTS_VARIABLE set, reports are JSON lines after this mark, for `frontend` to read."""
WITH_CMAKE = {"wheel.cmake": "true"}
"""The config-setting that makes scikit-build-core build cmake/."""


def hand_over(request: Request, scratch: Path) -> dict[str, str]:
    """Leave `request` in a private folder, and give the variables for scikit-build-core."""
    (scratch / "request").write_bytes(pickle.dumps(request))
    return request.toolchain.variables | {
        REQUEST_VARIABLE: str(scratch / "request"),
        paths.CACHE_VARIABLE: str(paths.cache_dir()),
        # What a killed compiler or step leaves there goes with the folder.
        "TMPDIR": str(scratch),
    }


def _send(kind: str, **fields: object) -> None:
    print(EVENT_MARK + json.dumps({"kind": kind, **fields}), flush=True)


def show(progress: Progress) -> None:
    left = f"  (about {progress.seconds_left:.0f} s left)" if progress.seconds_left else ""
    print((progress.line or progress.stage) + left, flush=True)


def main(destination: Path) -> int:
    from onednn_config.builder import making

    as_events = EVENTS_VARIABLE in os.environ
    report = (lambda progress: _send("progress", **vars(progress))) if as_events else show
    try:
        request = pickle.loads(Path(os.environ[REQUEST_VARIABLE]).read_bytes())
        outcome = making.make(request, destination, report)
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
        _send("verified", **vars(outcome))
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
