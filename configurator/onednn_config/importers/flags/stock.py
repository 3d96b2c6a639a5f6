"""The selection that builds what stock oneDNN builds from the same options."""

from collections.abc import Mapping

from onednn_config import catalog, choices
from onednn_config.importers import merging
from onednn_config.importers.finding import Imported, Request, listing, with_release
from onednn_config.importers.flags import options
from onednn_config.importers.flags.options import words
from onednn_config.model import Selection
from onednn_config.resolve import resolve


def selection_of(
    given: Mapping[str, str], release: str | None, request: Request, notes: list[str]
) -> Imported:
    given = options.about_content(given, notes)
    others = {name: value for name, value in given.items() if name not in options.SELECTING}
    if others:
        notes.append(f"These options are passed through as they are: {listing(others)}.")
    primitives = words(given.get(options.PRIMITIVE, "all"))
    if options.is_on(given.get(options.GROUP_NORM, "")):
        primitives.append("group_normalization")
    # Stock oneDNN has the Graph API on by default, but builds no subset with it.
    everything = "all" in map(str.lower, primitives)
    said = {
        "onednn": release,
        "workload": " ".join(words(given.get(options.WORKLOAD, "training"))),
        "primitives": primitives,
        "cpu_isa": _top("cpu_isa", given.get(options.CPU_ISA, "")),
        "gemm": _top("gemm", given.get(options.GEMM, "")),
        "gpu_isa": _gpu_isa(given, notes) if request.gpu_isa is None else request.gpu_isa,
        "graph": options.is_on(given.get(options.GRAPH, "ON" if everything else "OFF")),
        "blas": True,
        "options": others,
    } | _cpu_runtime(given, notes)
    selection = with_release(choices.apply(Selection(), said), request)
    if selection.primitives is not None:
        selection = merging.leaving_out(selection, catalog.PRIMITIVE)
    selection = merging.minimal(selection)
    for name, member in resolve(selection).primitives.items():
        if member.state == "forced":
            cause = next(cause for cause in member.causes if cause.forced)
            notes.append(f"{name} is added, since {cause.by} forces it: {cause.reason}.")
    comments = dict.fromkeys(selection.primitives or (), "listed in the build flags")
    return Imported(selection, comments, tuple(notes))


def _top(key: str, value: str) -> str:
    """The highest of the ISAs in `value`, since each includes those below it."""
    steps = [getattr(choices.apply(Selection(), {key: word}), key) for word in words(value)]
    return str(max(steps, key=merging.LADDER.index, default="all"))


def _cpu_runtime(given: Mapping[str, str], notes: list[str]) -> dict[str, object]:
    runtime = " ".join(words(given.get(options.CPU_RUNTIME, ""))).upper()
    if runtime == "NONE":
        return {"cpu_isa": "none"}
    if runtime in ("SYCL", "DPCPP"):
        notes.append(f"The CPU runtime {runtime} cannot be built. OpenMP takes its place.")
        return {}
    return {"threading": runtime or None}


def _gpu_isa(given: Mapping[str, str], notes: list[str]) -> list[str]:
    isas = words(given.get(options.GPU_ISA, "").lower()) or ["all"]
    runtime = " ".join(words(given.get(options.GPU_RUNTIME, ""))).upper()
    if runtime == "NONE":
        if isas != ["all"]:
            notes.append("The GPU runtime is NONE, so the GPU ISAs have no effect.")
        return []
    if not runtime:
        if isas == ["all"]:
            return []
        notes.append("GPU ISAs are given without a GPU runtime. The GPU engine is turned on.")
    elif runtime != "OCL":
        notes.append(
            f"The GPU runtime {listing([runtime])} cannot be built. OpenCL takes its place."
        )
    return isas
