"""Compare two libraries' answers to a problem, and say whether the selection explains a gap."""

from dataclasses import dataclass
from functools import cached_property

from onednn_config.plan.trim.keeper import trimmed_by_name
from onednn_config.selection import picks
from onednn_config.selection.model import Problem, Resolution
from onednn_config.selection.resolver import at_full_speed
from onednn_config.upstream import catalog
from onednn_config.verify.against import probe
from onednn_config.verify.against.places import Place
from onednn_config.verify.loader.child import Finding
from onednn_config.verify.replay import remedies, verdicts

EQUAL, SLOWER, REFUSED, WRONG = "equal", "slower", "refused", "wrong"
WRONG_IN_BOTH, NOT_COMPARED = "wrong in both", "not compared"
VERDICTS = EQUAL, SLOWER, REFUSED, WRONG, WRONG_IN_BOTH, NOT_COMPARED


@dataclass(frozen=True)
class Judgement:
    verdict: str
    ours: str = ""
    whole: str = ""
    """The implementations."""
    detail: str = ""
    explanation: str = ""
    """The part of the selection that asks for this difference."""

    @property
    def is_failure(self) -> bool:
        return self.verdict in (SLOWER, REFUSED, WRONG) and not self.explanation

    @property
    def kind(self) -> tuple[str, ...]:
        """What a smaller problem must share with this one to show the same thing."""
        return self.verdict, self.ours, self.whole, self.explanation


@dataclass(frozen=True)
class Judge:
    resolution: Resolution
    is_same_release: bool
    """Only then must a GPU's kernels have the same bytes."""

    def __call__(self, place: Place, problem: Problem, ours: Finding, whole: Finding) -> Judgement:
        names = ours.implementation, whole.implementation
        if ours.status == verdicts.WRONG:
            # Wrong numbers in the whole library do not excuse a crash in ours.
            is_upstreams = whole.status == verdicts.WRONG and (whole.is_crash or not ours.is_crash)
            return Judgement(WRONG_IN_BOTH if is_upstreams else WRONG, *names, ours.detail)
        if not whole.implementation or ours.status == verdicts.NOT_REPLAYED:
            return Judgement(NOT_COMPARED, *names, ours.detail)
        if ours.implementation != whole.implementation:
            # oneDNN lists the best first, so any other pick is one that it ranks lower.
            verdict = SLOWER if ours.implementation else REFUSED
            why = self._explanation(place, problem, whole.implementation, verdict)
            return Judgement(verdict, *names, ours.detail * (verdict == REFUSED), why)
        if place.depth == probe.GENERATE and self.is_same_release and ours.detail != whole.detail:
            return Judgement(WRONG, *names, "the generated kernels have other bytes")
        return Judgement(EQUAL, *names)

    @cached_property
    def _chosen(self) -> Resolution:
        return at_full_speed(self.resolution)

    def _what_is_trimmed(self, place: Place, problem: Problem, wanted: str) -> str:
        chosen = self._chosen
        if flags := remedies.certainly_lacking(problem, chosen):
            return f"they are unseen work without {' '.join(flags)}"
        if remedies.lacking_types(problem, chosen):
            return "--dtypes leaves out one of their types"
        # What was recorded must get the whole library's pick on every CPU, whatever that is.
        recorded = {*chosen.selection.recorded(place.engine).get(problem.primitive, ())}
        if place.engine == "cpu":
            recorded |= {n for kind, n in picks.that_apply(chosen) if kind == problem.primitive}
        is_recorded = not {problem.implementation, wanted}.isdisjoint(recorded)
        if problem.primitive in trimmed_by_name(chosen, place.engine) and not is_recorded:
            return "they were not recorded, and their primitive is trimmed by name"
        return ""

    def _explanation(self, place: Place, problem: Problem, wanted: str, verdict: str) -> str:
        resolution, selection = self.resolution, self.resolution.selection
        if flags := remedies.certainly_lacking(problem, resolution):
            return f"the selection lacks {' '.join(flags)}"
        # A library that serves unseen work may run it slowly, and must not refuse it.
        may_differ = verdict == SLOWER or selection.unseen == "refuse"
        if may_differ and (why := self._what_is_trimmed(place, problem, wanted)):
            return why
        if left_out := [
            name
            for need in catalog.NEEDS
            if need.primitive == problem.primitive and need.engine in (None, place.engine)
            for name in need.needs
            if name in selection.without
        ]:
            return f"their primitive runs on {left_out[0]}, which --without leaves out"
        if place.engine == "cpu" and selection.gemm != "all" and "gemm" in wanted.split(":"):
            return f"--gemm {selection.gemm} leaves out GEMM kernels"
        ladder = resolution.target.architecture.ladder
        if {place.machine.isa, selection.cpu_isa} <= {*ladder} and (
            ladder.index(place.machine.isa) > ladder.index(selection.cpu_isa)
        ):
            return f"the CPU is above --cpu-isa {selection.cpu_isa}"
        return ""
