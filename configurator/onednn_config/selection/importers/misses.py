"""Widen a selection by the misses that a library built from it has reported."""

import re
from collections.abc import Iterable
from dataclasses import replace

from onednn_config.machine import target
from onednn_config.selection import choices, typed
from onednn_config.selection.importers import merger
from onednn_config.selection.importers.imported import Imported, listing
from onednn_config.selection.model import Selection
from onednn_config.upstream import catalog, optional_apis, post_ops
from onednn_config.util.errors import InputError

_MISS = re.compile(r"([^.]+)\. The library [^`]+(?:Add `([^`]+)`|No flag adds it)\.")
_FLAG = re.compile(r"--\S+ \S+|\S+")
_TYPESET_DASHES = re.compile(r"(?<!\S)[\u2010-\u2015\u2212]+")
_DTYPE = "|".join(dtype.name for dtype in catalog.DTYPES)
_POST_OP = "|".join(each.name for each in post_ops.EVERY)
_LISTS = re.compile(
    rf"--dtypes (?:{_DTYPE})(?:,(?:{_DTYPE}))*|--post-ops (?:{_POST_OP})(?:,(?:{_POST_OP}))*"
)
_REMEDIES = {
    *(f"--{flag} {name}" for flag in ("with", "untrim") for name in catalog.PRIMITIVE),
    *(f"--with {feature.name}" for feature in catalog.FEATURES),
    *(f"--min-cpu-isa {each.architecture.ladder[0]}" for each in target.TARGETS.values()),
    *(api.flag for api in optional_apis.STUBBABLE),
    "--option EXPERIMENTAL_UKERNEL=ON",  # As `--with ukernel`, in stored files.
    *("--workload training", "--cpu-isa all", "--gemm all"),
}
"""With `_LISTS`, all that a library can ask for. Anyone may have written a file of misses, so
another flag or value could take something away, or have the build run a program."""


def widened(imported: Imported, misses: Iterable[str]) -> Imported:
    """Each miss names the flags that cover it. They only ever add to the selection."""
    selection, comments, notes = imported.selection, dict(imported.comments), list(imported.notes)
    for miss in sorted(misses):
        # A collector of output may add words of its own to the end of a line.
        match = _MISS.match(miss)
        if not match or not match[0].isprintable():
            notes.append(f"This miss is cut or unknown, and is left out: {listing([miss])}")
            continue
        flags = _FLAG.findall(_TYPESET_DASHES.sub("--", match[2] or ""))
        if not flags:
            notes.append(f"No selection covers this miss: {match[0]}")
        elif strange := [f for f in flags if not (f in _REMEDIES or _LISTS.fullmatch(f))]:
            notes.append(
                f"No library asks for {listing(strange)}, so this miss is left out: "
                f"{listing([match[1]])}."
            )
        else:
            for flag, value in map(str.split, flags):
                selection = _with_flag(selection, flag[2:].replace("-", "_"), value)
                if flag in ("--with", "--untrim"):
                    comments[value] = f"a miss: {match[1]}"
    if selection == imported.selection:
        return replace(imported, notes=tuple(notes))
    selection = merger.with_sound_trim(selection, notes)
    return replace(imported, selection=selection, comments=comments, notes=tuple(notes))


def _with_flag(selection: Selection, key: str, value: str) -> Selection:
    said: dict[str, object] = {key: value}
    if key == "option":
        said = {"options": typed.assignments([value])}
    elif key in ("dtypes", "post_ops"):
        kept = getattr(selection, key)
        said = {key: kept and [*kept, value]}
    elif key in ("with", "untrim"):
        # A primitive that was refused, or that was never reached, has not shown its post-ops yet.
        said["post_ops"] = "all"
    try:
        return choices.apply(selection, said)
    except InputError as error:
        raise InputError(f"a miss cannot be covered: {error.cause}", error.hint) from None
