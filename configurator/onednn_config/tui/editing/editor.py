"""The editing state: one selection that always resolves, its source, and their history."""

from dataclasses import dataclass, replace
from pathlib import Path

from onednn_config.selection.model import Resolution, Selection
from onednn_config.selection.resolver import resolve
from onednn_config.tui.editing import changes
from onednn_config.tui.editing.documents import UNNAMED, Document, is_shipped
from onednn_config.tui.editing.local_source import LocalSource
from onednn_config.tui.editing.marks import Mark, mark_of
from onednn_config.tui.editing.relevance import is_shown
from onednn_config.tui.editing.rows import ALL, ONE_OF, Row, rows_for
from onednn_config.tui.editing.submenus import Submenu
from onednn_config.upstream import catalog, releases
from onednn_config.util.errors import InputError


@dataclass(frozen=True)
class _Step:
    label: str
    resolution: Resolution
    document: Document
    rows: tuple[Row, ...]
    source: LocalSource | None
    jobs: int | None


def _downloadable(release: str) -> str:
    """`release` if it is pinned, else the newest pin of its series, else the default."""
    series = catalog.parse_version(release)
    pins = [pin for pin in releases.PINNED if catalog.parse_version(pin) == series]
    return release if release in pins else pins[-1] if pins else catalog.DEFAULT_RELEASE


