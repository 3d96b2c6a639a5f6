"""The general implementations that stand behind the recorded ones, ahead of the reference loops."""

import re
from collections.abc import Iterable

from onednn_config.check import Entry
from onednn_config.model import Resolution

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
"""By recorded primitive. Each takes most f32 problems in plain layouts, in few bytes."""


def among(entries: Iterable[Entry], resolution: Resolution) -> set[Entry]:
    selection = resolution.selection
    recorded = dict(selection.implementations) if selection.fallback == "fast" else {}
    wanted = "|".join(_GENERAL[name] for name in recorded if name in _GENERAL)
    pattern = re.compile(rf"(\w+::)*({wanted})")
    return {entry for entry in entries if pattern.fullmatch(entry.cls)}
