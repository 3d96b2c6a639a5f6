"""Which recorded implementations hold many bytes by themselves."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from onednn_config.plan.trim.families import family
from onednn_config.selection.model import Selection
from onednn_config.selection.resolver import resolve
from onednn_config.size.estimates.estimator import estimate
from onednn_config.util.amounts import megabytes

MANY_BYTES = 1_000_000
RARE = 0.05
"""Of all runs."""
_MOST_FAMILIES = 64
"""Each costs an estimate. oneDNN has about 50."""


def notes(selection: Selection, runs: Mapping[tuple[str, str], int] = {}) -> Iterator[str]:
    """With `runs`, by primitive and implementation, only the rare ones are named."""
    if not selection.implementations:
        return
    whole = estimate(resolve(selection))
    recorded = dict(selection.implementations)
    # One family serves several primitives from the same code, so it goes or stays as a whole.
    families = sorted({family(name) for names in recorded.values() for name in names})
    for each in families[:_MOST_FAMILIES]:
        uses = [(p, name) for p in recorded for name in recorded[p] if family(name) == each]
        count, total = sum(runs.get(use, 0) for use in uses), sum(runs.values())
        if count > RARE * total:
            continue
        rest = {p: tuple(n for n in recorded[p] if family(n) != each) for p in recorded}
        fewer = tuple((p, names or ("ref:any",)) for p, names in rest.items())
        smaller = estimate(resolve(replace(selection, implementations=fewer)))
        if (held := whole.size_bytes - smaller.size_bytes) >= MANY_BYTES:
            what = " and ".join(f"{name} of {primitive}" for primitive, name in uses)
            often = f", for {count} of {total} runs" if count else ""
            yield (
                f"About {megabytes(held)} of {megabytes(whole.size_bytes)} is held by {what}"
                f'{often}. Write "ref:any" in its place under [implementations], and its problems '
                "take the fallback."
            )
