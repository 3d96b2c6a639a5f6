"""Decide which entries of the CPU's lists stay, given the implementation names that were recorded.

Say that a log shows a deconvolution named `brg_deconv:avx2`. That keeps its family for every ISA,
the brgemm convolutions that the family nests, the kernels for CPUs too old for either, and the
reference implementations. Wherever a name or a class is not understood, more is kept, and a note
says so.
"""

from collections.abc import Mapping, Sequence

from onednn_config.check import Entry, ImplList
from onednn_config.plan.trim import families, ladder
from onednn_config.plan.trim.classes import Facts, base_name
from onednn_config.selection.model import Resolution
from onednn_config.upstream.catalog import Engine


class Keeper:
    """Starts from the recorded names, and follows what each kept implementation nests.

    The constructor does the work, and `kept` gives the result for one list.
    """

    def __init__(
        self, resolution: Resolution, lists: Sequence[ImplList], classes: Mapping[str, Facts]
    ) -> None:
        self._release = resolution.onednn
        self._classes = classes
        self._entries: dict[str, list[Entry]] = {name: [] for name in resolution.primitives}
        for each in lists:
            if each.primitive in self._entries:
                self._entries[each.primitive] += each.entries
        self._kept: dict[str, set[Entry]] = {name: set() for name in self._entries}
        self._followed: set[families.Nest] = set()
        self._notes: list[str] = []

        recorded = dict(resolution.selection.implementations)
        trimmed = trimmed_by_name(resolution)
        for primitive, entries in self._entries.items():
            if primitive not in trimmed:
                self._keep(primitive, entries)
            # A class whose name the tree does not show could be the one that was recorded.
            self._keep(primitive, [entry for entry in entries if not self._families(entry)])
        for primitive, entries in self._entries.items():
            for name in recorded.get(primitive, ()) if entries else ():
                if not self._keep_named(primitive, name):
                    self._keep_unmapped(primitive, name)
        # A narrow SVE kernel is safe only behind the wider ones. A wider kernel that is added may
        # nest a narrow one in turn, so repeat until nothing is added.
        while wider := {
            primitive: needed
            for primitive, entries in self._entries.items()
            if (needed := ladder.wider_ahead_of(self._kept[primitive], entries))
        }:
            for primitive, needed in wider.items():
                self._keep(primitive, [e for e in self._entries[primitive] if e in needed])

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self._notes))

    def kept(self, impl_list: ImplList) -> Sequence[Entry]:
        primitive = impl_list.primitive
        if primitive not in self._kept:
            return impl_list.entries
        stays = {
            entry
            for entry in impl_list.entries
            if entry in self._kept[primitive] or families.is_fallback(primitive, entry)
        }
        # A key that would lose every entry keeps them all, or its problems would be refused.
        served = {entry.key for entry in stays}
        return [entry for entry in impl_list.entries if entry in stays or entry.key not in served]

    def _facts(self, entry: Entry) -> Facts:
        return self._classes.get(base_name(entry.cls), Facts())

    def _families(self, entry: Entry) -> set[str]:
        return set(map(families.family, self._facts(entry).names))

    def _members(self, primitive: str, family: str) -> list[Entry]:
        """The entries of `family`, and of the families that stand in for it."""
        wanted = {family, *families.RELATIVES.get((primitive, family), ())}
        return [e for e in self._entries.get(primitive, ()) if self._families(e) & wanted]

    def _keep_named(self, primitive: str, name: str) -> bool:
        """Keep the family of `name`. Gives False if the tree has no such family.

        In a name such as `conv:any+jit:avx2`, the part after the "+" is the implementation of a
        nested primitive, and its family is kept too. `hosts` are the primitives that it may belong
        to.
        """
        outer, _, inner = name.partition("+")
        members = self._members(primitive, families.family(outer))
        hosts = sorted({nest.primitive for e in members for nest in families.nests(e.cls)})
        hosts = [host for host in hosts if host in self._entries]
        if inner and not [host for host in hosts if self._keep_named(host, inner)]:
            for host in hosts:
                self._keep_unmapped(host, inner)
        self._keep(primitive, members, inner_is_named=bool(inner))
        self._keep(primitive, self._for_other_isas(primitive, members))
        return bool(members)

    def _keep_unmapped(self, primitive: str, name: str) -> None:
        """Keep all of `primitive`: `name` matches no class, so any of them might do its work."""
        self._notes.append(
            f"No {primitive} implementation of oneDNN {self._release} for the selected data types "
            f"and ISAs is named {name[:80]!r}, so every {primitive} implementation is kept."
        )
        self._keep(primitive, self._entries[primitive])

    def _for_other_isas(self, primitive: str, members: list[Entry]) -> list[Entry]:
        """For each generation of CPUs that a JIT family has no kernel for, all of its kernels.

        The log cannot say which of them such a CPU would pick, and without them it would be left
        with the fallback.
        """
        covered = {(entry.key, isa) for entry in members if (isa := families.isa(entry))}
        gaps = {(key, isa) for key, _ in covered for isa in families.BASE_ISAS} - covered
        return [e for e in self._entries.get(primitive, ()) if (e.key, families.isa(e)) in gaps]

    def _keep(self, primitive: str, entries: list[Entry], inner_is_named: bool = False) -> None:
        """Keep `entries` and what they nest.

        `inner_is_named` says that the log named the nested implementation. A class that may nest
        any implementation then needs no others.
        """
        self._kept[primitive].update(entries)
        for entry in {base_name(entry.cls): entry for entry in entries}.values():
            nests = families.nests(entry.cls)
            for nest in nests:
                if nest.families is not None or not inner_is_named:
                    self._keep_nested(primitive, nest)
            if self._facts(entry).nests and not nests:
                self._keep_everything(entry)

    def _keep_nested(self, outer: str, nest: families.Nest) -> None:
        if nest.primitive not in self._entries or nest in self._followed:
            return
        self._followed.add(nest)
        entries = self._entries[nest.primitive]
        if nest.families is not None:
            for family in nest.families:
                self._keep_named(nest.primitive, family)
        elif not self._kept[nest.primitive].issuperset(entries):
            self._notes.append(
                f"{outer} may run on any {nest.primitive} implementation, so all are kept."
            )
            self._keep(nest.primitive, entries)

    def _keep_everything(self, cause: Entry) -> None:
        self._notes.append(
            f"{base_name(cause.cls)} runs on another primitive, and which is not known, "
            "so no implementation is trimmed by name."
        )
        for primitive, entries in self._entries.items():
            self._kept[primitive].update(entries)


def trimmed_by_name(resolution: Resolution, engine: Engine = "cpu") -> set[str]:
    """The primitives to trim by name.

    They are those with recorded names, and those that are in the library only because trimmed
    primitives need them.
    """
    if not (recorded := resolution.selection.recorded(engine)):
        return set()
    members = resolution.primitives
    trimmed = {name for name in members if name in recorded or members[name].state != "chosen"}
    while for_others := {
        name
        for name in trimmed - set(recorded)
        if any(cause.by not in trimmed for cause in members[name].causes)
    }:
        trimmed -= for_others
    return trimmed
