"""Turn what people type, in flags, presets or Python, into a Selection."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from onednn_config.selection import settings, typed
from onednn_config.selection.model import TABLES, TRIM_OF, Selection
from onednn_config.selection.typed import in_order, some_of
from onednn_config.upstream import catalog, releases
from onednn_config.upstream.releases import Release
from onednn_config.util.errors import InputError, unknown_name

KEYS = tuple(setting.key for setting in settings.SELECTING)
WORD_FOR_NONE = dict.fromkeys(("primitives", "dtypes", "callable", "post_ops"), "all")
"""What a file says for a setting whose value is None. The release and the target have no word."""
WORD_FOR_NONE |= dict.fromkeys(("graph", "blas"), "auto")
SOURCE_FACTS = "source_facts"
"""Manifests and locks keep them beside the settings, so that they open without their source."""


def _undescribed(base: Selection, fact: str) -> typed.Choices:
    return base.source_facts.undescribed(fact) if base.source_facts else ()


def _membership(base: Selection, said: Mapping[str, object]) -> dict[str, Any]:
    """Apply `primitives`, `with` and `without`, which also take the features' names."""
    primitives = (*catalog.PRIMITIVES, *_undescribed(base, "primitives"))
    known = (*primitives, *catalog.FEATURES, *catalog.SWITCHES)
    listed, added, removed = (
        some_of("primitive", known, key, said.get(key, ()))
        for key in ("primitives", "with", "without")
    )
    if "all" in removed:
        raise InputError("'without' cannot be 'all'", "Use --primitives to name what to keep.")
    if both := sorted(added & removed):
        raise InputError(f"{both[0]} is both added and left out", "Name it in only one of the two.")
    wanted = listed | added
    chosen: set[str] | None
    if "all" in wanted or ("primitives" not in said and base.primitives is None):
        chosen = None
    else:
        chosen = (wanted if "primitives" in said else {*(base.primitives or ()), *wanted}) - removed
    without = removed if "all" in wanted else (set(base.without) - wanted) | removed
    options = dict(base.options)
    for switch in catalog.SWITCHES:
        if switch.name in wanted:
            options[switch.spelled] = "ON"
        elif switch.name in removed:
            options.pop(switch.spelled, None)
    return {
        "primitives": None if chosen is None else in_order(chosen, primitives),
        "without": in_order(without, primitives),
        "options": tuple(sorted(options.items())),
        **{f.name: f.name not in removed for f in catalog.FEATURES if f.name in wanted | removed},
    }


def settings_of(selection: Selection) -> dict[str, object]:
    """The settings that `apply` turns into `selection`, over the default."""
    tables = {key: dict(getattr(selection, key)) for key in TABLES}
    said, facts = vars(selection) | tables, selection.source_facts
    del said[SOURCE_FACTS]
    if facts and facts != releases.named(facts.version):
        said[SOURCE_FACTS] = facts.texts
    return said


def apply(base: Selection, said: Mapping[str, object]) -> Selection:
    """`base` with the settings in `said` laid over it. A value of None says nothing.

    The tables are merged by name; an empty list lifts a primitive's trim.
    """
    if isinstance(stored := said.get(SOURCE_FACTS), Mapping):
        base = replace(base, source_facts=Release.from_texts(stored))
        said = {key: value for key, value in said.items() if key != SOURCE_FACTS}
    for key in said:
        if key not in KEYS:
            raise unknown_name("setting", key, KEYS)
    said = {key: value for key, value in said.items() if value is not None}
    changes = _membership(base, said)
    for setting in settings.SELECTING:
        if setting.key in said and setting.parse:
            more = [_undescribed(base, setting.fact)] if setting.fact else []
            value = setting.parse(setting.key, said[setting.key], *more)
            if isinstance(value, dict):
                merged = dict(changes.get(setting.key, getattr(base, setting.key))) | value
                if len(merged) > typed.MAX_OPTIONS:
                    raise typed.too_many(setting.key)
                value = tuple(sorted(item for item in merged.items() if item[1] != ()))
            changes[setting.key] = value
    if whole := some_of("primitive", catalog.PRIMITIVES, "untrim", said.get("untrim", ())):
        for key in TRIM_OF.values():
            trims = changes.get(key, getattr(base, key))
            changes[key] = tuple(t for t in trims if not whole & {t[0], "all"})
    return replace(base, **changes)
