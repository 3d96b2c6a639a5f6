"""The list entries that only a CPU outside the selected range of ISAs would pick.

An architecture's ISAs form a ladder, on which each step includes those below it: SSE4.1, AVX, AVX2,
AVX-512. `--cpu-isa` sets the top step, and `above` gives the entries beyond it. `--min-cpu-isa`
sets the bottom step, and `superseded` gives the entries that only older CPUs use.
"""

import re
from collections.abc import Sequence, Set

from onednn_config.check import Entry
from onednn_config.plan.trim import families
from onednn_config.plan.trim.classes import base_name, template_words

_STEPS = {"sse41": 0, "avx": 1, "avx2": 2, "avx512": 3, "amx": 3}
"""AMX shares AVX-512's step: it takes only some types, so its CPUs pick AVX-512 kernels too."""
_STEPS |= {"asimd": 0, "sve128": 1, "sve256": 2, "sve512": 3}
_OF_NO_WIDTH = {"sve": 1, "sme": 4}
"""The steps of 3.13's kernels for SVE of any width, and for SME, which is above every step."""
_TAKE_FOURS = re.compile(r"tbb_batch_normalization|shuffle")


def step_of(isa: str | None) -> int | None:
    """The step of an ISA as classes and logs name it, or None. AVX10 counts as AVX-512."""
    word = (isa or "").replace("sve_", "sve").partition("_")[0]
    return _STEPS.get(word, _STEPS["avx512"]) if isa else None


def _step(entry: Entry) -> int | None:
    return step_of(families.isa(entry))


def every_cpu_has(isa: str | None, step: str) -> bool:
    """Whether each CPU from `step` up has `isa`. An extension, such as VNNI, is never sure."""
    return isa in (*families.BASE_ISAS, "avx") and (step_of(isa) or 0) <= _STEPS[step]


def _lowest_step(entry: Entry) -> int:
    """The lowest step on which a CPU could pick the entry."""
    of_no_width = (_OF_NO_WIDTH.get(word, 0) for word in template_words(entry.cls))
    return max(_step(entry) or 0, *of_no_width, 0)


def wider_ahead_of(kept: Set[Entry], entries: Sequence[Entry]) -> set[Entry]:
    """The SVE kernels that must stay because a narrower one later in the list is kept.

    A narrow kernel accepts a wider CPU, and may then write past its data. A whole oneDNN is safe
    because the narrow kernel gets only the problems that every wider kernel ahead of it has
    refused. A trimmed list must keep that order of refusal.
    """
    needed: set[Entry] = set()
    narrowest: dict[tuple[str, ...], int] = {}
    for entry in reversed(entries):
        if (families.isa(entry) or "").startswith("sve_") and (step := _step(entry)):
            if entry in kept:
                narrowest[entry.key] = min(step, narrowest.get(entry.key, step))
            elif step > narrowest.get(entry.key, step):
                needed.add(entry)
    return needed


def above(entries: Sequence[Entry], top: str) -> set[Entry]:
    """The entries that need a higher ISA than `top`.

    Upstream's own option cannot be left to do this: it exists only on x86-64, and filters only five
    of the lists.
    """
    if top not in _STEPS or top == "amx":
        return set()
    return {
        entry
        for entry in entries
        if _lowest_step(entry) > _STEPS[top] or re.search("amx|ace", families.isa(entry) or "")
    }


def superseded(entries: Sequence[Entry], minimum: str) -> set[Entry]:
    """The entries that no CPU from `minimum` up would pick.

    Such an entry has a sibling under the same key, the same class for a higher ISA, which every one
    of those CPUs can run.

    AVX2's kernels stay beside AVX-512's, which refuse layouts in blocks of 8 and convolutions of
    small groups. The kernels for 256-bit SVE stay beside those for 512 bits in the same way.
    SSE4.1's batch normalization and shuffle stay too, since only they take channels in fours.
    """
    best: dict[tuple[tuple[str, ...], str], int] = {}
    steps = {entry: step for entry in entries if (step := _step(entry)) is not None}
    jobs = {entry: (entry.key, families.without_isa(base_name(entry.cls))) for entry in steps}
    for entry, step in steps.items():
        if every_cpu_has(families.isa(entry), minimum):
            best[jobs[entry]] = max(step, best.get(jobs[entry], 0))

    def has_own_problems(entry: Entry) -> bool:
        is_widest_of_8 = not any(
            jobs[other] == jobs[entry] and steps[entry] < step <= _STEPS["avx2"]
            for other, step in steps.items()
        )
        name = base_name(entry.cls)
        takes_fours = families.isa(entry) == "sse41" and bool(_TAKE_FOURS.search(name))
        return takes_fours or is_widest_of_8

    return {
        entry
        for entry, step in steps.items()
        if step < best.get(jobs[entry], 0) and not has_own_problems(entry)
    }
