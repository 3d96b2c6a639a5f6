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
from onednn_config.selection import choices, like, manifest, presets
from onednn_config.selection.importers import import_files, merger
from onednn_config.selection.importers.imported import Imported, Request
from onednn_config.selection.importers.verbose import recording
from onednn_config.selection.importers.verbose.recording import Origin
from onednn_config.selection.model import BuildOptions, Selection
from onednn_config.selection.presets import writer
from onednn_config.selection.resolver.unseen import callable_through
from onednn_config.selection.source_release import facts_of
from onednn_config.size.estimates import costly
from onednn_config.upstream import api_functions
from onednn_config.util.errors import InputError
from onednn_config.verify import binaries
from onednn_config.verify.loader.child import FAILED
from onednn_config.verify.picks.asker import Asker

USUAL_UNSEEN = "slow"
"""For a new selection. A preset keeps its own value, which is `refuse` if it names none."""
_LEAST = Selection(primitives=("reorder",), workload="inference")
"""What `--unseen fast` starts from when nothing was recorded."""


@dataclass(frozen=True, kw_only=True)
class Fitter:
    options: BuildOptions
    earlier: Selection | None
    """A selection to add to. By default it is the preset in the output folder."""
    override: Callable[[Selection], Selection]
    """Lays the user's flags over what was recorded."""
    build: Callable[[Selection, BuildOptions], pipeline.Built]
    say: Callable[[str], None]
    binaries: Sequence[Path] = ()
    """Users of the library, beside those that the recordings name."""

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
            earlier = self._earlier()
            unseen = self.override(earlier or Selection(unseen=USUAL_UNSEEN)).unseen
            log = Path(scratch, "the run")
            first = self._first_run(command, log, needs_work=unseen != "fast") if command else None
            origin = recording.origin_of(recordings).joined(
                first.loaded.origin if first else Origin()
            )
            recordings = [*recordings, log] if log.exists() else recordings
            original = self._original(origin, given, has_run=bool(first))
            users = self._users(origin)
            recorded = self._recorded(recordings, original, earlier, is_trimmed=unseen != "fast")
            selection = self._saved(recorded, original, users, earlier, unseen)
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
            unseen=selection.unseen,
            unserved=unserved,
            runs=runs,
        )

    def _note(self, text: str) -> None:
        self.say(f"note: {text}")

    def _first_run(self, command: Sequence[str], log: Path, needs_work: bool) -> Run:
        self.say("running the command on its own oneDNN")
        run = recorder.record(command, log, is_watched=True)
        if run.status and not run.was_stopped:
            how = f"with status {run.status}" if run.status > 0 else f"by signal {-run.status}"
            raise InputError(
                f"the command failed on its own oneDNN: it ended {how}",
                f"Make `{shlex.join(command)}` succeed first. It gets no standard input here.",
            )
        if needs_work or not run.loaded.origin.libraries:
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
        here = (path for path in origin.users if path.is_file())
        return list(dict.fromkeys((*here, *(path.resolve() for path in self.binaries))))

    def _earlier(self) -> Selection | None:
        if self.earlier is None and self._preset.is_file():
            self._note(f"This adds to {self._preset}. Remove that file to start afresh.")
            return presets.load(self._preset, facts_of(self.options.source))
        return self.earlier

    def _recorded(
        self,
        recordings: Sequence[Path],
        original: Path,
        earlier: Selection | None,
        is_trimmed: bool,
    ) -> Imported:
        if not recordings:
            return Imported(earlier or _LEAST)
        if is_trimmed:
            self.say("asking that oneDNN what it picks on other CPUs")
        ask = Asker(original, self.options.source) if is_trimmed else None
        recorded = import_files(recordings, trim=is_trimmed, ask=ask)
        if earlier is None:
            return recorded
        both = [("the preset", Imported(earlier)), ("the run", recorded)]
        return merger.merge(both, Request.of(True, {}))

    def _saved(
        self,
        recorded: Imported,
        original: Path,
        users: Sequence[Path],
        earlier: Selection | None,
        unseen: str,
    ) -> Selection:
        """The selection is saved as a preset now, so that a failed build does not lose it."""
        selection = like.apply(recorded.selection, original)
        description = (earlier or selection).description
        selection = replace(selection, description=description, unseen=unseen)
        imports = frozenset(name for path in users for name in _imports(path))
        if api_functions.any_internal(imports):
            selection = replace(selection, exports="all")
        if unseen != "refuse":
            selection = choices.apply(selection, {"callable": _callable(imports, earlier)})
        selection = self.override(selection)
        for note in (*recorded.notes, *costly.notes(selection, recorded.runs)):
            self._note(note)
        self._out.mkdir(parents=True, exist_ok=True)
        writer.save(selection, self._preset, recorded.comments, recorded.notes)
        return selection

    def _replayed(self, original: Path, recordings: Sequence[Path]) -> Replayed:
        what = "replaying the recorded" if recordings else "running generated"
        self.say(f"{what} problems on both libraries")
        try:
            return comparison.beside_the_original(self._out, original, recordings)
        except InputError as error:
            note = f"Times and other CPUs' picks are not compared: {error.cause}."
            if not recordings:
                return Replayed(notes=[note])
            return comparison.alone(self._out, recordings, note)


def _imports(path: Path) -> frozenset[str]:
    with elf.opened(path) as binary:
        return binary.imports


def _callable(imports: frozenset[str], earlier: Selection | None) -> list[str]:
    """What earlier runs could call stays. A program that uses `dlopen` shows no limit at all."""
    found = callable_through(imports) if imports else ["all"]
    if earlier is None or earlier.unseen == "refuse":
        return found
    return ["all"] if earlier.callable is None else [*earlier.callable, *found]
