"""The differences between two resolutions."""

from collections.abc import Mapping

from onednn_config.selection.formats import summary
from onednn_config.selection.model import Resolution


def compare(
    old: Resolution, new: Resolution, old_facts: Mapping[str, str], new_facts: Mapping[str, str]
) -> list[str]:
    """One line for each difference. The facts are more settings, such as a library's size."""
    before = summary.settings(old) | dict(old_facts)
    after = summary.settings(new) | dict(new_facts)
    rows = {
        f"~ {name}": f"{before.get(name, '(not set)')} -> {after.get(name, '(not set)')}"
        for name in before | after
        if before.get(name) != after.get(name)
    }
    for sign, one, other in (("-", old, new), ("+", new, old)):
        rows |= {
            f"{sign} {name}": summary.standing(member)
            for name, member in one.primitives.items()
            if name not in other.primitives
        }
    for name in (name for name in new.primitives if name in old.primitives):
        if old.primitives[name].only_on != new.primitives[name].only_on:
            sides = (summary.standing(each.primitives[name]) for each in (old, new))
            rows[f"~ {name}"] = " -> ".join(sides)
    return summary.columns(rows)
