"""What to say, over a base selection, to get another: the inverse of `choices.apply`."""

from collections.abc import Iterator
from dataclasses import replace

from onednn_config.selection import choices
from onednn_config.selection.model import Selection

MEMBERSHIP = ("primitives", "with", "without")


def spelling(selection: Selection, field: str) -> object:
    """A plain field as people write it. None where there is no way to say it."""
    value = getattr(selection, field)
    if value is None:
        return choices.WORD_FOR_NONE.get(field)
    if value in ((), ("all",)):
        return "all" if value else "none"
    return list(value) if isinstance(value, tuple) else value


def memberships(base: Selection, wanted: Selection) -> Iterator[dict[str, object]]:
    """The ways to get the primitives and `without` of `wanted`: by additions, then by a list."""
    listed = "all" if wanted.primitives is None else list(wanted.primitives)
    left_out = [name for name in wanted.without if name not in base.without]
    if wanted.primitives is None:
        added = [name for name in base.without if name not in wanted.without]
    else:
        added = [name for name in wanted.primitives if name not in (base.primitives or ())]
    candidates: tuple[dict[str, object], ...] = (
        {"with": added, "without": left_out},
        # "all" forgets the inherited `without`, where a list keeps it.
        {"primitives": listed, "without": list(wanted.without) if listed == "all" else left_out},
    )
    for candidate in candidates:
        said = {key: value for key, value in candidate.items() if value or key == "primitives"}
        got = choices.apply(replace(base, source_facts=wanted.source_facts), said)
        if (got.primitives, got.without) == (wanted.primitives, wanted.without):
            yield said
