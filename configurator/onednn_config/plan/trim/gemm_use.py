"""Which of oneDNN's GEMM kernels the kept implementations call.

Left alone, the BLAS functions (`dnnl_sgemm` and its family) would keep the kernels of every data
type in the library, which is up to a megabyte. Unless the user asks for all of them, those
functions get only the kernels that the primitives need anyway. `rewrites.blas` makes the cut.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from onednn_config.check import Entry
from onednn_config.plan.trim.classes import base_name
from onednn_config.selection.model import Resolution

F32, BF16, INT8 = TYPES = "f32", "bf16", "int8"

_CALLS_GEMM = re.compile(r"(?<![a-z])gemm_|ref_rnn_|rnn_\w*weights")
_OF_ONE_TYPE = {
    r"gemm_bf16_\w+": BF16,
    r"gemm_x8s8s32x_\w+": INT8,
    r"gemm_(f32_matmul|convolution|inner_product)_\w+": F32,
}
"""Patterns for the classes that call GEMM for one type. Any other caller is taken to need all."""


@dataclass(frozen=True)
class GemmKernels:
    """The GEMM kernels that a library holds. Any other type runs on the reference loop."""

    whole: frozenset[str] = frozenset(TYPES)
    """The types that have all of upstream's kernels."""
    has_compact_f32: bool = False
    """Whether f32 has only the two kernels that do not pack their inputs, a tenth the size."""

    @property
    def is_complete(self) -> bool:
        return self.whole == frozenset(TYPES)


def types_of(entry: Entry) -> set[str]:
    """The types for which the implementation calls GEMM."""
    name = base_name(entry.cls)
    if not _CALLS_GEMM.search(name):
        return set()
    return {kind for each, kind in _OF_ONE_TYPE.items() if re.fullmatch(each, name)} or {*TYPES}


def kernels_for(
    chosen: Iterable[Entry], fallbacks: Iterable[Entry], resolution: Resolution
) -> GemmKernels:
    """The GEMM kernels that the library must hold for the entries that stay.

    `fallbacks` are the entries that stay only for problems that were not recorded, and `chosen` are
    the rest. If nothing but f32 fallbacks calls GEMM, the compact kernels are enough.
    """
    has_generators = resolution.has_cpu and resolution.target.architecture.has_isa_options
    if not has_generators or resolution.blas or resolution.selection.exports == "all":
        return GemmKernels()
    needed = frozenset(kind for entry in chosen for kind in types_of(entry))
    for_fallbacks = frozenset(kind for entry in fallbacks for kind in types_of(entry))
    if not needed and for_fallbacks == {F32}:
        return GemmKernels(frozenset(), has_compact_f32=True)
    return GemmKernels(needed | for_fallbacks)
