"""Find a small problem that shows the same thing as a large one."""

from collections.abc import Callable, Sequence
from itertools import accumulate

from onednn_config.selection.model import Problem
from onednn_config.verify.against.draws import Drawn, drawn

_MOST_ROUNDS = 4


def shrunk(start: Drawn, still_show: Callable[[Sequence[Problem]], Sequence[bool]]) -> Drawn:
    """Each round lowers every choice alone, and then as many as it can at once.

    That takes two batches a round, and a batch costs the start of two processes.
    """

    def showing(changes: Sequence[dict[str, int]]) -> list[dict[str, int]]:
        tries = [drawn(best.maker, {**best.choices, **each}).problem for each in changes]
        shown = zip(changes, tries, still_show(tries), strict=True)
        return [change for change, problem, shows in shown if shows and problem != best.problem]

    best = start
    for _ in range(_MOST_ROUNDS):
        # The lowest value of a choice comes last, so it wins when the changes are merged.
        lower = [
            {name: value}
            for name, now in best.choices.items()
            for value in sorted({0, now // 2, now - 1}, reverse=True)
            if 0 <= value < now
        ]
        if not (lower and (alone := showing(lower))):
            break
        *_, change = alone[0], *showing([*accumulate(alone, lambda a, b: a | b)])
        best = drawn(best.maker, {**best.choices, **change})
    return best
