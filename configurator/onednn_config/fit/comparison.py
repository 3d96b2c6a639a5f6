"""What differs between a program's own oneDNN and its twin."""

import shlex
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from onednn_config.fit.record.recorder import Run
from onednn_config.util.amounts import megabytes
from onednn_config.verify.against import comparer, judge
from onednn_config.verify.against.report import log_line
from onednn_config.verify.replay import replayer, verdicts
from onednn_config.verify.trials.blas_trial import KIND as BLAS

_MAX_SHOWN = 20
_SAMPLE = 100
"""How many problems are generated for each CPU when none was recorded."""
_UNSEEN = {
    "refuse": "is refused. --unseen slow serves it",
    "slow": "gets right answers from general code, and each kind says so once on stderr",
    "fast": "runs as on the original",
}
_REFUSAL = " was refused. "


@dataclass(frozen=True)
class Replayed:
    """How the recorded problems fare on the twin."""

    right: int = 0
    """How many give right numbers."""
    cpus: int = 0
    """On how many the picks were compared."""
    times: str = ""
    slower: Sequence[str] = ()
    faults: Sequence[str] = ()
    notes: Sequence[str] = ()

    @property
    def summary(self) -> str:
        picks = f", and picks were compared on {self.cpus} CPUs" * bool(self.cpus)
        return f"right numbers for {self.right} problem{'s' * (self.right != 1)}{picks}"


def beside_the_original(folder: Path, original: Path, recordings: Sequence[Path]) -> Replayed:
    """As `verify --against ORIGINAL --replay RECORDING --problems 0`, and the BLAS calls alone."""
    found = comparer.compare(folder, original, recordings, count=0 if recordings else _SAMPLE)
    blas = _blas_calls(folder, recordings)
    slower, faults = [*blas.slower], [*blas.faults]
    for each in found.failures:
        verdict, problem = each.judgement, each.problem
        picks = f"{verdict.ours or 'refused'}, was {verdict.whole}"
        what = verdict.detail if verdict.verdict == judge.WRONG else picks
        line = f"{problem.primitive} {problem.problem} on {', '.join(each.places)}: {what}"
        (slower if verdict.verdict == judge.SLOWER else faults).append(line)
    # What a flag of the user's explains is no fault of the library, but the program still needs it.
    reasons = "; ".join(found.explained)
    if reasons and found.totals[judge.REFUSED]:
        faults.append(f"recorded problems are refused, as {reasons}")
    elif reasons:
        slower.append(f"some recorded problems, as {reasons}")
    computed = (found.counts[title] for title in found.computed)
    right = max((own[judge.EQUAL] + own[judge.SLOWER] for own in computed), default=0)
    cpus = len(found.counts) if found.totals[judge.EQUAL] else 0
    notes = [note for note in found.notes if not note.startswith(BLAS)]
    return Replayed(right + blas.right, cpus, found.times, slower, faults, notes)


def _blas_calls(folder: Path, recordings: Sequence[Path]) -> Replayed:
    """BLAS calls have no pick to compare, so only their numbers are checked."""
    calls = [each for each in replayer.problems_of(recordings)[0] if each.primitive == BLAS]
    if not calls:
        return Replayed()
    with tempfile.NamedTemporaryFile("w", prefix="onednn-config-") as log:
        print(*(log_line(each) for each in calls), sep="\n", file=log, flush=True)
        return alone(folder, [Path(log.name)])


def alone(folder: Path, recordings: Sequence[Path], *notes: str) -> Replayed:
    """As `verify --replay RECORDING`, for an original that cannot be compared with."""
    found = replayer.replay(folder, *recordings)

    def those(*statuses: str) -> list[str]:
        some = (each for each in found.results if each.status in statuses)
        return [f"{each.problem.primitive} {each.problem.problem}: {each.detail}" for each in some]

    return Replayed(
        right=found.counts[verdicts.RIGHT] + found.counts[verdicts.SLOWER],
        slower=those(verdicts.SLOWER),
        faults=those(verdicts.UNIMPLEMENTED, verdicts.WRONG),
        notes=notes,
    )


@dataclass(frozen=True, kw_only=True)
class Fitted:
    command: Sequence[str]
    original: Path
    twin: Path
    preset: Path
    replayed: Replayed
    unseen: str
    unserved: Sequence[str] = ()
    """What the program's binaries need and the twin lacks."""
    runs: tuple[Run, Run] | None = None
    """On the original and on the twin, if the command was run on both."""

    @property
    def faults(self) -> list[str]:
        return [*self.unserved, *self.replayed.faults, *self._faults_of_the_second_run()]

    def _faults_of_the_second_run(self) -> Iterator[str]:
        if not self.runs:
            return
        first, second = self.runs
        yield from (miss for miss in second.misses if _REFUSAL in miss)
        loaded = second.loaded.origin.libraries
        if self.twin not in loaded:
            yield "the command did not load the twin: it may clear LD_PRELOAD"
        others = (path for path in loaded if path != self.twin)
        yield from (f"the command still loaded {path}: it may clear LD_PRELOAD" for path in others)
        if first.status != second.status:
            yield f"the exit status was {first.status}, and is {second.status} on the twin"

    def _second_run(self) -> str:
        if not self.runs:
            return "the command has not run on the twin"
        first, second = self.runs
        if first.stdout_digest == second.stdout_digest:
            return "it loaded the twin, ended with 0 and printed the same"
        return "it loaded the twin and ended with 0, but its stdout differs between the two runs"

    def text(self) -> str:
        misses = self.runs[1].misses if self.runs else []
        rows = [
            ("original", f"{megabytes(self.original.stat().st_size):>9}  {self.original}"),
            ("twin", f"{megabytes(self.twin.stat().st_size):>9}  {self.twin}"),
            ("oneDNN's time", self.replayed.times),
            ("replay", self.replayed.summary),
            ("unseen work", _UNSEEN[self.unseen]),
            ("result", "" if self.faults else self._second_run()),
            *_some("slower", [*self.replayed.slower, *(m for m in misses if _REFUSAL not in m)]),
            *_some("note", self.replayed.notes),
            *_some("FAILED", self.faults),
            ("preset", str(self.preset)),
        ]
        if not self.faults:
            words = shlex.join([str(self.twin), *(self.command or ["COMMAND"])])
            rows.append(("deploy", f"LD_PRELOAD={words}"))
        return "\n".join(f"{name:15}{value}" for name, value in rows if value)


def _some(name: str, lines: Sequence[str]) -> list[tuple[str, str]]:
    more = [f"and {len(lines) - _MAX_SHOWN} more"] if lines[_MAX_SHOWN:] else []
    return [(name, line) for line in (*lines[:_MAX_SHOWN], *more)]
