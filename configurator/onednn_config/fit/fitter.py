"""Record a program, build the trimmed twin of the oneDNN that it loaded, and compare the two."""

import shlex
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from onednn_config.builder import pipeline
from onednn_config.export import output_folder
from onednn_config.fit import comparison
from onednn_config.fit.comparison import Fitted, Replayed
from onednn_config.fit.record import line_table, recorder
from onednn_config.fit.record.recorder import Run
from onednn_config.machine import elf
from onednn_config.selection import like, manifest, presets
from onednn_config.selection.importers import import_files, merger
from onednn_config.selection.importers.imported import Imported, Request
from onednn_config.selection.importers.verbose import recording
from onednn_config.selection.importers.verbose.recording import Origin
from onednn_config.selection.model import BuildOptions, Selection
from onednn_config.selection.presets import writer
from onednn_config.selection.source_release import facts_of
from onednn_config.size.estimates import costly
from onednn_config.util.errors import InputError
from onednn_config.verify import binaries
from onednn_config.verify.loader.child import FAILED
from onednn_config.verify.picks.asker import Asker


@dataclass(frozen=True, kw_only=True)
class Fitter:
    options: BuildOptions
    earlier: Selection | None
    """A selection to add to. By default it is the preset in the output folder."""
    override: Callable[[Selection], Selection]
    """Lays the user's flags over what was recorded."""
    build: Callable[[Selection, BuildOptions], pipeline.Built]
    say: Callable[[str], None]

    @property
    def _out(self) -> Path:
        return (self.options.out or Path("dist", self.options.name)).resolve()

    @property
    def _preset(self) -> Path:
        return self._out / output_folder.PRESET

    def fit(
        self, command: Sequence[str], recordings: Sequence[Path] = (), given: Path | None = None
    ) -> Fitted:
        """Fit to a run of `command`, to `recordings`, or to both. `given` is their oneDNN."""
        line_table.require_preloadable(self._out, "Give --out another folder.")
        output_folder.require_replaceable(self._out)
        with tempfile.TemporaryDirectory(prefix="onednn-config-") as scratch:
            recordings = [*recordings, Path(scratch, "the run")] if command else recordings
            first = self._first_run(command, recordings[-1]) if command else None
            origin = recording.origin_of(recordings)
            original = self._original(origin, given, has_run=bool(first))
            users = self._users(origin)
            selection = self._selection(recordings, original, users)
            folders = (*(path.parent for path in origin.openmp), *like.runtime_folders(original))
            options = replace(self.options, out=self._out, runtime_folders=folders)
            twin = self.build(selection, options).library
            needs = binaries.findings(manifest.read(self._out), users)
            unserved = [f"{each.name}: {each.detail}" for each in needs if each.status == FAILED]
            replayed, runs = self._replayed(original, recordings), None
            if first and not first.was_stopped:
                self.say("running the command on the twin")
                log = Path(scratch, "the second run")
                runs = first, recorder.record(command, log, preload=twin, is_watched=True)
        return Fitted(
            command=command,
            original=original,
            twin=twin,
            preset=self._preset,
            replayed=replayed,
            unserved=unserved,
            runs=runs,
        )

    def _note(self, text: str) -> None:
        self.say(f"note: {text}")

    def _first_run(self, command: Sequence[str], log: Path) -> Run:
        self.say("running the command on its own oneDNN")
        run = recorder.record(command, log, is_watched=True)
        if run.status and not run.was_stopped:
            how = f"with status {run.status}" if run.status > 0 else f"by signal {-run.status}"
            raise InputError(
                f"the command failed on its own oneDNN: it ended {how}",
                f"Make `{shlex.join(command)}` succeed first. It gets no standard input here.",
            )
        recorder.require_work(run)
        for note in run.notes:
            self._note(note)
        for name in run.loaded.unlocated:
            self._note(
                f"The file of {name} was not found, so its imports are not checked. "
                f"Name it in `onednn-config verify {self._out} --for FILE`."
            )
        if run.was_stopped:
            self._note("The command was stopped, so it is not run again.")
        return run

    def _original(self, origin: Origin, given: Path | None, has_run: bool) -> Path:
        found = [given.resolve()] if given else [p for p in origin.libraries if p.is_file()]
        if not found and has_run:
            raise InputError(
                "the command has oneDNN linked in statically, as PyTorch's wheels do, so no "
                "library can take its place",
                "`onednn-config scan` on its folder finds that copy, and says what to do.",
            )
        if not found:
            raise InputError(
                "no recording names a oneDNN library that is on this machine",
                "Name the one that the program loads with --like.",
            )
        if found[1:]:
            raise InputError(
                f"several oneDNN libraries were loaded: {', '.join(map(str, found))}",
                "Name the one to replace with --like.",
            )
        if found[0].is_relative_to(self._out):
            raise InputError(
                f"the command already loads {found[0]}, which the build would replace",
                "Take that out of LD_PRELOAD and LD_LIBRARY_PATH, or give --out another folder.",
            )
        return found[0]

    def _users(self, origin: Origin) -> list[Path]:
        if absent := [str(path) for path in origin.users if not path.is_file()]:
            self._note(f"The imports of {', '.join(absent)} are not checked: no such file is here.")
        return [path for path in origin.users if path.is_file()]

    def _selection(
        self, recordings: Sequence[Path], original: Path, users: Sequence[Path]
    ) -> Selection:
        """The selection is saved as a preset now, so that a failed build does not lose it."""
        earlier = self.earlier
        if earlier is None and self._preset.is_file():
            self._note(f"This adds to {self._preset}. Remove that file to start afresh.")
            earlier = presets.load(self._preset, facts_of(self.options.source))
        self.say("asking that oneDNN what it picks on other CPUs")
        recorded = import_files(recordings, trim=True, ask=Asker(original, self.options.source))
        if earlier:
            both = [("the preset", Imported(earlier)), ("the run", recorded)]
            recorded = merger.merge(both, Request.of(True, {}))
        selection = like.apply(recorded.selection, original)
        selection = replace(selection, description=(earlier or selection).description)
        if any(map(_imports_internals, users)):
            selection = replace(selection, exports="all")
        selection = self.override(selection)
        for note in (*recorded.notes, *costly.notes(selection, recorded.runs)):
            self._note(note)
        self._out.mkdir(parents=True, exist_ok=True)
        writer.save(selection, self._preset, recorded.comments, recorded.notes)
        return selection

    def _replayed(self, original: Path, recordings: Sequence[Path]) -> Replayed:
        self.say("replaying the recorded problems on both libraries")
        try:
            return comparison.beside_the_original(self._out, original, recordings)
        except InputError as error:
            note = f"Times and other CPUs' picks are not compared: {error.cause}."
            return comparison.alone(self._out, recordings, note)


def _imports_internals(path: Path) -> bool:
    with elf.opened(path) as binary:
        return any(name.startswith("_Z") for name in binary.imports)
