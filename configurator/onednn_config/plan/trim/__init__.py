"""Cut from the CPU lists the entries that a selection's types and implementations never use."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from onednn_config.check import Entry, ImplList
from onednn_config.model import Resolution
from onednn_config.plan.trim import dtypes
from onednn_config.plan.trim.classes import Facts, read_classes
from onednn_config.plan.trim.keeping import Keeper
from onednn_config.source import Tree

__all__ = ["kept_entries", "trim"]


def trim(
    lists: Sequence[ImplList], resolution: Resolution, tree: Tree
) -> tuple[tuple[ImplList, ...], tuple[str, ...]]:
    """The filtered lists, in the same order, and notes for the user."""
    cpu = [each for each in lists if each.engine == "cpu"]
    kept, notes = kept_entries(lists, resolution, lambda: read_classes(tree.root, cpu))
    filtered = (each.without(set(each.entries).difference(kept[each.path])) for each in lists)
    return tuple(map(_terminated, filtered)), notes


def kept_entries(
    lists: Sequence[ImplList], resolution: Resolution, classes: Callable[[], Mapping[str, Facts]]
) -> tuple[dict[str, Sequence[Entry]], tuple[str, ...]]:
    """The entries that stay in each list, by its path, and notes. It reads no list's text."""
    cpu = [
        replace(each, entries=tuple(e for e in each.entries if not _is_unusable(e, resolution)))
        for each in lists
        if each.engine == "cpu"
    ]
    kept: dict[str, Sequence[Entry]] = {each.path: each.entries for each in (*lists, *cpu)}
    if not cpu or not resolution.selection.implementations:
        return kept, ()
    keeper = Keeper(resolution, cpu, classes())
    return kept | {each.path: keeper.kept(each) for each in cpu}, keeper.notes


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
