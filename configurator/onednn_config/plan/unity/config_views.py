"""Give each source a view: a dnnl_config.h that shows only the choices which the source reads.

Every source includes dnnl_config.h, so any change of selection would compile them all again. But
most never read which primitives, workload, GPU ISAs or GEMM kernels were chosen. Each of those four
choices is an axis. A view has the real values on the axes that its source reads, and upstream's
defaults on the others, so that one object serves every selection.

Whether the Graph API is built is never hidden in this way, because it adds a member to the engine's
class, and all sources must agree on that class.
"""

import re
from collections.abc import Mapping
from functools import cache

from onednn_config.plan.scan.index import Index
from onednn_config.upstream.releases import Release

_REGISTRY = "src/common/impl_registration.hpp"
"""The header that makes the `REG_*` macros from the defines. To include it is not to read them."""
_PASTED = {"BUILD_", "REG_"}
"""The stems from which a macro may paste any define's name. A file with one reads every axis."""
_PREFIXES = ("BUILD_", "REG_", "__BUILD_")
_DEFINE = re.compile(r"^#define (BUILD_\w+) [01]$", re.M)


def _axes_of(release: Release) -> dict[str, re.Pattern[str]]:
    """Each axis, by its define that is on by default.

    Its pattern matches all of the axis's defines, and the macros that read them.
    """
    primitives, gpus = "|".join(release.primitives).upper(), "|".join(release.gpu_isas).upper()
    patterns = {
        "BUILD_TRAINING": r"BUILD_(TRAINING|INFERENCE)|REG_\w+_PK",
        "BUILD_PRIMITIVE_ALL": rf"BUILD_(PRIMITIVE_ALL|{primitives})|REG_\w+_PK?",
        "BUILD_PRIMITIVE_GPU_ISA_ALL": rf"BUILD_(PRIMITIVE_GPU_ISA_ALL|{gpus})|REG_({gpus})_ISA",
        "BUILD_GEMM_KERNELS_ALL": r"(__)?BUILD_GEMM_\w+",
    }
    return {axis: re.compile(pattern) for axis, pattern in patterns.items()}


def with_defines(header: str, values: Mapping[str, int]) -> str:
    """The text of a dnnl_config.h with some `BUILD_*` values replaced.

    Before:  #define BUILD_TRAINING 0
    After:   #define BUILD_TRAINING 1  // With values={"BUILD_TRAINING": 1}.
    """
    return _DEFINE.sub(
        lambda m: f"#define {m[1]} {values[m[1]]}" if m[1] in values else m[0], header
    )


class Views:
    """The views of `header`, which is the selection's real dnnl_config.h."""

    def __init__(self, index: Index, header: str, release: Release) -> None:
        self._patterns = _axes_of(release)
        self._index = index
        self._header = header
        self._axes = cache(self._axes_read_by)
        self._view = cache(self._view_showing)

    def _axes_read_by(self, path: str) -> frozenset[str]:
        words = [w for w in self._index.facts(path).words if w.startswith(_PREFIXES)]
        return frozenset(
            axis
            for axis, pattern in self._patterns.items()
            if any(word in _PASTED or pattern.fullmatch(word) for word in words)
        )

    def _view_showing(self, axes: frozenset[str]) -> str:
        defaults = {
            name: int(name == axis)
            for name in _DEFINE.findall(self._header)
            for axis, pattern in self._patterns.items()
            if axis not in axes and pattern.fullmatch(name)
        }
        return with_defines(self._header, defaults)

    def of(self, source: str, *, expanded: bool) -> str:
        """The view for `source`, which shows each axis that it or one of its headers reads.

        `expanded` is for an implementation list. Its own macros have been applied already, so only
        its headers count.
        """
        files = self._index.closure(source) - {_REGISTRY, source if expanded else ""}
        return self._view(frozenset(axis for path in files for axis in self._axes(path)))

    def with_gpu_isas(self) -> str:
        return self._view(frozenset({"BUILD_PRIMITIVE_GPU_ISA_ALL"}))

    @property
    def neutral(self) -> str:
        """The view that shows no axis."""
        return self._view(frozenset())
