"""Widen a selection by the misses that a library built from it has reported."""

import re
from collections.abc import Iterable
from dataclasses import replace

from onednn_config import choices, typed
from onednn_config.errors import InputError
from onednn_config.importers import merging
from onednn_config.importers.finding import Imported, listing
from onednn_config.model import Selection

_MISS = re.compile(r"([^.]+)\. The library [^`]+(?:Add `([^`]+)`|No flag adds it)\.")
_FLAG = re.compile(
    r"--(with|untrim|workload|dtypes|cpu-isa|min-cpu-isa|gpu-isa|gpu-runtime|option) (\S+)"
)


def widened(imported: Imported, misses: Iterable[str]) -> Imported:
    """Each miss names the flags that cover it. They only ever add to the selection."""
    selection, comments, notes = imported.selection, dict(imported.comments), list(imported.notes)
    for miss in sorted(misses):
        match = _MISS.fullmatch(miss.strip())
        if not match or _FLAG.sub("", match[2] or "").strip():
            notes.append(f"This miss is cut or unknown, and is left out: {listing([miss])}")
        elif not match[2]:
            notes.append(f"No selection covers this miss: {miss.strip()}")
        else:
            for flag, value in _FLAG.findall(match[2]):
                selection = _with_flag(selection, flag.replace("-", "_"), value)
                if flag in ("with", "untrim"):
                    comments[value] = f"a miss: {match[1]}"
    if selection == imported.selection:
        return replace(imported, notes=tuple(notes))
    selection = merging.with_sound_trim(selection, notes)
    return replace(imported, selection=selection, comments=comments, notes=tuple(notes))


def _with_flag(selection: Selection, key: str, value: str) -> Selection:
    said: dict[str, object] = {key: value}
    if key == "option":
        said = {"options": typed.assignments([value])}
    elif key == "dtypes":
        said = {key: selection.dtypes and [*selection.dtypes, value]}
    try:
        return choices.apply(selection, said)
    except InputError as error:
        raise InputError(f"a miss cannot be covered: {error.cause}", error.hint) from None
