"""The careful rule: the entries that could take a recorded problem on another CPU.

It is for a primitive whose picks no whole oneDNN was asked for. A list is tried in order, so a log
proves only that, on its own CPU, every entry ahead of the recorded one refused the problem.
"""

from collections.abc import Iterator, Sequence

from onednn_config.check import Entry
from onednn_config.plan.trim import families, ladder
from onednn_config.selection import picks
from onednn_config.selection.model import Resolution


def is_recorder_known(resolution: Resolution) -> bool:
    """Whether the recorded names come from this series, and from a CPU that the preset names."""
    selection = resolution.selection
    is_of_the_target = selection.recorded_on in resolution.target.architecture.ladder
    return is_of_the_target and picks.is_recorded_with(selection, resolution.onednn)


def _picks_as_the_recorder(resolution: Resolution) -> bool:
    """Whether every CPU that the library serves picks what the recording one did.

    The CPUs of one step differ only in instructions for other types than f32. The lowest step is
    the exception, since it holds both SSE4.1 and AVX.
    """
    step = resolution.selection.recorded_on
    is_lowest = step == resolution.target.architecture.ladder[0]
    return resolution.cpu_steps == [step] and resolution.dtypes == ("f32",) and not is_lowest


def of(
    name: str, members: Sequence[Entry], entries: Sequence[Entry], resolution: Resolution
) -> Iterator[Entry]:
    """The rivals of a recorded `name`, whose family is `members`, among a primitive's `entries`."""
    isa, recorder = families.isa_in(name), resolution.selection.recorded_on
    is_alike = _picks_as_the_recorder(resolution)
    runs_everywhere = is_alike or ladder.every_cpu_has(isa, resolution.cpu_steps[0])
    beyond = ladder.above(entries, resolution.selection.cpu_isa)
    for key in dict.fromkeys(entry.key for entry in members):
        listed = [entry for entry in entries if entry.key == key]
        family = [at for at, entry in enumerate(listed) if entry in members]
        steps = {at: ladder.step_of(families.isa(listed[at])) for at in family}
        recorded = [at for at in family if steps[at] in (None, ladder.step_of(isa))] or family
        for at, entry in enumerate(listed):
            # A class that names no ISA asks the CPU as it runs, and may answer otherwise elsewhere.
            own = families.isa(entry)
            has_refused = ladder.every_cpu_has(own, recorder) if own else is_alike
            could_come_first = at < recorded[-1] and not has_refused
            could_stand_in = at > recorded[0] and not runs_everywhere
            if (could_come_first or could_stand_in) and entry not in beyond:
                yield entry
