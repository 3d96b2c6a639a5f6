"""Errors that are shown to the user as a cause and a fix, never as a traceback."""

from collections.abc import Iterable


class Error(Exception):
    """Base of every error this package raises on purpose."""

    exit_code = 1

    def __init__(self, cause: str, hint: str = "") -> None:
        super().__init__(f"{cause}\n{hint}" if hint else cause)
        self.cause = cause
        self.hint = hint


class InputError(Error):
    """Bad input or a missing prerequisite."""

    exit_code = 2


class FailedError(Error):
    """A check, a build or a verification ran and failed."""


class CancelledError(Error):
    """The user stopped a build."""

    exit_code = 130


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not in `known`, with any near one as its hint."""
    import difflib  # Only on this path: `resolve` has 0.2 s in all.

    choices = list(known)
    by_lower = {choice.lower(): choice for choice in choices}
    typed = name[:200].lower()
    # In a short name, one slip counts for too much, as in f23 for f32, or dg3 for dg2.
    as_long = [choice for choice in by_lower if len(choice) == len(typed) > 2]
    nearest = (
        difflib.get_close_matches(typed, by_lower, n=1, cutoff=0.7)
        or [choice for choice in as_long if sorted(choice) == sorted(typed)]
        or [choice for choice in as_long if sum(map(str.__ne__, choice, typed)) == 1]
    )
    guess = f"Did you mean '{by_lower[nearest[0]]}'? " if nearest else ""
    return InputError(
        f"unknown {kind} {name[:200]!r}", f"{guess}Choose from: {', '.join(choices)}."
    )
