"""Run a program, build the trimmed twin of the oneDNN that it loaded, and run it on that."""

import re
import shlex
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from onednn_config.builder import pipeline
from onednn_config.export import output_folder
from onednn_config.fit import origin, recorder
from onednn_config.fit.comparison import Fitted
from onednn_config.machine.target import OPENMP_LIBRARY
from onednn_config.selection import like, manifest, presets
from onednn_config.selection.importers import import_files, merger
from onednn_config.selection.importers.imported import Imported, Request
from onednn_config.selection.importers.verbose import problems
from onednn_config.selection.model import BuildOptions, Selection
from onednn_config.selection.presets import writer
from onednn_config.selection.source_release import facts_of
from onednn_config.size.estimates import costly
from onednn_config.util.errors import InputError
from onednn_config.verify import binaries
from onednn_config.verify.loader.child import FAILED
from onednn_config.verify.picks.asker import Asker

Build = Callable[[Selection, BuildOptions], pipeline.Built]


def fit(
    command: Sequence[str],
    options: BuildOptions,
    *,
    earlier: Selection | None,
    override: Callable[[Selection], Selection],
    build: Build,
    say: Callable[[str], None],
) -> Fitted:
    """`earlier` is a selection to add to, and `override` lays the user's flags over the result."""
    out = (options.out or Path("dist", options.name)).resolve()
    if odd := re.search(r"[\s:$]", str(out)):
        raise InputError(
            f"{out} has {odd[0]!r} in its path, which the loader cannot preload from",
            "Give --out another folder.",
        )
    output_folder.require_replaceable(out)
    preset = out / output_folder.PRESET
    if earlier is None and preset.is_file():
        say(f"note: This adds to {preset}. Remove that file to start afresh.")
        earlier = presets.load(preset, facts_of(options.source))
    with tempfile.TemporaryDirectory(prefix="onednn-config-") as scratch:
        say("running the command on its own oneDNN")
        first = recorder.record(command, Path(scratch, "first"))
        before, found = problems(first.log), origin.of(first)
        original = _original(command, first, bool(before), found)
        if original.is_relative_to(out):
            raise InputError(
                f"the command already loads {original}, which the build would replace",
                "Take that out of LD_PRELOAD and LD_LIBRARY_PATH, or give --out another folder.",
            )
        say("asking that oneDNN what it picks on other CPUs")
        recorded = _recorded(first.log, earlier, Asker(original, options.source))
        for note in recorded.notes:
            say(f"note: {note}")
        for name in first.unlocated:
            say(
                f"note: The file of {name} was not found, so its imports are not checked. "
                f"Name it in `onednn-config verify {out} --for FILE`."
            )
        selection = like.apply(recorded.selection, original)
        if any(name.startswith("_Z") for names in found.users.values() for name in names):
            selection = replace(selection, exports="all")
        selection = override(selection)
        for note in costly.notes(selection, recorded.runs):
            say(f"note: {note}")
        out.mkdir(parents=True, exist_ok=True)
        # First, so that a failure keeps it.
        writer.save(selection, preset, recorded.comments, recorded.notes)
        runtimes = [path.parent for path in first.loaded if OPENMP_LIBRARY.fullmatch(path.name)]
        folders = (*runtimes, *like.runtime_folders(original))
        twin = build(selection, replace(options, out=out, runtime_folders=folders)).library
        needs = binaries.findings(manifest.read(out), list(found.users))
        say("running the command on the twin")
        second = recorder.record(command, Path(scratch, "second"), twin)
        return Fitted(
            command=command,
            original=original,
            twin=twin,
            preset=preset,
            statuses=(first.status, second.status),
            before=before,
            after=problems(second.log),
            loaded=origin.of(second).libraries,
            unserved=[f"{each.name}: {each.detail}" for each in needs if each.status == FAILED],
            misses=second.misses,
        )


def _recorded(log: Path, earlier: Selection | None, asker: Asker) -> Imported:
    recorded = import_files([log], trim=True, ask=asker)
    if earlier is None:
        return recorded
    merged = merger.merge(
        [("the preset", Imported(earlier)), ("the run", recorded)], Request.of(True, {})
    )
    return replace(merged, selection=replace(merged.selection, description=earlier.description))


def _original(command: Sequence[str], run: recorder.Run, ran: bool, found: origin.Origin) -> Path:
    if run.status:
        how = f"with status {run.status}" if run.status > 0 else f"by signal {-run.status}"
        raise InputError(
            f"the command failed on its own oneDNN: it ended {how}",
            f"Make `{shlex.join(command)}` succeed first. It gets no standard input here.",
        )
    if ran and not found.libraries:
        raise InputError(
            "the command has oneDNN linked in statically, as PyTorch's wheels do, so no library "
            "can take its place",
            "Use a build that loads libdnnl.so, such as a distribution's. Or record it with "
            "ONEDNN_VERBOSE=1, `import --trim` the log, and link the program to `build --static`.",
        )
    if not ran:
        loaded = f"loaded {found.libraries[0]}, but " if found.libraries else ""
        raise InputError(
            f"the command {loaded}ran no oneDNN primitive",
            "Give it a real workload, on a path that uses oneDNN. oneDNN reports on stdout, so the "
            "command must not redirect that, and the library must not have ONEDNN_VERBOSE off.",
        )
    if found.libraries[1:]:
        raise InputError(
            f"the command loaded several oneDNN libraries: {', '.join(map(str, found.libraries))}",
            "Fit a command that uses one of them.",
        )
    return found.libraries[0]
