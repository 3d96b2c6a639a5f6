"""The result of a comparison with a whole oneDNN."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from onednn_config.selection.model import Problem
from onednn_config.util import printable
from onednn_config.verify.against import judge
from onednn_config.verify.against.judge import Judgement


def log_line(problem: Problem, implementation: str = "") -> str:
    """As a library would log it, so `--replay` takes it."""
    named = (problem.engine, problem.primitive, implementation or "any", problem.prop_kind)
    fields = (problem.memory, problem.attributes, problem.auxiliary, problem.problem, "0")
    return ",".join(("onednn_verbose,v1,primitive,exec", *named, *fields))


@dataclass(frozen=True)
class Difference:
    """Problems of one primitive that differ in the same way, with a small one to stand for them."""

    judgement: Judgement
    problem: Problem
    count: int
    places: tuple[str, ...]
    replay_command: str

    def text(self) -> list[str]:
        found = self.judgement
        verdict = found.verdict.upper() if found.is_failure else found.verdict
        picks = f"{found.ours or 'nothing'}, where the whole library has {found.whole}"
        if found.verdict in (judge.WRONG, judge.WRONG_IN_BOTH):
            picks = f"{found.detail}  [{found.ours or found.whole}]"
        return [
            f"{verdict}: {self.count} x {self.problem.primitive} on {', '.join(self.places)}",
            f"  {picks}",
            f"  {log_line(self.problem, found.whole)}",
            f"  With that line in FILE: {self.replay_command}",
        ]


@dataclass(frozen=True)
class Comparison:
    counts: Mapping[str, Counter[str]]
    """The verdicts, by the title of their place."""
    computed: tuple[str, ...]
    """The titles of the places at which numbers were checked, and not only picks."""
    explained: Counter[str]
    """How many differences each part of the selection accounts for."""
    differences: tuple[Difference, ...]
    """The failures, and then what is wrong in both libraries."""
    notes: tuple[str, ...]
    seed: int
    milliseconds: tuple[float, float] | None = None
    """What the logs' problems take on the whole library, and on this one."""

    @property
    def totals(self) -> Counter[str]:
        return sum(self.counts.values(), Counter[str]())

    @property
    def failures(self) -> list[Difference]:
        return [each for each in self.differences if each.judgement.is_failure]

    @property
    def ok(self) -> bool:
        """Nothing failed, and something was compared."""
        return not self.failures and bool(self.totals[judge.EQUAL])

    @property
    def times(self) -> str:
        whole, ours = self.milliseconds or (0, 0)
        return f"{whole:.4g} ms, then {ours:.4g} ms ({ours / whole:.2f} x)" if whole else ""

    def summary(self) -> str:
        totals = self.totals
        listed = ", ".join(f"{totals[each]} {each}" for each in judge.VERDICTS if totals[each])
        said = f"{'passed' if self.ok else 'failed'}: {listed or 'nothing could be compared'}"
        if failing := sum(each.count for each in self.failures):
            said += f"; the selection does not explain {failing}"
        return f"comparison {said}; seed {self.seed}"

    def text(self) -> str:
        width = max(map(len, ["on", *self.counts]))
        rows: list[tuple[str, ...]] = [("on", *judge.VERDICTS)]
        rows += [(title, *(str(n[v]) for v in judge.VERDICTS)) for title, n in self.counts.items()]
        lines = [
            "  ".join([title.ljust(width), *map(str.rjust, cells, map(len, judge.VERDICTS))])
            for title, *cells in rows
        ]
        lines += [f"explained: {count}, as {why}" for why, count in self.explained.items()]
        lines += [line for each in self.differences for line in each.text()]
        if self.times:
            lines.append(f"the logs' problems on the whole library, then on this one: {self.times}")
        lines += [f"note: {note}" for note in self.notes]
        return printable.joined([*lines, self.summary()])
