"""Turn what people type, in flags, presets or Python, into a Selection."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from onednn_config.selection import settings, typed
from onednn_config.selection.model import TABLES, TRIM_OF, Selection
from onednn_config.selection.typed import in_order, some_of
from onednn_config.upstream import catalog
from onednn_config.util.errors import InputError, unknown_name

KEYS = tuple(setting.key for setting in settings.SELECTING)


def _membership(base: Selection, said: Mapping[str, object]) -> dict[str, Any]:
    """Apply `primitives`, `with` and `without`, which also take the features' names."""
    known = (*catalog.PRIMITIVES, *catalog.FEATURES)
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
    return {
        "primitives": None if chosen is None else in_order(chosen, catalog.PRIMITIVES),
        "without": in_order(without, catalog.PRIMITIVES),
        **{f.name: f.name not in removed for f in catalog.FEATURES if f.name in wanted | removed},
    }


def settings_of(selection: Selection) -> dict[str, object]:
    """The settings that `apply` turns into `selection`, over the default."""
    tables = {key: dict(getattr(selection, key)) for key in TABLES}
    return vars(selection) | tables


def apply(base: Selection, said: Mapping[str, object]) -> Selection:
    """`base` with the settings in `said` laid over it. A value of None says nothing.

    The tables are merged by name; an empty list lifts a primitive's trim.
    """
    for key in said:
        if key not in KEYS:
            raise unknown_name("setting", key, KEYS)
    said = {key: value for key, value in said.items() if value is not None}
    changes = _membership(base, said)
    for setting in settings.SELECTING:
        if setting.key in said and setting.parse:
            value = setting.parse(setting.key, said[setting.key])
            if isinstance(value, dict):
                merged = dict(getattr(base, setting.key)) | value
                if len(merged) > typed.MAX_OPTIONS:
                    raise typed.too_many(setting.key)
                value = tuple(sorted(item for item in merged.items() if item[1] != ()))
            changes[setting.key] = value
    if whole := some_of("primitive", catalog.PRIMITIVES, "untrim", said.get("untrim", ())):
        for key in TRIM_OF.values():
            trims = changes.get(key, getattr(base, key))
            changes[key] = tuple(t for t in trims if not whole & {t[0], "all"})
    return replace(base, **changes)
