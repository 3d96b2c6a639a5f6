"""Import what a program printed under ONEDNN_VERBOSE."""

import re
from collections.abc import Iterator
from dataclasses import replace

from onednn_config import catalog, choices
from onednn_config.importers import merging
from onednn_config.importers.finding import Imported, Request, listing, with_release
from onednn_config.importers.streams import Input
from onednn_config.importers.verbose import devices, lines, scanning
from onednn_config.importers.verbose.distinct import Problem, problems
from onednn_config.importers.verbose.scanning import Tally, Use
from onednn_config.model import Selection

__all__ = ["Problem", "problems", "read"]

_BLAS = "gemm_api"
_UKERNELS = {"brgemm", "transform", "pack_B"}
_ALWAYS_BUILT = {"gemm", "zero_pad"}
_IMPLEMENTATION = re.compile(r"[\w:+.-]+", re.ASCII)


def read(source: Input, request: Request) -> Imported | None:
    tally = scanning.scan(source.chunks(), with_dtypes=request.trim)
    by_kind: dict[str, list[Use]] = {}
    for use in tally.uses:
        by_kind.setdefault(use.kind, []).append(use)
    uses: dict[str, list[Use]] = {}
    for kind, some in by_kind.items():
        uses.setdefault(lines.primitive_name(kind), []).extend(some)
    unknown = uses.keys() - {*catalog.PRIMITIVE, _BLAS, *_UKERNELS, *_ALWAYS_BUILT}
    if not (tally.partitions or uses.keys() - unknown):
        return None

    comments = dict(_comments(tally, uses))
    said: dict[str, object] = {
        "workload": "training" if _trains(tally, uses) else "inference",
        "primitives": list(comments),
        "graph": bool(tally.partitions) or None,
        "blas": _BLAS in uses or None,
    }
    notes = _engines(tally, request, said)
    if unknown:
        notes.append(f"These kinds are no known primitive, and are left out: {listing(unknown)}.")
    if _BLAS in uses:
        notes.append("The program calls the dnnl_sgemm family, so the BLAS functions are kept.")
    if _UKERNELS & uses.keys():
        said["options"] = {"EXPERIMENTAL_UKERNEL": True}
        notes.append("The program calls the microkernel API, so it is turned on.")
    if not tally.uses and not all(partition.primitives for partition in tally.partitions):
        said["primitives"] = "all"
        notes.append(
            "A graph partition does not say what it runs, so every primitive is kept. "
            "Record the log without a filter to see its primitives."
        )
    elif not comments:
        said["primitives"] = "reorder"
        comments["reorder"] = "not in the log, but a library needs one primitive"
    if request.trim and said.get("cpu_isa") != "none":
        said["dtypes"] = list(tally.dtypes) or None
        said["implementations"] = _implementations(uses, notes)
    if source.cut_short:
        notes.append("The gzip data ends early. What comes before the cut was read.")
    selection = with_release(choices.apply(Selection(), said), request)
    if selection.implementations:
        # Attention, for one, runs matmuls that a log need not show.
        whole = merging.untrimmed(selection)
        kept = tuple(entry for entry in selection.implementations if entry[0] not in whole)
        if lifted := whole & dict(selection.implementations).keys():
            notes.append(
                f"Every implementation of {listing(lifted)} is kept, since the log need not show "
                "which of them other primitives run on."
            )
        selection = replace(selection, implementations=kept)
    return Imported(selection, comments, tuple(notes))


def _comments(tally: Tally, uses: dict[str, list[Use]]) -> Iterator[tuple[str, str]]:
    in_graph = {name for partition in tally.partitions for name in partition.primitives}
    for name in catalog.PRIMITIVE:
        own = uses.get(name, [])
        if runs := sum(tally.uses[use] for use in own if use.executed):
            backward = any(use.backward and use.executed for use in own)
            times = "once" if runs == 1 else f"{runs} times"
            yield name, f"ran {times}{', with backward passes' if backward else ''}"
        elif own:
            nested = all(use.nested for use in own)
            yield name, "nested in another primitive" if nested else "created, but never run"
        elif name in in_graph:
            yield name, f"{'attention ' if name == 'sdpa' else ''}in a graph partition"


def _trains(tally: Tally, uses: dict[str, list[Use]]) -> bool:
    """Only a backward pass tells: frameworks ask for forward_training in inference too."""

    def serves_another(use: Use) -> bool:
        # Old releases do not mark the convolution that a deconvolution creates as nested.
        unmarked = use.kind == "convolution" and not use.executed and "deconvolution" in uses
        return use.nested or unmarked

    return any(partition.backward for partition in tally.partitions) or any(
        use.backward and not serves_another(use) for use in tally.uses
    )


def _engines(tally: Tally, request: Request, said: dict[str, object]) -> list[str]:
    """Put the engines and the threading runtime into `said`, and give the notes on them."""
    notes = []
    engines = {use.engine for use in tally.uses} | {each.engine for each in tally.partitions}
    gpus = {engine for engine in engines if "gpu" in engine}
    if request.gpu_isa is not None:
        said["gpu_isa"] = request.gpu_isa
    elif gpus:
        isas = devices.used_isas(gpus, tally.devices)
        said["gpu_isa"] = list(isas.values())
        notes += [f"{listing([name])} is {catalog.GPU_ISA[i].title}." for name, i in isas.items()]
    if said.get("gpu_isa") and not any("cpu" in engine for engine in engines):
        said["cpu_isa"] = "none"
        notes.append("Nothing ran on the CPU, so its engine is off. --cpu-isa all turns it on.")
    elif len(tally.runtimes) == 1 and Selection().threading not in tally.runtimes:
        (said["threading"],) = tally.runtimes
        notes.append(f"The threading runtime is {said['threading']}, as in the log.")
    return notes


def _implementations(uses: dict[str, list[Use]], notes: list[str]) -> dict[str, list[str]]:
    kept = {}
    for name in catalog.PRIMITIVE:
        used = {use.implementation for use in uses.get(name, ()) if "gpu" not in use.engine}
        if all(map(_IMPLEMENTATION.fullmatch, used)):
            kept[name] = list(used)
        else:
            notes.append(f"A cut line hides an implementation of {name}, so all of them are kept.")
    return kept
