"""Which releases have those of oneDNN's CMake options that came or went after the oldest."""

from dataclasses import replace

from onednn_config.selection.model import Selection
from onednn_config.upstream import catalog, optional_apis
from onednn_config.upstream.catalog import Choice

_OFF = {"", "0", "OFF", "NO", "N", "FALSE"}
_COMPILER = "EXPERIMENTAL_GRAPH_COMPILER"
_SINCE = {
    "EXPERIMENTAL_UKERNEL": (3, 5),
    "EXPERIMENTAL_LOGGING": (3, 6),
    "DISABLE_GPU_REF_KERNELS": (3, 6),
    "EXPERIMENTAL_SYCL_KERNEL_COMPILER": (3, 9),
    "SAFE_RBP": (3, 11),
    "EXPERIMENTAL_GROUPED_MEMORY": (3, 12),
    "INTERNAL_ENABLE_GENERIC_SYCL_KERNELS": (3, 13),
}
_UNTIL = {
    **{f"{_COMPILER}_{name}": (3, 8) for name in ("BACKEND", "CPU_JIT", "CPU_LLVM_CONFIG")},
    "EXPERIMENTAL_SPARSE": optional_apis.SPARSE_UNTIL,
}
OPTIONS = {
    f"ONEDNN_{name}": Choice(
        name=f"ONEDNN_{name}",
        summary="",
        since=_SINCE.get(name, catalog.OLDEST),
        until=_UNTIL.get(name),
    )
    for name in (*_SINCE, *_UNTIL)
}


def needed(selection: Selection) -> list[Choice]:
    """The options that bound the release.

    One that is off does not. Nor does the sparse option: releases without it have its API anyway.
    """
    return [
        OPTIONS[name]
        for name, value in selection.options
        if name in OPTIONS and name != optional_apis.SPARSE and value.upper() not in _OFF
    ]


def without_absent(selection: Selection, notes: list[str]) -> Selection:
    """`selection` without the options that its release lacks, which a build would refuse."""
    release = selection.onednn or catalog.DEFAULT_RELEASE
    kept = []
    for name, value in selection.options:
        if name not in OPTIONS or OPTIONS[name].in_release(release):
            kept.append((name, value))
        elif name == optional_apis.SPARSE:
            notes.append(f"{name} is left out: oneDNN {release} always has the sparse API.")
        else:
            notes.append(f"{name} is left out: oneDNN {release} has no such option.")
    return replace(selection, options=tuple(kept))
