"""Cut from the CPU lists the entries that a selection's types and implementations never use."""

import re
from collections.abc import Sequence

from onednn_config.check import Entry, ImplList
from onednn_config.model import Resolution
from onednn_config.plan.trim import dtypes
from onednn_config.plan.trim.classes import read_classes
from onednn_config.plan.trim.keeping import Keeper
from onednn_config.source import Tree

__all__ = ["trim"]


def trim(
    lists: Sequence[ImplList], resolution: Resolution, tree: Tree
) -> tuple[tuple[ImplList, ...], tuple[str, ...]]:
    """The filtered lists, in the same order, and notes for the user."""
    cpu = [
        each.without(entry for entry in each.entries if _is_unusable(entry, resolution))
        for each in lists
        if each.engine == "cpu"
    ]
    notes: tuple[str, ...] = ()
    if cpu and resolution.selection.implementations:
        keeper = Keeper(resolution, cpu, read_classes(tree.root, cpu))
        cpu = [each.without(keeper.dropped(each)) for each in cpu]
        notes = keeper.notes
    filtered = {each.path: each for each in cpu}
    return tuple(_terminated(filtered.get(each.path, each)) for each in lists), notes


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