class Editor:
    """A change that is refused raises InputError and leaves everything as it was."""

    def __init__(
        self, document: Document, source: LocalSource | None = None, jobs: int | None = None
    ) -> None:
        self._steps = [self._opening(document, source, jobs)]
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
    def source(self) -> LocalSource | None:
        """The source that fixes the release. With None, a pinned release is downloaded."""
        return self._steps[self._at].source

    @property
    def source_path(self) -> Path | None:
        """What --source would be given."""
        return self.source.path if self.source else None

    @property
    def jobs(self) -> int | None:
        return self._steps[self._at].jobs

    @property
    def is_modified(self) -> bool:
        return self.selection != self.document.saved

    @property
    def build_name(self) -> str:
        """Names the built folder, so that an edit does not replace its preset's own library."""
        edited = self.selection != (self.document.saved or self.document.opened)
        return UNNAMED if edited else self.document.name

    def command_line(self) -> str:
        """The command that builds what the menu would, from the preset that was opened or saved."""
        from onednn_config.selection.formats import command_line

        release, preset = self.resolution.onednn, self.document.preset
        line = command_line(self.selection, preset=preset, source=self.source_path, jobs=self.jobs)
        if self.source is None and release not in releases.PINNED:
            line += f"  # Add --source: {release} cannot be downloaded."
        return line

    def mark(self, row: Row) -> Mark:
        return mark_of(row, self.resolution)

    def shown(self, submenu: Submenu, also: Row | None = None) -> list[Row]:
        """The rows of `submenu` that can apply to the selection, and `also`."""
        return [
            row
            for row in self.rows
            if row.submenu is submenu and (row == also or is_shown(row, self.resolution))
        ]

    def preview(self, row: Row, on: bool) -> Resolution:
        """What `set` would give."""
        after = changes.turned(self.resolution, row, on)
        if self.source and self.source.path is None and after.onednn != self.source.release:
            raise changes.Refused(
                f"That takes oneDNN {after.onednn}, and the source that comes with this copy of "
                f"the tool is {self.source.release}. Give another under Source and jobs"
            )
        return self._as_opened(after, row)

    def dropped_by(self, after: Resolution) -> list[str]:
        """What was chosen by name, and what `after`'s release lacks."""
        return [each.label for each in self.selection.named_choices if not after.release.has(each)]

    def set(self, row: Row, on: bool) -> bool:
        """Turn `row` on or off. Returns whether anything changed.

        A change of release also gives up a source, which holds only one.
        """
        label = f"{row.title} {'on' if on else 'off'}"
        return self._record(label, self.preview(row, on))

    def toggle(self, row: Row) -> bool:
        return self.set(row, not self.mark(row).is_on)

    def preview_off_with_causes(self, row: Row) -> Resolution:
        return changes.off_with_causes(self.resolution, row, self.rows)

    def set_off_with_causes(self, row: Row) -> None:
        """Turn off a forced row and all that forces it, as one step."""
        self._record(f"{row.title} off", self.preview_off_with_causes(row))

    def preview_source(self, source: LocalSource | None) -> Resolution:
        """The selection in the release of `source`, or with None in one that can be downloaded."""
        release = source.facts if source else releases.named(_downloadable(self.resolution.onednn))
        if release == self.resolution.release:
            return self.resolution
        return self._as_opened(changes.settled(changes.in_release(self.resolution, release)))

    def use_source(self, source: LocalSource | None) -> None:
        after, step = self.preview_source(source), self._steps[self._at]
        self.previous = self.resolution
        if (source, after) != (step.source, step.resolution):
            opened = replace(self.document.opened, onednn=after.onednn, source_facts=after.release)
            rows = rows_for(opened)
            label = "the change of source"
            self._push(replace(step, label=label, resolution=after, source=source, rows=rows))

    def use_jobs(self, jobs: int | None) -> None:
        self.previous = self.resolution
        if jobs != self.jobs:
            self._push(replace(self._steps[self._at], label="the change of jobs", jobs=jobs))

    def open(self, document: Document) -> None:
        self._push(self._opening(document, self.source, self.jobs))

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
        from onednn_config.selection.presets import writer

        if is_shipped(path):
            raise InputError(f"{path.name} is a shipped preset", "Save under another path.")
        selection = self.selection
        if description is not None:
            selection = replace(selection, description=description)
        document = self.document
        writer.save(selection, path, document.comments)
        self._record("the description", replace(self.resolution, selection=selection))
        document.saved, document.name = self.selection, path.stem
        document.path = document.preset = path

    def side_effects(self, row: Row | None = None) -> list[tuple[Row, Mark]]:
        """The rows other than `row` that the latest change turned on, off, or forced."""
        return [
            (other, now)
            for other in self.rows
            if other != row and other.kind not in ONE_OF and other.name != ALL
            if (now := self.mark(other)).state != (was := mark_of(other, self.previous)).state
            and (now.is_on != was.is_on or now.state == "forced")
            and (is_shown(other, self.resolution) or is_shown(other, self.previous))
        ]

    @staticmethod
    def _opening(document: Document, source: LocalSource | None, jobs: int | None) -> _Step:
        if source and source.facts != document.opened.release:
            document.opened = replace(
                document.opened, onednn=source.release, source_facts=source.facts
            )
            document.saved = document.saved and document.opened
        try:
            resolution = resolve(document.opened)
        except InputError as error:
            if not (source and "--source" in error.hint):
                raise
            hint = f"The source in use is oneDNN {source.release}. Choose another source first."
            raise InputError(error.cause, hint) from error
        rows = rows_for(document.opened)
        return _Step(f"opening {document.name}", resolution, document, rows, source, jobs)

    def _as_opened(self, after: Resolution, row: Row | None = None) -> Resolution:
        """Of two ways to say one thing, the way of what was opened.

        So a change and its opposite leave nothing to save, and flags can say the difference.
        """
        opened, selection = self.document.opened, after.selection
        unnamed = replace(selection, onednn=None)
        if opened.onednn is None and after.release == opened.release == unnamed.release:
            selection = unnamed
        if row and row.kind == "graph" and selection.graph is None and opened.graph is not None:
            return resolve(replace(selection, graph=after.graph is not None))
        return replace(after, selection=selection)

    def _record(self, label: str, after: Resolution) -> bool:
        if after.selection == self.selection:
            return False
        source = self.source if after.onednn == self.resolution.onednn else None
        self._push(replace(self._steps[self._at], label=label, resolution=after, source=source))
        return True

    def _push(self, step: _Step) -> None:
        self.previous = self.resolution
        self._at += 1
        self._steps[self._at :] = [step]
