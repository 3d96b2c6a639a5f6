"""Apply every rule of trimming to the lists, and say what was lost."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from onednn_config.check import Entry, ImplList
from onednn_config.machine.target import PLAIN_CODE, speed_class
from onednn_config.plan.trim import dtypes, families, gemm_use, general, gpu, ladder, shadowed
from onednn_config.plan.trim.classes import Facts, base_name, read_classes, read_own_classes
from onednn_config.plan.trim.gemm_use import GemmKernels
from onednn_config.plan.trim.keeper import Keeper
from onednn_config.selection import picks
from onednn_config.selection.model import Resolution
from onednn_config.selection.resolver import at_full_speed
from onednn_config.upstream.catalog import PRIMITIVE, Engine
from onednn_config.upstream.source import Tree


@dataclass(frozen=True)
class Kept:
    """What survives trimming."""

    entries: dict[str, Sequence[Entry]]
    """The entries that stay, by the path of their list."""
    notes: tuple[str, ...] = ()
    fallbacks: frozenset[Entry] = frozenset()
    """The entries that are kept only for problems that were not recorded."""
    gemm: GemmKernels = field(default_factory=GemmKernels)
    last_resorts: frozenset[Entry] = frozenset()
    """The fallbacks that `--unseen slow` keeps only to be right. They are compiled for size."""


@dataclass(frozen=True)
class Losses:
    """What each primitive lost on each engine, which a library needs to know to explain a miss."""

    of_types: set[tuple[Engine, str]] = field(default_factory=set)
    """The primitives that lost code because of `--dtypes`."""
    fastest: dict[tuple[Engine, str], int] = field(default_factory=dict)
    """For each primitive, the `speed_class` of the best implementation that was cut by name."""


def classes_of(root: Path, lists: Sequence[ImplList]) -> dict[str, Facts]:
    """What the headers say about each implementation class.

    A CPU class is found under its name. A GPU class is found under its list's owner and its name,
    as in "matmul ref_t", because newer releases use one name in many lists.
    """
    return read_classes(root, [each for each in lists if each.engine == "cpu"]) | {
        f"{gpu.owner(each)} {name}": facts
        for each in lists
        if each.engine == "gpu" and each.entries
        for name, facts in read_own_classes(root, each).items()
    }


def trim(
    lists: Sequence[ImplList], resolution: Resolution, tree: Tree
) -> tuple[tuple[ImplList, ...], Kept]:
    """The `lists`, in order, with the cut entries gone from their texts, and what stayed."""
    kept = kept_entries(lists, resolution, cache(lambda: classes_of(tree.root, lists)))
    filtered = (each.without({*each.entries} - {*kept.entries[each.path]}) for each in lists)
    return tuple(map(_terminated, filtered)), kept


def kept_entries(
    lists: Sequence[ImplList], resolution: Resolution, classes: Callable[[], Mapping[str, Facts]]
) -> Kept:
    """Decide which entries stay.

    This reads no list's text, so that size estimates can call it without a source tree. `classes`
    is called only if the selection has recorded names.
    """
    lists = [_for_its_engine(each, resolution) for each in lists]
    if resolution.selection.unseen == "slow":
        kept = _with_unseen_work(lists, resolution, classes)
    else:
        kept = _by_types_and_names(lists, at_full_speed(resolution), classes)
    kept.entries.update({each.path: each.entries for each in lists if _is_undescribed(each)})
    gone = {each.path: _never_picked(each, resolution) for each in lists}
    left = {path: [e for e in own if e not in gone[path]] for path, own in kept.entries.items()}
    on_cpu = {entry for each in lists if each.engine == "cpu" for entry in left[each.path]}
    gemm = gemm_use.kernels_for(on_cpu - kept.fallbacks, on_cpu & kept.fallbacks, resolution)
    return replace(kept, entries={**left}, gemm=gemm)


def _for_its_engine(impl_list: ImplList, resolution: Resolution) -> ImplList:
    """Upstream's defines turn a primitive on for both engines, though only one may need it."""
    member = resolution.primitives.get(impl_list.primitive or "")
    is_for_the_other = member and member.only_on not in (None, impl_list.engine)
    return replace(impl_list, entries=()) if is_for_the_other else impl_list


def _is_undescribed(impl_list: ImplList) -> bool:
    """Whether it is the list of a primitive for which no rule was written. It stays whole."""
    return impl_list.primitive is not None and impl_list.primitive not in PRIMITIVE


def _never_picked(impl_list: ImplList, resolution: Resolution) -> set[Entry]:
    """The entries that no supported CPU would pick."""
    if impl_list.engine != "cpu" or _is_undescribed(impl_list):
        return set()
    gone = ladder.above(impl_list.entries, resolution.selection.cpu_isa)
    gone |= shadowed.among(impl_list.entries)
    if resolution.cpu_floor:
        # What a whole oneDNN was seen to pick outweighs the rule.
        names = (name for kind, name in picks.that_apply(resolution) if kind == impl_list.primitive)
        picked = set(map(families.isa_in, names))
        old = ladder.superseded(impl_list.entries, resolution.cpu_floor)
        gone |= {entry for entry in old if families.isa(entry) not in picked}
    return gone


