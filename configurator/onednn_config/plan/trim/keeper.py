"""Decide which entries of the CPU's lists stay, given the implementation names that were recorded.

Each recorded problem must get, on every CPU that the library serves, what a whole oneDNN gives it.
If one was asked, the preset's picks name all of that, nested implementations too. If none was, the
careful rule keeps each recorded name's `rivals`, and all that a kept class could nest. Wherever a
name or a class is not understood, more is kept, and a note says so.
"""

from collections.abc import Iterable, Mapping, Sequence

from onednn_config.check import Entry, ImplList
from onednn_config.plan.trim import families, ladder, rivals
from onednn_config.plan.trim.classes import Facts, base_name
from onednn_config.selection import picks
from onednn_config.selection.model import UNKNOWN, Resolution
from onednn_config.upstream import catalog
from onednn_config.upstream.catalog import Engine


class Keeper:
    """The constructor does the work, and `kept` gives the result for one list."""

    def __init__(
        self, resolution: Resolution, lists: Sequence[ImplList], classes: Mapping[str, Facts]
    ) -> None:
        self._resolution = resolution
        self._classes = classes
        self._entries: dict[str, list[Entry]] = {name: [] for name in resolution.primitives}
        for each in lists:
            if each.primitive in self._entries:
                self._entries[each.primitive] += each.entries
        self._kept: dict[str, set[Entry]] = {name: set() for name in self._entries}
        self._whole: set[str] = set()
        self._notes: list[str] = []

        trimmed = trimmed_by_name(resolution)
        for primitive, entries in self._entries.items():
            if primitive not in trimmed:
                self._keep_whole(primitive)
            # A class whose name the tree does not show could be the one that was recorded.
            self._keep_with_nested(primitive, [e for e in entries if not self._families(e)])
        self._keep_recorded()
        self._keep_companions()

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

    def _hosts(self, primitive: str) -> list[str]:
        """The primitives that one of its classes may nest: create, and give the work to."""
        needs = (n for n in catalog.NEEDS if n.primitive == primitive and n.engine != "gpu")
        hosts = {primitive, *(name for need in needs for name in need.needs)} - {"reorder"}
        return sorted(hosts & self._entries.keys())

    def _members(self, primitive: str, name: str) -> list[Entry]:
        """The entries that a log could show as `name`, on any CPU."""
        family, entries = families.family(name), self._entries[primitive]
        is_lent = any(
            family in self._families(entry)
            for host in self._hosts(primitive)
            for entry in (self._entries[host] if host != primitive else ())
        )
        return [
            entry
            for entry in entries
            if family in self._families(entry) or (is_lent and self._facts(entry).borrows_name)
        ]

    def _keep_recorded(self) -> None:
        resolution = self._resolution
        answered, careful = picks.answered(resolution), []
        for primitive, name in sorted(picks.that_apply(resolution)):
            if self._entries.get(primitive):
                self._kept[primitive].update(members := self._members(primitive, name))
                if not members:
                    self._keep_unmapped(primitive, name)
        for primitive, names in resolution.selection.implementations:
            if not self._entries.get(primitive):
                continue
            if primitive in answered:
                # The picks already cover every recorded problem. So a logged name that matches no
                # class, as one from another release may, needs nothing more kept.
                self._kept[primitive].update(e for n in names for e in self._members(primitive, n))
                continue
            careful.append(primitive)
            for name in names:
                if not self._keep_carefully(primitive, name):
                    self._keep_unmapped(primitive, name)
        if careful:
            self._notes.append(f"{_careful_rule(resolution, careful)} {picks.HOW_TO_ASK}")

    def _keep_carefully(self, primitive: str, name: str) -> bool:
        """Keep the family of `name`, and its rivals. Gives False if the tree has no such family.

        In a name such as `conv:any+jit:avx2`, the part after the "+" is the implementation of a
        nested primitive. It is kept by the same rule, and its outer class needs no other.
        """
        if not (members := self._members(primitive, name)):
            return False
        if not rivals.is_recorder_known(self._resolution):
            self._keep_whole(primitive)
            return True
        inner = name.partition("+")[2]
        if inner and [host for host in self._hosts(primitive) if self._keep_carefully(host, inner)]:
            self._kept[primitive].update(members)
        else:
            self._keep_with_nested(primitive, members)
        found = rivals.of(name, members, self._entries[primitive], self._resolution)
        self._keep_with_nested(primitive, [entry for entry in found if entry not in members])
        return True

    def _keep_unmapped(self, primitive: str, name: str) -> None:
        """Keep all of `primitive`: `name` matches no class, so any of them might do its work."""
        self._notes.append(
            f"No {primitive} implementation of oneDNN {self._resolution.onednn} for the selected "
            f"data types and ISAs is named {name[:80]!r}, so every {primitive} implementation is "
            "kept."
        )
        self._keep_whole(primitive)

    def _keep_whole(self, primitive: str) -> None:
        if primitive not in self._whole:
            self._whole.add(primitive)
            self._keep_with_nested(primitive, self._entries[primitive])

    def _keep_with_nested(self, primitive: str, entries: Iterable[Entry]) -> None:
        """A plain log does not show what a class nested, so it could be any implementation."""
        self._kept[primitive].update(entries := list(entries))
        if not any(self._facts(entry).nests for entry in entries):
            return
        for host in self._hosts(primitive):
            if host not in self._whole and host != primitive:
                self._notes.append(
                    f"{primitive} may run on any {host} implementation, so all are kept."
                )
            self._keep_whole(host)

    def _keep_companions(self) -> None:
        """Keep what a kept entry is unsafe or slow without."""
        for primitive, entries in self._entries.items():
            self._kept[primitive] |= ladder.wider_ahead_of(self._kept[primitive], entries)
        matmuls = (base_name(entry.cls) for entry in self._kept.get("matmul", ()))
        if "reorder" in self._kept and any(n.startswith(families.BRGEMM_MATMUL) for n in matmuls):
            self._kept["reorder"].update(self._entries["reorder"])


def _careful_rule(resolution: Resolution, primitives: Sequence[str]) -> str:
    """What is kept of `primitives`, whose picks are not known, and why."""
    selection, names = resolution.selection, ", ".join(primitives)
    if rivals.is_recorder_known(resolution):
        return f"Each implementation of {names} that another CPU could pick is kept."
    if UNKNOWN in (selection.recorded_with, selection.recorded_on) or picks.is_recorded_with(
        selection, resolution.onednn
    ):
        cause = "the preset does not say which release and CPU recorded their names"
    else:
        cause = f"their names are those of oneDNN {selection.recorded_with}"
    return f"Every implementation of {names} is kept, since {cause}."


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
