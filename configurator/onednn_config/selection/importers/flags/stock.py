"""The selection that builds what stock oneDNN builds from the same options."""

from collections.abc import Mapping
from dataclasses import replace

from onednn_config.machine import target
from onednn_config.selection import choices
from onednn_config.selection.importers import merger
from onednn_config.selection.importers.flags import names, options
from onednn_config.selection.importers.flags.options import words
from onednn_config.selection.importers.imported import Imported, Request, listing, with_release
from onednn_config.selection.model import Selection
from onednn_config.selection.resolver import resolve
from onednn_config.upstream import catalog

_REPLACED = ("target", "workload", "cpu_isa", "gemm", "threading", "gpu_isa")
"""What decides the primitives that are implied, and so must be known before they are left out."""


def selection_of(
    given: Mapping[str, str],
    release: str | None,
    machine: Mapping[str, object],
    request: Request,
    notes: list[str],
) -> Imported:
    others = {name: value for name, value in given.items() if name not in names.SELECTING}
    if others:
        notes.append(f"These options are passed through as they are: {listing(others)}.")
    primitives = words(given.get(names.PRIMITIVE, "all"))
    if options.is_on(given.get(names.GROUP_NORM, "")):
        primitives.append("group_normalization")
    fallback = not primitives and "primitives" not in request.flags
    if fallback:
        primitives = ["reorder"]
        notes.append(
            f"{names.PRIMITIVE} is empty, which leaves the BLAS functions. reorder is added, "
            "since a library needs one primitive."
        )
    if "primitives" in request.flags:
        primitives = list(request.asked.primitives or ["all"])
    # Stock oneDNN has the Graph API on by default, but builds no subset with it.
    everything = "all" in map(str.lower, primitives)
    gpu_runtime = catalog.find(
        " ".join(words(given.get(names.GPU_RUNTIME, ""))), catalog.GPU_RUNTIMES
    )
    said = {
        "onednn": release,
        "workload": " ".join(words(given.get(names.WORKLOAD, "training"))),
        "primitives": primitives,
        "cpu_isa": _top("cpu_isa", given.get(names.CPU_ISA, "")),
        "gemm": _top("gemm", given.get(names.GEMM, "")),
        "gpu_isa": None if "gpu_isa" in request.flags else _gpu_isa(given, notes),
        "gpu_runtime": gpu_runtime and gpu_runtime.name,
        "graph": options.is_on(given.get(names.GRAPH, "ON" if everything else "OFF")),
        "blas": True,
        "options": others,
    } | _cpu_runtime(given, notes)
    said |= machine
    said |= {key: request.flags[key] for key in _REPLACED if key in request.flags}
    selection = with_release(choices.apply(Selection(), said), request)
    is_x86_step = (
        catalog.find(selection.cpu_isa, catalog.CPU_ISAS) and "cpu_isa" not in request.flags
    )
    if is_x86_step and not target.named(selection.target).architecture.has_isa_options:
        notes.append(f"{names.CPU_ISA} has no effect on this target, and is left out.")
        selection = replace(selection, cpu_isa="all")
    if not selection.gpu_isa:
        selection = replace(selection, gpu_runtime=Selection().gpu_runtime)
    elif selection.gpu_runtime == "sycl":
        notes.append("The GPU runtime is SYCL, which needs the DPC++ compiler.")
    if selection.primitives is not None:
        selection = merger.leaving_out(selection, catalog.PRIMITIVE)
    selection = merger.minimal(selection)
    for name, member in resolve(selection).primitives.items():
        if member.state == "forced":
            cause = next(cause for cause in member.causes if cause.forced)
            notes.append(f"{name} is added, since {cause.by} forces it: {cause.reason}.")
    comments = dict.fromkeys(selection.primitives or (), "listed in the build flags")
    if fallback:
        comments = {"reorder": "not in the flags, but a library needs one primitive"}
    elif "primitives" in request.flags:
        comments = {}
    return Imported(selection, comments, tuple(notes))


def _top(key: str, value: str) -> str:
    """The highest of the ISAs in `value`, since each includes those below it."""
    steps = [getattr(choices.apply(Selection(), {key: word}), key) for word in words(value)]
    return str(max(steps, key=merger.LADDER.index, default="all"))


def _cpu_runtime(given: Mapping[str, str], notes: list[str]) -> dict[str, object]:
    runtime = " ".join(words(given.get(names.CPU_RUNTIME, ""))).upper()
    if runtime == "NONE":
        return {"cpu_isa": "none"}
    if runtime in ("SYCL", "DPCPP"):
        notes.append(f"The CPU runtime {runtime} cannot be built. OpenMP takes its place.")
        return {}
    return {"threading": runtime or None}


def _gpu_isa(given: Mapping[str, str], notes: list[str]) -> list[str]:
    isas = words(given.get(names.GPU_ISA, "").lower()) or ["all"]
    runtime = " ".join(words(given.get(names.GPU_RUNTIME, ""))).upper()
    if isas == ["none"]:
        if runtime not in ("", "NONE"):
            notes.append(f"{names.GPU_ISA} is NONE, so the GPU engine is off despite its runtime.")
        return []
    if runtime == "NONE":
        if isas != ["all"]:
            notes.append("The GPU runtime is NONE, so the GPU ISAs have no effect.")
        return []
    if not runtime:
        if isas == ["all"]:
            return []
        notes.append("GPU ISAs are given without a GPU runtime. The GPU engine is turned on.")
    elif not catalog.find(runtime, catalog.GPU_RUNTIMES):
        notes.append(
            f"The GPU runtime {listing([runtime])} cannot be built. OpenCL takes its place."
        )
    return isas
