"""Cut from the CPU lists the entries that a selection's types and implementations never use."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from onednn_config.check import Entry, ImplList
from onednn_config.model import Resolution
from onednn_config.plan.trim import dtypes, general
from onednn_config.plan.trim.classes import Facts, base_name, read_classes
from onednn_config.plan.trim.keeping import Keeper
from onednn_config.source import Tree
from onednn_config.target import PLAIN_CODE

__all__ = ["Kept", "Losses", "kept_entries", "losses", "trim"]


@dataclass(frozen=True)
class Kept:
    entries: dict[str, Sequence[Entry]]
    """By the list's path."""
    notes: tuple[str, ...] = ()
    has_compact_gemm: bool = False
    """GEMM is there only for the general implementations, so its smallest kernels will do."""


@dataclass(frozen=True)
class Losses:
    """What the primitives lost, which a library needs to know to explain a miss."""

    of_types: set[str] = field(default_factory=set)
    fastest: dict[str, int] = field(default_factory=dict)
    """The speed class of the best implementation that was cut by name."""


def trim(
    lists: Sequence[ImplList], resolution: Resolution, tree: Tree
) -> tuple[tuple[ImplList, ...], Kept]:
    """The filtered lists, in the same order."""
    cpu = [each for each in lists if each.engine == "cpu"]
    kept = kept_entries(lists, resolution, lambda: read_classes(tree.root, cpu))
    filtered = (each.without({*each.entries} - {*kept.entries[each.path]}) for each in lists)
    return tuple(map(_terminated, filtered)), kept


def kept_entries(
    lists: Sequence[ImplList], resolution: Resolution, classes: Callable[[], Mapping[str, Facts]]
) -> Kept:
    """It reads no list's text."""
    cpu = [
        replace(each, entries=tuple(e for e in each.entries if not _is_unusable(e, resolution)))
        for each in lists
        if each.engine == "cpu"
    ]
    kept: dict[str, Sequence[Entry]] = {each.path: each.entries for each in (*lists, *cpu)}
    if not cpu or not resolution.selection.implementations:
        return Kept(kept)
    keeper = Keeper(resolution, cpu, classes())
    needs_all_gemm = resolution.blas or resolution.selection.exports == "all"
    needs_some_gemm = False
    for each in cpu:
        named, behind = {*keeper.kept(each)}, general.among(each.entries, resolution)
        kept[each.path] = [entry for entry in each.entries if entry in named or entry in behind]
        needs_all_gemm |= any(map(general.uses_gemm, named))
        needs_some_gemm |= any(map(general.uses_gemm, behind))
    return Kept(kept, keeper.notes, has_compact_gemm=needs_some_gemm and not needs_all_gemm)


def losses(lists: Sequence[ImplList], kept: Kept, resolution: Resolution) -> Losses:
    lost = Losses()
    for each in lists:
        name = each.primitive or ""
        for entry in {*each.entries} - {*kept.entries[each.path]}:
            if _is_unusable(entry, resolution):
                lost.of_types.add(name)
            elif name != "reorder":  # It loses only what a primitive that was cut would nest.
                speed = resolution.target.speed_class(base_name(entry.cls))
                speed = PLAIN_CODE if speed is None else speed
                lost.fastest[name] = max(lost.fastest.get(name, 0), speed)
    return lost


def _terminated(impl_list: ImplList) -> ImplList:
    """Without reorder, upstream's GPU list is an empty array, which a search would run off."""
    text = re.sub(r"(impl_list_item_t \w+\[\]\s*=\s*\{)\s*\}", r"\1nullptr}", impl_list.text)
    return impl_list if text == impl_list.text else ImplList.parse(impl_list.path, text)


def _is_unusable(entry: Entry, resolution: Resolution) -> bool:
    # Only an RNN can ask for these layouts, and their packing code holds on to all of GEMM.
    packs_rnn_weights = entry.cls.startswith("rnn_") and "weights_reorder" in entry.cls
    if packs_rnn_weights and "rnn" not in resolution.primitives:
        return True
    return resolution.dtypes is not None and not dtypes.serves(entry, resolution.dtypes)
