"""The user's consent to an option or a flag that could make a build run a program.

A front end wraps the options that the user typed in `Given`. Any other value counts as a file's,
however it got into the selection, so a new importer needs no check of its own. Files are still
read whole: only what hands their flags to CMake or a compiler calls `require`.
"""

import shlex
from collections.abc import Iterable, Mapping

from onednn_config.selection import tuning_flags
from onednn_config.util.errors import InputError

Options = Iterable[tuple[str, str]]


class Given(str):
    """An option's value from the command line, from -C or from an argument of the Python API."""


def given(options: Mapping[str, object]) -> dict[str, object]:
    """`options`, marked as the user's own."""
    return {name: Given(v) if isinstance(v, str) else v for name, v in options.items()}


def lacking(options: Options) -> dict[str, str]:
    """Those of a selection's options that come from a file, and may do more than tune the code."""
    return {
        name: value
        for name, value in options
        if not (isinstance(value, Given) or tuning_flags.only_tunes(name, value))
    }


def _for_a_shell(text: str) -> str:
    """Control characters are spelled out, since they could hide a part of what is to be typed."""
    if text.isprintable():
        return shlex.quote(text)
    escaped = (c if c.isprintable() and c not in "'\\" else f"\\U{ord(c):08x}" for c in text)
    return f"$'{''.join(escaped)}'"


def require(options: Options, variables: Mapping[str, str] = {}) -> None:
    """Refuse a selection's `options` and a lock's `variables`, unless they need no consent."""
    unasked = lacking(options)
    flags = {name: text for name, text in variables.items() if tuning_flags.other_flags(text)}
    ways = []
    if unasked:
        words = " ".join(f"--option {_for_a_shell(f'{n}={v}')}" for n, v in unasked.items())
        ways.append(
            "If you trust the option, give it yourself (to pip as -C onednn.option=..., and in "
            f"Python as select(..., options=...)). If not, remove it from the file.\n  {words}"
        )
    if flags:
        words = " ".join(f"{name}={_for_a_shell(text)}" for name, text in flags.items())
        ways.append(
            "If you trust the lock's flags, put them before the command. To take only its "
            f"selection, give the lock as --preset.\n  {words}"
        )
    if ways:
        raise InputError(
            f"a file sets {' and '.join([*unasked, *flags])} to what could name a program, a "
            "plug-in or a path, and a file may only tune the code",
            "\n".join(ways),
        )
