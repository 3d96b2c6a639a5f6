"""Run a slow function in a child process.

pcpp and the importers are pure Python: in a thread they would hold the interpreter against the
keyboard, and could not be stopped when their answer is no longer wanted.
"""

import pickle
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import TypeVar, cast

from onednn_config.util import process
from onednn_config.util.errors import Error

_T = TypeVar("_T")


async def in_child(function: Callable[..., _T], *arguments: object) -> _T:
    """The result of a module-level function. Cancelling the caller interrupts the child."""
    command = [sys.executable, "-P", "-m", __name__]
    code, answer, complaints = await process.exchange(command, pickle.dumps((function, arguments)))
    if code:
        last_words = complaints.decode(errors="replace").strip().rpartition("\n")[2]
        raise Error(f"the worker process ended with status {code}", last_words)
    result, failure = pickle.loads(answer)
    if failure:
        raise Error(*failure)
    return cast(_T, result)


def _serve() -> None:
    function, arguments = pickle.load(sys.stdin.buffer)
    result = failure = None
    try:
        with redirect_stdout(sys.stderr):
            result = function(*arguments)
    except Error as error:
        failure = error.cause, error.hint
    except OSError as error:
        failure = str(error), "Check the path, its permissions and the free space."
    pickle.dump((result, failure), sys.stdout.buffer)


if __name__ == "__main__":
    _serve()
