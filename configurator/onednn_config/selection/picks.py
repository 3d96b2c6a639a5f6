"""A preset's `[picks]`: what a whole oneDNN gave the recorded problems on each step of the ladder.

    [picks]
    avx2 = ["convolution/jit:avx2", "matmul/brg_matmul:avx2"]
    avx512 = ["convolution/brg_conv_fwd:avx512_core", "matmul/?"]

A step stands for every CPU from it up to the next. Its list also has the implementations that the
picked ones create for their own use. `?` says that a problem of that primitive could not be asked.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from onednn_config.selection.model import UNKNOWN, Resolution, Selection
from onednn_config.upstream.catalog import parse_version

NOT_ASKED = "?"
HOW_TO_ASK = (
    "For a smaller library, give `import --trim` a whole oneDNN to ask, with --like LIBRARY."
)
Pick = tuple[str, str]
"""A primitive and the name of one of its implementations."""


def spelled(pick: Pick) -> str:
    return "/".join(pick)


def read(word: str) -> Pick:
    primitive, _, name = word.partition("/")
    return primitive, name


def by_step(selection: Selection) -> dict[str, set[Pick]]:
    return {step: set(map(read, own)) for step, own in selection.picks}


def with_picks(selection: Selection, picks: Mapping[str, Iterable[Pick]]) -> Selection:
    table = ((step, tuple(sorted(set(map(spelled, own))))) for step, own in sorted(picks.items()))
    return replace(selection, picks=tuple(row for row in table if row[1]))


def is_recorded_with(selection: Selection, release: str) -> bool:
    """Another series has other lists, so what it picked says nothing of what `release` picks."""
    recorder = selection.recorded_with
    return recorder != UNKNOWN and parse_version(recorder) == parse_version(release)


def that_apply(resolution: Resolution) -> set[Pick]:
    """The picks on the CPUs that the library serves."""
    if not is_recorded_with(resolution.selection, resolution.onednn):
        return set()
    picks = by_step(resolution.selection)
    found = {pick for step in resolution.cpu_steps for pick in picks.get(step, ())}
    return {pick for pick in found if pick[1] != NOT_ASKED}


def answered(resolution: Resolution) -> set[str]:
    """The primitives whose picks are known on every CPU that the library serves."""
    picks = by_step(resolution.selection)
    steps = [picks.get(step) for step in resolution.cpu_steps]
    if None in steps or not is_recorded_with(resolution.selection, resolution.onednn):
        return set()
    # A CPU that refuses all of a primitive's problems, as for bf16, has no pick for it.
    asked = {primitive for own in picks.values() for primitive, _ in own}
    return asked - {
        primitive for own in steps for primitive, name in own or () if name == NOT_ASKED
    }


def merged(selections: Iterable[Selection], into: Selection) -> Selection:
    """`into`, with what all of `selections` together say of how their names were recorded."""
    named = [each for each in selections if each.implementations]
    if not named:
        return into
    release = max(named, key=lambda each: bool(each.picks)).recorded_with
    alike = [each for each in named if release != UNKNOWN and is_recorded_with(each, release)]
    picks: dict[str, set[Pick]] = {step: set() for each in alike for step, _ in each.picks}
    for each in named:
        own = by_step(each) if each in alike else {}
        asked = {primitive for some in own.values() for primitive, _ in some}
        for step, found in picks.items():
            found |= own.get(step, set())
            lacking = each.recorded("cpu").keys() - (asked if step in own else set())
            found |= {(primitive, NOT_ASKED) for primitive in lacking}
    cpus = {each.recorded_on if each in alike else UNKNOWN for each in named}
    cpu = cpus.pop() if len(cpus) == 1 else UNKNOWN
    return with_picks(replace(into, recorded_with=release, recorded_on=cpu), picks)
