"""One selection that serves every input. Where they differ, it keeps more."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from onednn_config.selection import choices, picks
from onednn_config.selection.importers.imported import Imported, Request, listing, with_release
from onednn_config.selection.model import TRIM_OF, Resolution, Selection
from onednn_config.selection.resolver import resolve_chosen
from onednn_config.upstream import catalog
from onednn_config.util.errors import InputError

LADDER = ("none", *(isa.name for isa in (*catalog.CPU_ISAS, *catalog.ARM_ISAS)), "all")
_UNSEEN = ("refuse", "slow", "fast")
"""The values of `unseen`, from the one that keeps least."""
_WORD = {"cpu": "implementation", "gpu": "GPU implementation"}


def leaving_out(selection: Selection, unwanted: Iterable[str]) -> Selection:
    """`selection`, without those of `unwanted` that it would only imply."""
    members = resolve_chosen(replace(selection, without=())).primitives
    inside = set(members) - (set(unwanted) - set(selection.primitives or ()))

    def brought(forced: bool) -> set[str]:
        return {
            name
            for name, member in members.items()
            for cause in member.causes
            if cause.forced == forced and (cause.by in inside or cause.by not in members)
        } - inside

    while more := brought(forced=True):
        inside |= more
    out = members.keys() - inside if selection.primitives is None else brought(forced=False)
    return replace(selection, without=tuple(name for name in members if name in out))


def minimal(selection: Selection) -> Selection:
    """`selection` with `graph` and `blas` unsaid where they follow from the rest."""
    resolution = resolve_chosen(selection)
    usual = resolution.all_primitives
    if (selection.blas and usual) or not resolution.has_cpu:
        selection = replace(selection, blas=None)
    if selection.graph == usual and (
        usual or not any(catalog.PRIMITIVE[name].graph_only for name in resolution.primitives)
    ):
        selection = replace(selection, graph=None)
    return selection


def untrimmed(selection: Selection, engine: catalog.Engine) -> set[str]:
    """The primitives that have no recorded implementations, and all that these run on."""
    trimmed = selection.recorded(engine)
    # What ran only on the other engine needs nothing of this one.
    elsewhere = {name for other in TRIM_OF if trimmed for name in selection.recorded(other)}
    whole = tuple(
        name
        for name, member in resolve_chosen(selection).primitives.items()
        if member.state == "chosen" and name not in elsewhere
    )
    return set(resolve_chosen(replace(selection, primitives=whole)).primitives) if whole else set()


def with_sound_trim(selection: Selection, notes: list[str]) -> Selection:
    """`selection`, trimming nothing that is out of it, or that an untrimmed primitive runs on."""
    inside = resolve_chosen(selection).primitives
    changes: dict[str, Any] = {}
    for engine, key in TRIM_OF.items():
        recorded = selection.recorded(engine)
        # Attention, for one, runs matmuls that a log need not show.
        if lifted := recorded.keys() & untrimmed(selection, engine):
            notes.append(
                f"Every {_WORD[engine]} of {listing(lifted)} is kept, since the log need not show "
                "which of them other primitives run on."
            )
        changes[key] = tuple(e for e in recorded.items() if e[0] in inside.keys() - lifted)
    return replace(selection, **changes)


def _recorded(
    having: list[Selection], engine: catalog.Engine, notes: list[str]
) -> dict[str, list[str]]:
    """The names that serve all the selections `having` that engine."""
    whole = {name for each in having for name in untrimmed(each, engine)}
    recorded: dict[str, list[str]] = {}
    for each in having:
        for name, kept in each.recorded(engine).items():
            recorded.setdefault(name, []).extend(() if name in whole else kept)
    if lifted := [name for name in catalog.PRIMITIVE if name in whole & recorded.keys()]:
        notes.append(
            f"Every {_WORD[engine]} of {', '.join(lifted)} is kept, since an input that needs "
            "them does not say which it uses."
        )
    return recorded


def merge(inputs: Sequence[tuple[str, Imported]], request: Request) -> Imported:
    """Merge inputs, each with its name. A comment or note says which one it comes from."""
    notes = [f"{name}: {note}" for name, one in inputs for note in one.notes]
    parts = [resolve_chosen(one.selection) for _, one in inputs]
    blas = _blas(inputs, notes)
    selection = with_release(replace(_union(parts, notes), blas=blas), request)
    needed = {name for part in parts for name in part.primitives}
    unwanted = {name for part in parts for name in part.selection.without} - needed
    comments = {
        primitive: "; ".join(reasons)
        for primitive in catalog.PRIMITIVE
        if (
            reasons := [
                f"{name}: {one.comments[primitive]}"
                for name, one in inputs
                if primitive in one.comments
            ]
        )
    }
    runs = sum((one.runs for _, one in inputs), Counter[tuple[str, str]]())
    return Imported(minimal(leaving_out(selection, unwanted)), comments, tuple(notes), runs)


def _blas(inputs: Sequence[tuple[str, Imported]], notes: list[str]) -> bool | None:
    """False leaves stubs that compute nothing, so it stands only if no other input objects."""
    on_cpu = [(name, one) for name, one in inputs if one.selection.cpu_isa != "none"]
    stubbed = [name for name, one in on_cpu if one.selection.blas is False]
    callers = [
        name for name, one in on_cpu if one.may_call_blas and one.selection.blas is not False
    ]
    if stubbed and callers:
        notes.append(
            f"{stubbed[0]} leaves out the BLAS functions, but {callers[0]} may call them, so they "
            "are kept."
        )
    if any(one.selection.blas for _, one in on_cpu):
        return True
    return False if stubbed and not callers else None


def _union(parts: list[Resolution], notes: list[str]) -> Selection:
    every = [part.selection for part in parts]
    on_cpu = [part.selection for part in parts if part.has_cpu]
    releases = [each.onednn for each in every if each.onednn]
    runtimes = [each.threading for each in on_cpu]
    options: dict[str, list[str]] = {}
    for each in every:
        for name, value in each.options:
            options.setdefault(name, []).append(value)
    on_gpu = [part.selection for part in parts if part.has_gpu]
    gpu_runtimes = [each.gpu_runtime for each in on_gpu]
    # OpenMP is also what an input has when it says nothing, so it yields to any other runtime.
    special = [name for name in runtimes if name != Selection().threading]
    names = [each.soname for each in every if each.soname != Selection().soname]
    openmp = [part.openmp_runtime for part in parts if part.openmp_runtime]
    targets = sorted({each.target for each in every if each.target})
    if (
        len(
            {
                part.target.architecture
                for part in parts
                if part.selection.target or part.selection.implementations
            }
        )
        > 1
    ):
        raise InputError(
            "the inputs are for different architectures, and a library has one",
            "Import them apart, or give logs one --target.",
        )
    serving = [each for each in every if each.unseen != "refuse"]
    said = {
        "unseen": max((each.unseen for each in every), key=_UNSEEN.index),
        "callable": _names(each.callable for each in serving) if serving else None,
        "target": _first("the target", targets, notes) if targets else None,
        "compute_library": "acl" if any(e.compute_library == "acl" for e in every) else None,
        "onednn": max(releases, key=catalog.parse_version, default=None),
        "workload": "training" if any(e.workload == "training" for e in every) else "inference",
        "primitives": _names(each.primitives for each in every),
        "cpu_isa": max((each.cpu_isa for each in every), key=LADDER.index),
        "min_cpu_isa": min((each.min_cpu_isa for each in on_cpu), key=LADDER.index, default=None),
        "gemm": max((each.gemm for each in on_cpu), key=LADDER.index, default=None),
        "gpu_isa": _names(each.gpu_isa for each in every),
        "gpu_runtime": _first("the GPU runtime", gpu_runtimes, notes) if on_gpu else None,
        "threading": _first("the threading runtime", special, notes) if special else None,
        "openmp_runtime": _first("the OpenMP runtime", openmp, notes) if openmp else None,
        "dtypes": _names(each.dtypes for each in every) or None,
        "post_ops": _names(each.post_ops for each in on_cpu) or None,
        "graph": any(part.graph for part in parts),
        "exports": "all" if any(each.exports == "all" for each in every) else None,
        "grouping": "none" if any(each.grouping == "none" for each in every) else None,
        "compile": "all" if any(each.compile == "all" for each in every) else None,
        "soname": _first("the library's name", names, notes) if names else None,
        "stubs": [name for each in every for name in each.stubs],
        "options": {name: _first(name, values, notes) for name, values in options.items()},
        "implementations": _recorded(on_cpu, "cpu", notes),
        "gpu_implementations": _recorded(on_gpu, "gpu", notes),
        # A log says nothing of this, so the default yields.
        "fallback": None if all(e.fallback == "fast" for e in every) else "reference",
    }
    return picks.merged(on_cpu, choices.apply(Selection(), said))


def _names(lists: Iterable[tuple[str, ...] | None]) -> list[str]:
    return [name for names in lists for name in (("all",) if names is None else names)]


def _first(what: str, values: list[str], notes: list[str]) -> str:
    if len(set(values)) > 1:
        notes.append(f"The inputs differ on {what}. The first, {values[0]}, is taken.")
    return values[0]
