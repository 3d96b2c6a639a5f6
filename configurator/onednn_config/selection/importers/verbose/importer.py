"""Turn the tally of a log into a selection."""

from collections.abc import Iterator
from dataclasses import replace

from onednn_config.selection import choices
from onednn_config.selection.importers import merger
from onednn_config.selection.importers.imported import Imported, Request, listing, with_release
from onednn_config.selection.importers.verbose import (
    implementations,
    lines,
    platform,
    release,
    vocabulary,
)
from onednn_config.selection.importers.verbose.scanner import Tally, Use
from onednn_config.selection.model import Selection
from onednn_config.selection.resolver import resolve_chosen
from onednn_config.upstream import catalog, post_ops

_BLAS = "gemm_api"
_UKERNELS = {"brgemm", "transform", "pack_B"}
_ALWAYS_BUILT = {"gemm", "zero_pad"}
_PRINTS_POST_OPS = (3, 0)
"""Earlier releases print post-ops in other forms and under other names."""


def selection_of(tally: Tally, request: Request) -> Imported | None:
    """What serves the run of a log. None if nothing ran."""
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
    notes: list[str] = []
    said |= platform.engines(tally, request, notes)
    if torn := implementations.torn_lines(tally):
        notes.append(
            f"{'1 line is' if torn == 1 else f'{torn} lines are'} cut, or torn by another writer, "
            "so the log may lack something. Give each process a log of its own."
        )
    is_for_the_target = platform.architecture(tally, request, said, notes)
    if unknown:
        notes.append(f"These kinds are no known primitive, and are left out: {listing(unknown)}.")
    if _BLAS in uses:
        notes.append("The program calls the dnnl_sgemm family, so the BLAS functions are kept.")
    needs = release.settings(tally, request, notes)
    if _UKERNELS & uses.keys():
        needs["options"]["EXPERIMENTAL_UKERNEL"] = True
        notes.append("The program calls the microkernel API, so it is turned on.")
    said |= needs
    implementations.note_back_ends(tally, notes)
    notes += [
        f"{omission.cause}, so the log may lack primitives"
        f"{', and nothing is trimmed' * request.trim}. {omission.remedy}"
        for omission in sorted(tally.omitted)
    ]
    trims = request.trim and not tally.omitted
    if not tally.uses and not all(partition.primitives for partition in tally.partitions):
        said["primitives"] = "all"
        notes.append(
            "A graph partition does not say what it runs, so every primitive is kept. "
            "Record the log without a filter to see its primitives."
        )
    elif not comments:
        said["primitives"] = "reorder"
        comments["reorder"] = "not in the log, but a library needs one primitive"
    if trims:
        said["dtypes"] = _dtypes(tally, notes)
        if is_for_the_target:
            said["implementations"] = implementations.to_keep(tally, "cpu", notes)
            said |= platform.recorder(tally) if said["implementations"] else {}
        if is_for_the_target and said.get("cpu_isa") != "none":
            said["post_ops"] = _post_ops(tally, notes)
            platform.suggest_minimum(tally, request, notes)
        if said.get("gpu_isa"):
            said["gpu_implementations"] = implementations.to_keep(tally, "gpu", notes)
    selection = with_release(choices.apply(Selection(), said), request)
    if trims:
        selection = merger.with_sound_trim(selection, notes)
        selection = replace(selection, post_ops=resolve_chosen(selection).post_ops)
    runs = implementations.lines_by_name(tally)
    return Imported(selection, comments, tuple(notes), runs, may_call_blas=_BLAS in uses)


def _dtypes(tally: Tally, notes: list[str]) -> list[str] | None:
    used = {word.name for word in tally.words if word.kind == vocabulary.TYPE}
    if others := used - tally.dtypes - {"undef", "boolean"}:
        notes.append(f"Every data type is kept, since no trim by type knows {listing(others)}.")
        return None
    return list(tally.dtypes) or None


def _post_ops(tally: Tally, notes: list[str]) -> list[str] | None:
    """The post-ops and eltwise algorithms that ran, or None if the log may not show them all."""
    used = {
        post_ops.name_of(word.name)
        for word in tally.words
        if word.kind == vocabulary.POST_OP
        or (word.kind == vocabulary.ALGORITHM and word.name.startswith("eltwise_"))
    } - {""}
    versions = map(catalog.parse_version, tally.stated("version"))
    if min(versions, default=(0, 0)) < _PRINTS_POST_OPS:
        why = "the log does not say that it is from oneDNN 3.0 or later"
    elif implementations.torn_lines(tally):
        why = "a cut or torn line may hide one"
    elif others := used - {each.name for each in post_ops.EVERY}:
        why = f"no trim knows {listing(others)}"
    else:
        return [post_ops.RELU, *used]
    notes.append(f"Every post-op is kept, since {why}.")
    return None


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
