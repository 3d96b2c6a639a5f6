"""The implementations that a log can be trusted to name."""

import re
from collections import Counter

from onednn_config.selection.importers.imported import listing
from onednn_config.selection.importers.verbose import lines
from onednn_config.selection.importers.verbose.scanner import Tally
from onednn_config.upstream import catalog

_BACK_ENDS = {"zen": "ZenDNN", "zendnn": "ZenDNN", "kleidiai": "KleidiAI"}
"""Other libraries that a oneDNN can be built to call, by their word in an implementation's name."""


def _back_end(name: str) -> str | None:
    return next(filter(None, map(_BACK_ENDS.get, re.split("[:_+]", name))), None)


def note_back_ends(tally: Tally, notes: list[str]) -> None:
    for kind, name in sorted({(use.kind, use.implementation) for use in tally.uses}):
        if library := _back_end(name):
            notes.append(
                f"The implementation {listing([name])} is {library}'s, which this library will "
                f"not have. All of oneDNN's own are kept for {kind}, and their speed may differ."
            )


def torn_lines(tally: Tally) -> int:
    """How many lines are cut or torn. Only those of public primitives have a fixed form."""
    return sum(
        count
        for use, count in tally.uses.items()
        if use.torn
        and (primitive := catalog.PRIMITIVE.get(lines.primitive_name(use.kind)))
        and not primitive.graph_only
    )


def lines_by_name(tally: Tally, engine: catalog.Engine = "cpu") -> Counter[tuple[str, str]]:
    """By primitive and implementation. A reorder between engines is the GPU's."""
    seen: Counter[tuple[str, str]] = Counter()
    for use, count in tally.uses.items():
        if ("gpu" in use.engine) == (engine == "gpu") and (
            name := lines.primitive_name(use.kind)
        ) in catalog.PRIMITIVE:
            seen[name, use.implementation] += count
    return seen


def to_keep(tally: Tally, engine: catalog.Engine, notes: list[str]) -> dict[str, list[str]]:
    """For each primitive whose implementations are all known, their names."""
    seen = lines_by_name(tally, engine)
    # Two torn lines can join into one that looks sound, but not more often than lines were torn.
    tears = torn_lines(tally) - tally.ends_within_a_line
    names_of = Counter(primitive for primitive, _ in seen)
    hidden = {
        primitive
        for (primitive, name), count in seen.items()
        if not name or (count <= tears and names_of[primitive] > 1)
    }
    if hidden:
        notes.append(
            f"A cut or torn line may hide an implementation of {listing(hidden)}, "
            "so all of them are kept."
        )
    # The log does not show which of oneDNN's own would have taken such a problem.
    hidden |= {primitive for primitive, name in seen if _back_end(name)}
    kept: dict[str, list[str]] = {}
    for primitive, name in seen:
        if primitive not in hidden:
            kept.setdefault(primitive, []).append(name)
    return kept
