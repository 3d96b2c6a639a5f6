"""Which recorded implementations hold many bytes by themselves."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from onednn_config.plan.trim.families import family
from onednn_config.selection import picks
from onednn_config.selection.model import Selection
from onednn_config.selection.resolver import resolve
from onednn_config.size.estimates.estimator import estimate
from onednn_config.util.amounts import megabytes

MANY_BYTES = 1_000_000
RARE = 0.05
"""Of all runs."""
_REFERENCE = "ref:any"
_MOST_FAMILIES = 64
"""Each costs an estimate. oneDNN has about 50."""


def notes(selection: Selection, runs: Mapping[tuple[str, str], int] = {}) -> Iterator[str]:
    """With `runs`, by primitive and implementation, only the rare ones are named."""
    if not selection.implementations:
        return
    whole = estimate(resolution := resolve(selection))
    recorded, by_step = dict(selection.implementations), picks.by_step(selection)
    named = {(p, name) for p in recorded for name in recorded[p]} | picks.that_apply(resolution)
    # One family serves several primitives from the same code, so it goes or stays as a whole.
    for each in sorted({family(name) for _, name in named})[:_MOST_FAMILIES]:
        uses = sorted(use for use in named if family(use[1]) == each)
        count, total = sum(runs.get(use, 0) for use in uses), sum(runs.values())
        if count > RARE * total:
            continue
        fewer = tuple((p, tuple(_but(each, name) for name in recorded[p])) for p in recorded)
        without = picks.with_picks(
            replace(selection, implementations=fewer),
            {step: [(p, _but(each, name)) for p, name in own] for step, own in by_step.items()},
        )
        if (held := whole.size_bytes - estimate(resolve(without)).size_bytes) >= MANY_BYTES:
            what = " and ".join(f"{name} of {primitive}" for primitive, name in uses)
            often = f", for {count} of {total} runs" if count else ""
            yield (
                f"About {megabytes(held)} of {megabytes(whole.size_bytes)} is held by {what}"
                f'{often}. Write "{_REFERENCE}" in its place throughout the preset, and its '
                "problems take the fallback."
            )


def _but(unwanted: str, name: str) -> str:
    return _REFERENCE if family(name) == unwanted else name
