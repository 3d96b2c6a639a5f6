"""What differed between the run on the original library and the run on its twin."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from onednn_config.selection.model import Problem
from onednn_config.util.amounts import megabytes
from onednn_config.verify.replay import verdicts

_MAX_SHOWN = 20
_REFUSAL = " was refused. "


def milliseconds(problems: Iterable[Problem]) -> float:
    """Each problem counts with its fastest execution, which a busy machine changes least."""
    return sum(problem.count * (problem.milliseconds or 0) for problem in problems)


def _key(problem: Problem) -> tuple[str, ...]:
    # Layouts are left out: another implementation may ask for other ones.
    return problem.primitive, problem.prop_kind, problem.auxiliary, problem.problem


@dataclass(frozen=True, kw_only=True)
class Fitted:
    command: Sequence[str]
    original: Path
    twin: Path
    preset: Path
    statuses: tuple[int, int]
    before: Sequence[Problem]
    after: Sequence[Problem]
    loaded: list[Path]
    """The oneDNN libraries that the second run loaded."""
    unserved: Sequence[str]
    """What the program's binaries need and the twin lacks."""
    misses: Sequence[str] = ()
    """What the twin itself reported. A process whose stdout is redirected shows only here."""

    @property
    def refused(self) -> list[Problem]:
        # Reorders come and go with the layouts.
        ran = set(map(_key, self.after))
        return [p for p in self.before if _key(p) not in ran and p.primitive != "reorder"]

    @property
    def slower(self) -> list[tuple[Problem, str]]:
        """Each problem that took a slower class of implementation, with the one that it had."""
        had: dict[tuple[str, ...], list[str]] = {}
        for problem in self.before:
            had.setdefault(_key(problem), []).append(problem.implementation)
        return [
            (problem, had[_key(problem)][0])
            for problem in self.after
            if _key(problem) in had
            and all(verdicts.slowdown(old, problem.implementation) for old in had[_key(problem)])
        ]

    @property
    def faults(self) -> list[str]:
        faults = list(self.unserved)
        faults += (miss for miss in self.misses if _REFUSAL in miss)
        if self.twin not in self.loaded:
            faults.append("the command did not load the twin: it may clear LD_PRELOAD")
        others = (path for path in self.loaded if path != self.twin)
        faults += (f"the command still loaded {path}: it may clear LD_PRELOAD" for path in others)
        if self.statuses[0] != self.statuses[1]:
            faults.append("the exit status was {}, and is {} on the twin".format(*self.statuses))
        if refused := self.refused:
            faults.append(f"{len(refused)} problems did not run on the twin")
        return faults

    def text(self) -> str:
        old, new = milliseconds(self.before), milliseconds(self.after)
        rows = [
            ("original", f"{megabytes(self.original.stat().st_size):>9}  {self.original}"),
            ("twin", f"{megabytes(self.twin.stat().st_size):>9}  {self.twin}"),
            (
                "oneDNN's time",
                f"{old:.4g} ms, then {new:.4g} ms" + (f" ({new / old:.2f} x)" if old else ""),
            ),
            *_some("not run", [f"{p.primitive} {p.problem}" for p in self.refused]),
            *_some(
                "slower",
                [
                    f"{p.primitive} {p.problem}: {p.implementation}, was {was}"
                    for p, was in self.slower
                ],
            ),
            *_some("slower", [miss for miss in self.misses if _REFUSAL not in miss]),
            *(("FAILED", fault) for fault in self.faults),
            ("preset", str(self.preset)),
        ]
        if not self.faults:
            rows.insert(
                3,
                (
                    "result",
                    f"it loaded the twin, ran all {len(self.before)} problems and ended with 0",
                ),
            )
            rows.append(("deploy", f"LD_PRELOAD={shlex.join([str(self.twin), *self.command])}"))
        return "\n".join(f"{name:15}{value}" for name, value in rows)


def _some(name: str, lines: list[str]) -> list[tuple[str, str]]:
    more = [f"and {len(lines) - _MAX_SHOWN} more"] if lines[_MAX_SHOWN:] else []
    return [(name, line) for line in (*lines[:_MAX_SHOWN], *more)]
