"""Which list entries only a CPU outside the selected ISAs would pick."""

from collections.abc import Sequence

from onednn_config.check import Entry
from onednn_config.plan.trim import families
from onednn_config.plan.trim.classes import base_name

_STEPS = {"sse41": 0, "avx": 1, "avx2": 2, "avx512": 3, "amx": 3}
"""AMX takes only some types, so a CPU that has it picks AVX-512 kernels too."""
_STEPS |= {"asimd": 0, "sve128": 1, "sve256": 2, "sve512": 3}


def _step(entry: Entry) -> int | None:
    isa = (families.isa(entry) or "").replace("sve_", "sve")
    return _STEPS.get(isa.partition("_")[0], _STEPS["avx512"]) if isa else None


def above(entries: Sequence[Entry], top: str) -> set[Entry]:
    """Upstream's own option, which x86-64 alone has, filters only five of the lists."""
    if top not in _STEPS or top == "amx":
        return set()
    return {
        entry
        for entry in entries
        if (_step(entry) or 0) > _STEPS[top] or "amx" in (families.isa(entry) or "")
    }


def superseded(entries: Sequence[Entry], minimum: str) -> set[Entry]:
    """Those of a list that have a better kernel of their own family, which every CPU has.

    AVX2's kernels stay beside AVX-512's, which do not take layouts in blocks of 8, and so do
    those of 256-bit SVE. Only brgemm has no layout of its own.
    """
    best: dict[tuple[tuple[str, ...], str], int] = {}
    steps = {entry: step for entry in entries if (step := _step(entry)) is not None}
    jobs = {entry: (entry.key, families.without_isa(base_name(entry.cls))) for entry in steps}
    for entry, step in steps.items():
        if step <= _STEPS[minimum] and families.isa(entry) in (*families.BASE_ISAS, "avx"):
            best[jobs[entry]] = max(step, best.get(jobs[entry], 0))

    def has_own_layouts(entry: Entry) -> bool:
        is_widest_of_8 = not any(
            jobs[other] == jobs[entry] and steps[entry] < step <= _STEPS["avx2"]
            for other, step in steps.items()
        )
        return is_widest_of_8 and not base_name(entry.cls).startswith("br")

    return {
        entry
        for entry, step in steps.items()
        if step < best.get(jobs[entry], 0) and not has_own_layouts(entry)
    }