def _with_unseen_work(
    lists: Sequence[ImplList], resolution: Resolution, classes: Callable[[], Mapping[str, Facts]]
) -> Kept:
    """The CPU's entries for the work that was chosen, and general ones for all other work.

    A GPU's reference kernels lack too much to stand in, so only its recorded names cut anything.
    """
    chosen = at_full_speed(resolution)

    def as_chosen(each: ImplList) -> ImplList:
        name = each.primitive or ""
        own = (e for e in each.entries if chosen.has_pass(name, "".join(e.key[:1])))
        return replace(each, entries=tuple(own) if name in chosen.primitives_on("cpu") else ())

    cpu, on_gpu = ([each for each in lists if each.engine == name] for name in ("cpu", "gpu"))
    fast = _by_types_and_names([*map(as_chosen, cpu)], chosen, classes)
    kept = _by_types_and_names(on_gpu, resolution, classes)
    fallbacks, last_resorts = set(fast.fallbacks), set[Entry]()
    for each in cpu:
        named, quick = {*fast.entries[each.path]}, general.for_unseen_work(each, resolution)
        spare = quick | general.last_resorts(each)
        spare = {entry for entry in spare if _is_usable(each, entry, resolution)}
        last_resorts |= spare - named - quick
        kept.entries[each.path] = [e for e in each.entries if e in named or e in spare]
        fallbacks |= spare - named
    notes = (*fast.notes, *kept.notes)
    return Kept(kept.entries, notes, frozenset(fallbacks), last_resorts=frozenset(last_resorts))


def _by_types_and_names(
    lists: Sequence[ImplList], resolution: Resolution, classes: Callable[[], Mapping[str, Facts]]
) -> Kept:
    """The entries that are left after cutting by data type, and then by recorded names."""
    usable = [
        replace(each, entries=tuple(e for e in each.entries if _is_usable(each, e, resolution)))
        for each in lists
    ]
    kept: dict[str, Sequence[Entry]] = {each.path: each.entries for each in usable}
    cpu, on_gpu = ([each for each in usable if each.engine == name] for name in ("cpu", "gpu"))
    notes: tuple[str, ...] = ()
    if on_gpu and resolution.selection.gpu_implementations:
        gpu_keeper = gpu.Keeper(resolution, on_gpu, classes())
        kept |= {each.path: gpu_keeper.kept(name) for each in on_gpu if (name := gpu.owner(each))}
        notes = tuple(gpu_keeper.notes)
    if not cpu or not resolution.selection.implementations:
        return Kept(kept, notes)
    keeper = Keeper(resolution, cpu, classes())
    fallbacks: set[Entry] = set()
    for each in cpu:
        named, behind = {*keeper.kept(each)}, general.among(each.entries, resolution)
        kept[each.path] = [entry for entry in each.entries if entry in named or entry in behind]
        fallbacks |= behind - named
    return Kept(kept, (*keeper.notes, *notes), frozenset(fallbacks))


def losses(lists: Sequence[ImplList], kept: Kept, resolution: Resolution) -> Losses:
    """Compare the untrimmed `lists` with what was `kept`. An entry that no CPU picks is no loss."""
    lost, chosen = Losses(), at_full_speed(resolution)
    for each in (_for_its_engine(whole, resolution) for whole in lists):
        names = gpu.GEMM_USERS if gpu.owner(each) == gpu.GEMM else (each.primitive or "",)
        unmissed = _never_picked(each, resolution)
        keys = [(each.engine, name) for name in names]
        # Even with every entry kept, the GPU's GEMM may have lost rows of its catalogs.
        if gpu.owner(each) == gpu.GEMM and resolution.dtypes:
            lost.of_types.update(keys)
        for entry in {*each.entries} - {*kept.entries[each.path]} - unmissed:
            if not _is_usable(each, entry, chosen if each.engine == "cpu" else resolution):
                lost.of_types.update(keys if each.engine == "cpu" else ())
            # A reorder that was cut by name is no loss: only an implementation that was cut too
            # would have nested it.
            elif each.primitive != "reorder":
                speed = speed_class(base_name(entry.cls))
                if speed is None or each.engine == "gpu":
                    speed = PLAIN_CODE
                lost.fastest.update({key: max(lost.fastest.get(key, 0), speed) for key in keys})
    return lost


def _terminated(impl_list: ImplList) -> ImplList:
    """End an empty list with `nullptr`.

    Without reorder, upstream's GPU list of reorders is an empty array. A search stops only at
    `nullptr`, and so would run off its end.

    Before:  impl_list_item_t entries[] = {};
    After:   impl_list_item_t entries[] = {nullptr};
    """
    text = re.sub(r"(impl_list_item_t \w+\[\]\s*=\s*\{)\s*\}", r"\1nullptr}", impl_list.text)
    return impl_list if text == impl_list.text else impl_list.with_text(text)


def _is_usable(impl_list: ImplList, entry: Entry, resolution: Resolution) -> bool:
    """Whether the selected primitives, data types and GPU ISAs leave `entry` anything to do."""
    # Only an RNN can ask for the layouts that these reorders make, and their packing code would
    # keep all of GEMM in the library.
    if re.search(r"rnn\S*weights_reorder", entry.cls) and "rnn" not in resolution.primitives:
        return False
    if impl_list.engine == "gpu":
        return gpu.is_usable(impl_list, entry, resolution)
    return resolution.dtypes is None or dtypes.serves(entry, resolution.dtypes)
