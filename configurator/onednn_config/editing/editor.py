"""The editing state: one selection that always resolves, and its history."""

from dataclasses import dataclass, replace
from pathlib import Path

from onednn_config import catalog
from onednn_config.editing import changes
from onednn_config.editing.documents import UNNAMED, Document, is_shipped
from onednn_config.editing.marks import Mark, mark_of
from onednn_config.editing.rows import Row, rows_for
from onednn_config.errors import InputError
from onednn_config.model import Resolution, Selection
from onednn_config.resolve import resolve


@dataclass(frozen=True)
class _Step:
    label: str
    resolution: Resolution
    document: Document
    rows: tuple[Row, ...]


class Editor:
    """A change that is refused raises InputError and leaves everything as it was."""

    def __init__(self, document: Document, source_release: str | None = None) -> None:
        """`source_release` is the version of a source that was given, which no edit can change."""
        self.source_release = source_release
        self._steps = [self._opening(document)]
        self._at = 0
        self.previous = self.resolution
        """The resolution before the latest change, undo or redo."""

    @property
    def resolution(self) -> Resolution:
        return self._steps[self._at].resolution

    @property
    def selection(self) -> Selection:
        return self.resolution.selection

    @property
    def document(self) -> Document:
        return self._steps[self._at].document

    @property
    def rows(self) -> tuple[Row, ...]:
        return self._steps[self._at].rows

    @property
    def is_modified(self) -> bool:
        return self.selection != self.document.saved

    @property
    def build_name(self) -> str:
        """Names the built folder, so that an edit does not replace its preset's own library."""
        edited = self.selection != (self.document.saved or self.document.opened)
        return UNNAMED if edited else self.document.name

    def mark(self, row: Row) -> Mark:
        return mark_of(row, self.resolution)

    def preview(self, row: Row, on: bool) -> Resolution:
        """What `set` would give."""
        try:
            after = changes.turned(self.resolution, row, on)
        except changes.NeedsRelease as lack:
            self._require_release(lack.release, f"{lack.cause}. ")
            raise
        self._require_release(after.onednn)
        return after

    def set(self, row: Row, on: bool) -> bool:
        """Turn `row` on or off. Returns whether anything changed."""
        return self._record(f"{row.title} {'on' if on else 'off'}", self.preview(row, on))

    def toggle(self, row: Row) -> bool:
        return self.set(row, not self.mark(row).is_on)

    def switch_for(self, row: Row) -> None:
        """Move to the release that has `row` and turn it on, as one step."""
        release = row.choice.pinned_release()
        self._require_release(release)
        after = changes.switched(self.resolution, row, release)
        self._record(f"{row.title} on, in oneDNN {release}", after)

    def open(self, document: Document) -> None:
        self._push(self._opening(document))

    def undo(self) -> str | None:
        """Go back one step and name it, or give None at the start."""
        if self._at == 0:
            return None
        self.previous = self.resolution
        self._at -= 1
        return self._steps[self._at + 1].label

    def redo(self) -> str | None:
        if self._at + 1 == len(self._steps):
            return None
        self.previous = self.resolution
        self._at += 1
        return self._steps[self._at].label

    def save(self, path: Path, description: str | None = None) -> None:
        from onednn_config.presets import writing

        if is_shipped(path):
            raise InputError(f"{path.name} is a shipped preset", "Save under another path.")
        selection = self.selection
        if description is not None:
            selection = replace(selection, description=description)
        document = self.document
        writing.save(selection, path, document.comments)
        self._record("the description", replace(self.resolution, selection=selection))
        document.saved, document.path, document.name = self.selection, path, path.stem

    def side_effects(self, row: Row | None = None) -> list[tuple[Row, Mark]]:
        """The rows other than `row` that the latest change turned on, off, or forced."""
        return [
            (other, now)
            for other in self.rows
            if other != row
            and (now := self.mark(other)).state != (was := mark_of(other, self.previous)).state
            and (now.is_on != was.is_on or now.state == "forced")
        ]

    def _require_release(self, release: str, why: str = "") -> None:
        if self.source_release not in (None, release):
            raise changes.Refused(
                f"{why}The source in use is oneDNN {self.source_release}, so the release is fixed"
            )

    def _opening(self, document: Document) -> _Step:
        if self.source_release:
            document.opened = replace(document.opened, onednn=self.source_release)
            document.saved = document.saved and document.opened
        rows = rows_for(document.opened)
        return _Step(f"opening {document.name}", resolve(document.opened), document, rows)

    def _record(self, label: str, after: Resolution) -> bool:
        if after.selection == self.selection:
            return False
        if self.document.opened.onednn is None and after.onednn == catalog.DEFAULT_RELEASE:
            # Going to another release and back does not pin the default.
            after = replace(after, selection=replace(after.selection, onednn=None))
        self._push(replace(self._steps[self._at], label=label, resolution=after))
        return True

    def _push(self, step: _Step) -> None:
        self.previous = self.resolution
        self._at += 1
        self._steps[self._at :] = [step]
