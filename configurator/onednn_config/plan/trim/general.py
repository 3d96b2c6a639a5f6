"""The fast fallback: general implementations that stay behind the recorded ones.

A trimmed library may meet a problem that no recorded implementation accepts. With `--fallback fast`
it then runs on one of these, and not on the far slower reference loops.

With `--unseen slow`, every primitive and pass keeps these and its reference loops, for every type.
"""

import re
from collections.abc import Iterable

from onednn_config.check import Entry, ImplList
from onednn_config.plan.trim import families
from onednn_config.selection.model import Resolution

_F32 = r"<(data_type::)?f32>"
_GENERAL = {
    "convolution": r"gemm_convolution_\w+",
    "deconvolution": r"gemm_convolution_\w+",
    "inner_product": rf"gemm_inner_product_\w+{_F32}",
    "matmul": r"gemm_f32_matmul_t",
    "pooling": rf"(nchw|nhwc)_pooling_\w+{_F32}",
    "batch_normalization": rf"(ncsp|nspc)_batch_normalization_\w+{_F32}",
    "group_normalization": r"ncsp_group_normalization_\w+",
    "layer_normalization": r"simple_layer_normalization_\w+",
}
"""For each primitive, a pattern for its fallback classes.

Each takes most f32 problems in plain layouts, and adds little to the library.
"""


def among(entries: Iterable[Entry], resolution: Resolution) -> set[Entry]:
    """Those of `entries` that are the fallback of a primitive with recorded names."""
    selection = resolution.selection
    recorded = dict(selection.implementations) if selection.fallback == "fast" else {}
    return _of_primitives(recorded, entries)


def for_unseen_work(impl_list: ImplList, resolution: Resolution) -> set[Entry]:
    """The fallback of the list's primitive, whether or not that was recorded."""
    is_wanted = resolution.selection.fallback == "fast"
    return _of_primitives([impl_list.primitive or ""] * is_wanted, impl_list.entries)


def last_resorts(impl_list: ImplList) -> set[Entry]:
    """The entries that give a right answer to whatever the whole list accepts."""
    entries = impl_list.entries
    found = {entry for entry in entries if families.is_fallback(impl_list.primitive or "", entry)}
    served = {entry.key for entry in found}
    return found | {entry for entry in entries if entry.key not in served}


def _of_primitives(primitives: Iterable[str], entries: Iterable[Entry]) -> set[Entry]:
    wanted = "|".join(_GENERAL[name] for name in primitives if name in _GENERAL)
    pattern = re.compile(rf"(\w+::)*({wanted})")
    return {entry for entry in entries if pattern.fullmatch(entry.cls)}
