"""The outcome of a check."""

from dataclasses import dataclass

from onednn_config.check.lists import ImplList
from onednn_config.upstream import catalog, releases
from onednn_config.util.errors import FailedError


@dataclass(frozen=True)
class Report:
    subject: str
    macros: dict[str, bool]
    """For each macro that was compared, whether the source lets its argument through."""
    mismatches: tuple[str, ...]
    notes: tuple[str, ...]
    lists: tuple[ImplList, ...] = ()

    @property
    def ok(self) -> bool:
        return not self.mismatches

    @property
    def kept(self) -> dict[str, dict[str, int]]:
        """For each engine, how many implementations each primitive keeps."""
        counts: dict[str, dict[str, int]] = {}
        for impl_list in self.lists:
            if name := impl_list.primitive:
                of_engine = counts.setdefault(impl_list.engine, {})
                of_engine[name] = of_engine.get(name, 0) + len(impl_list.entries)
        return counts

    def summary(self) -> str:
        if not self.ok:
            count = len(self.mismatches)
            plural = "es" if count > 1 else ""
            return f"{self.subject} disagrees with the selection: {count} mismatch{plural}"
        totals = (f"{sum(n.values())} {engine.upper()}" for engine, n in self.kept.items())
        kept = f", {' and '.join(totals)} implementations kept" if self.lists else ""
        return f"{self.subject} agrees with the selection: {len(self.macros)} macros{kept}"

    def text(self) -> str:
        lines = [
            *self._table(),
            *(f"note: {note}" for note in self.notes),
            *(f"mismatch: {mismatch}" for mismatch in self.mismatches),
            self.summary(),
        ]
        return "\n".join(lines)

    def require(self) -> None:
        if not self.ok:
            raise FailedError(
                "\n  ".join([self.summary(), *self.mismatches]),
                "The library would not hold what was selected. Use an unmodified source of a "
                f"pinned release ({', '.join(releases.PINNED)}).",
            )

    def _table(self) -> list[str]:
        kept = self.kept
        if not kept:
            return [f"{name:<18}{'on' if on else 'off'}" for name, on in self.macros.items()]
        rows = [["implementations", *(engine.upper() for engine in kept)]]
        for name in dict.fromkeys((*catalog.PRIMITIVE, *(n for own in kept.values() for n in own))):
            if any(counts.get(name) for counts in kept.values()):
                rows.append([name, *(str(counts.get(name, "-")) for counts in kept.values())])
        return [f"{row[0]:<20}" + "".join(f"{cell:>6}" for cell in row[1:]) for row in rows]
