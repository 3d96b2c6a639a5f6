"""The choices that a random problem is made of, kept by name so that it can be made smaller.

Hypothesis shrinks in much the same way, but it runs one example at a time. Here each try is part
of a batch that goes to two child processes, either of which may crash.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import TypeVar

from onednn_config.selection.model import Problem

_T = TypeVar("_T")


class Draws:
    """Options are listed simplest first, so a lower number always gives a simpler problem."""

    def __init__(self, source: Random | Mapping[str, int]) -> None:
        self._source = source
        self.made: dict[str, int] = {}

    def pick(self, name: str, options: Sequence[_T]) -> _T:
        if isinstance(self._source, Random):
            self.made[name] = self._source.randrange(len(options))
        else:
            self.made[name] = min(self._source.get(name, 0), len(options) - 1)
        return options[self.made[name]]

    def between(self, name: str, least: int, most: int) -> int:
        return self.pick(name, range(least, most + 1))

    def one_in(self, name: str, count: int) -> bool:
        return self.between(name, 1, count) == count


Maker = Callable[[Draws], Problem]


@dataclass(frozen=True)
class Drawn:
    """A problem, with what it takes to make simpler ones like it."""

    problem: Problem
    maker: Maker
    choices: Mapping[str, int]


def drawn(maker: Maker, source: Random | Mapping[str, int]) -> Drawn:
    draws = Draws(source)
    return Drawn(maker(draws), maker, draws.made)


def as_it_is(problem: Problem) -> Drawn:
    """One that has no choices, such as a log's own."""
    return Drawn(problem, lambda draws: problem, {})
