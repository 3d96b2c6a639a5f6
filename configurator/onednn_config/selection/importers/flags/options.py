"""From the settings in a file to one value for each oneDNN option."""

import re
from collections.abc import Iterable, Mapping

from onednn_config.selection.importers.flags import names
from onednn_config.selection.importers.flags.found import Setting
from onednn_config.selection.importers.imported import listing
from onednn_config.upstream import catalog

History = Mapping[str, list[Setting]]
"""Each name in its ONEDNN_ spelling, with all that is set under any spelling, in order."""

_MAY_BE_EMPTY = (names.PRIMITIVE, names.GRAPH, names.GROUP_NORM)


def words(value: str) -> list[str]:
    """The items of a list, however its semicolons were protected."""
    return re.findall(r"[^;,|\s\\\"'\u201c\u201d\u2018\u2019]+", value)


def meaning(value: str) -> frozenset[str]:
    """A value with order, letter case and the spelling of true and false taken out."""
    items = frozenset(words(value.upper()))
    if items <= {"0", "OFF", "NO", "N", "FALSE"}:
        return frozenset({"OFF"})
    return frozenset({"ON"}) if items <= {"1", "ON", "YES", "Y", "TRUE"} else items


def is_on(value: str) -> bool:
    return meaning(value) != {"OFF"}


def history_of(settings: Iterable[Setting]) -> History:
    history: dict[str, list[Setting]] = {}
    for setting in settings:
        history.setdefault(names.canonical(setting.name), []).append(setting)
    return history


def is_hidden(name: str, setting: Setting) -> bool:
    """An ISA or a runtime that is empty was to be filled in by something that is not in sight."""
    empty = name in names.SELECTING and name not in _MAY_BE_EMPTY and not words(setting.value)
    return empty or setting.unknown is not None


def why_hidden(setting: Setting) -> str:
    if setting.unknown:
        return (
            f"{setting.name} depends on the variable {setting.unknown}, which the file leaves open"
        )
    return f"the value of {setting.name} is computed, or is not in the file"


def settle(history: History, exported: Mapping[str, str], notes: list[str]) -> dict[str, Setting]:
    """The setting that counts for each name. `exported` is what the file held before edits."""
    settled, conditional = {}, []
    for name, settings in history.items():
        spelled = {each.name.startswith("ONEDNN_"): each for each in settings}
        if name not in names.ALL or name in (*names.PLACEMENT, *names.PLATFORM):
            settled[name] = settings[-1]
            continue
        setting = settled[name] = _winner(name, spelled, exported, notes)
        if _changes(settings):
            notes.append(
                f"{setting.name} is set more than once ({listing(map(_shown, settings))}). "
                f"What counts is {listing([_shown(setting)])}."
            )
        elif setting.varying and not is_hidden(name, setting):
            notes.append(
                f"{setting.name} depends on {setting.varying}, which is set more than once. "
                f"The last value, {listing([_shown(setting)])}, counts."
            )
        elif all(each.conditional for each in settings) and not is_hidden(name, setting):
            conditional.append(setting.name)
    if conditional:
        notes.append(f"Taken, though set under a condition: {listing(conditional)}.")
    return settled


def _shown(setting: Setting) -> str:
    return setting.value or "empty" if setting.unknown is None else "a computed value"


def _changes(settings: list[Setting]) -> bool:
    """Whether a spelling is set again, other than to a longer list."""
    latest: dict[bool, Setting] = {}
    for setting in settings:
        is_new = setting.name.startswith("ONEDNN_")
        before, latest[is_new] = latest.get(is_new, setting), setting
        lost = words(before.value) and not meaning(before.value) <= meaning(setting.value)
        if lost or (before.unknown is None) != (setting.unknown is None):
            return True
    return False


def _winner(
    name: str, spelled: dict[bool, Setting], exported: Mapping[str, str], notes: list[str]
) -> Setting:
    if len(spelled) == 1:
        return next(iter(spelled.values()))
    new, old = spelled[True], spelled[False]
    if (meaning(new.value), new.unknown) == (meaning(old.value), old.unknown):
        return old if new.generated else new
    if is_hidden(name, new) != is_hidden(name, old):
        winner, why = old if is_hidden(name, new) else new, "whose value is known"
    elif name in exported and meaning(exported[name]) in (meaning(new.value), meaning(old.value)):
        winner = new if meaning(old.value) == meaning(exported[name]) else old
        why = "which was edited"
    else:
        # In a newer release's cache the two never differ: the old name is a copy of the new.
        winner = new if name in (names.GRAPH, names.GEMM) else old
        why = f"as in oneDNN {catalog.DEFAULT_RELEASE}"
    notes.append(f"{new.name} and {old.name} differ. {winner.name} counts, {why}.")
    return winner
