"""What the formats for a build of stock oneDNN share."""

from collections.abc import Iterator

from onednn_config.selection.model import Resolution
from onednn_config.upstream import catalog

PRESET_PREFIX = "# onednn-config: "

_ONE_SPELLING = ("ONEDNN_BUILD_GRAPH", "ONEDNN_ENABLE_GEMM_KERNELS_ISA")


def cache_entries(resolution: Resolution) -> dict[str, str]:
    """The CMake options, spelled so that they also win over what a used build folder holds.

    Older releases read only the DNNL_ spelling once it is in the cache, and newer ones ONEDNN_.
    """
    entries = {}
    for name, value in resolution.cmake.items():
        entries[name] = value
        if name.startswith("ONEDNN_") and name not in _ONE_SPELLING:
            entries[name.replace("ONEDNN_", "DNNL_", 1)] = value
    for name in resolution.release.unlisted_primitives:
        entries.setdefault(catalog.PRIMITIVE[name].define, "OFF")
    return entries


def preset_comments(resolution: Resolution) -> list[str]:
    """The whole preset as comments, from which `import` gets what the flags cannot say."""
    from onednn_config.selection.presets import writer

    lines = writer.dumps(resolution.selection).splitlines()
    return [PRESET_PREFIX + line for line in lines if line]


def warnings(resolution: Resolution) -> Iterator[str]:
    selection = resolution.selection
    if resolution.graph and not resolution.all_primitives:
        lost = [name for name in resolution.primitives if catalog.PRIMITIVE[name].graph_only]
        reach = f", which leaves no public way to {' or '.join(lost)}" if lost else ""
        yield (
            "stock oneDNN refuses the Graph API beside a subset of primitives, so this turns "
            f"it off{reach}. `onednn-config export` and `build` keep it."
        )
    untrimmed = {
        "every data type": resolution.dtypes is not None,
        "every post-op": resolution.post_ops is not None,
        "every implementation": bool(selection.implementations or selection.gpu_implementations),
        "the kernels for older CPUs": bool(resolution.cpu_floor),
        "every SVE width": bool(catalog.find(selection.cpu_isa, catalog.ARM_ISAS[:-1])),
        "the BLAS functions": selection.blas is False and resolution.has_cpu,
    }
    if selection.stubs or resolution.soname != resolution.target.shared_name:
        yield "stock oneDNN has no `soname` or `stubs`: `onednn-config export` and `build` have."
    if resolution.openmp_runtime:
        yield (
            f"stock oneDNN links to the compiler's own OpenMP, which may not be "
            f"{resolution.openmp_runtime}: `onednn-config export` and `build` link to that one."
        )
    for what, asked in untrimmed.items():
        if asked:
            yield f"stock oneDNN keeps {what}: `onednn-config export` and `build` can trim that."
