"""The command line: choose a command, run it, and turn errors into exit codes."""

import errno
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from onednn_config.cli import signals, terminal
from onednn_config.cli.command_table import COMMANDS
from onednn_config.cli.parser import make_parser
from onednn_config.util import paths
from onednn_config.util.errors import CancelledError, Error, InputError, unknown_name


def _is_only_a_source(words: list[str]) -> bool:
    """A source selects nothing, and a build with nothing selected compiles all of oneDNN."""
    flag, has_value, _ = words[0].partition("=")
    rest = words[1 if has_value else 2 :]
    return flag == "--source" and (not rest or _is_only_a_source(rest))


def _dispatch(words: list[str]) -> int:
    if not words:
        if not (sys.stdin.isatty() and sys.stdout.isatty()):
            make_parser(()).print_help(sys.stderr)
            return InputError.exit_code
        words = ["menu"]
    elif words[0] == "--version":
        print(f"onednn-config {paths.tool_version()}")
        return 0
    elif not words[0].startswith("-"):
        if words[0] not in COMMANDS:
            raise unknown_name("command", words[0], COMMANDS)
    elif words[0] not in ("-h", "--help"):
        words = ["menu" if _is_only_a_source(words) else "build", *words]
    args = make_parser(words[:1]).parse_args(words)
    for value in vars(args).values():
        for each in value if isinstance(value, list) else (value,):
            if isinstance(each, Path):
                paths.require_no_loop(each)
    code: int = args.run(args)
    return code


def _as_error(error: OSError | UnicodeError) -> Error:
    if isinstance(error, UnicodeError):
        return InputError(
            f"a name or text does not fit the locale's encoding: {error}",
            "Run it in a UTF-8 locale, as with LC_ALL=C.UTF-8.",
        )
    if error.errno == errno.EBADF:
        return InputError("cannot write the result: stdout is closed", "Send it to /dev/null.")
    return InputError(str(error), "Check the path, its permissions and the free space.")


def main(argv: Sequence[str] | None = None) -> int:
    terminal.prepare()
    try:
        with signals.as_interrupts():
            code = _dispatch(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
        return code
    except BrokenPipeError:
        return 0  # The reader, such as `head`, has gone.
    except (Error, OSError, UnicodeError) as raised:
        error = raised if isinstance(raised, Error) else _as_error(raised)
        print(f"error: {error}", file=sys.stderr)
        return error.exit_code
    except KeyboardInterrupt:
        with suppress(OSError):  # The terminal may have been closed.
            print("\ninterrupted", file=sys.stderr)
        return CancelledError.exit_code
    finally:
        terminal.drop_unwritable_output()
