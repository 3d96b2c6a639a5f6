"""The steps in order. Every front end builds through here."""

import os
import tempfile
import threading
import time
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from onednn_config.model import Progress, Selection
from onednn_config.pipeline.journal import Journal, Reporter

if TYPE_CHECKING:
    from onednn_config.plan.planner import Plan


@dataclass(frozen=True)
class BuildOptions:
    source: Path | None = None
    out: Path | None = None
    """The default is dist/<name>."""
    name: str = "custom"
    wheel: bool = False
    static: bool = False
    jobs: int | None = None
    use_cache: bool = True


@dataclass(frozen=True)
class Built:
    path: Path
    """The folder, or the wheel."""
    library: Path
    """The library's file; for a wheel, the wheel."""
    size_bytes: int
    """Of the stripped library."""
    seconds: float
    log: Path
    verification: str


@dataclass(frozen=True)
class PlanView:
    """A plan that is only looked at."""

    plan: "Plan"

    def explain(self, source_file: str) -> str:
        from onednn_config.plan import explaining

        return explaining.explain(self.plan, source_file)

    def dot(self) -> str:
        from onednn_config.plan import explaining

        return explaining.dot(self.plan)


def ignore(progress: Progress) -> None:
    """A Reporter for callers that want none."""


def build(
    selection: Selection,
    options: BuildOptions,
    report: Reporter = ignore,
    cancel: threading.Event | None = None,
) -> Built:
    """Compile, verify and publish a library. Setting `cancel` ends the compilers."""
    from onednn_config.pipeline import frontend, preparing, publishing

    started = time.monotonic()
    out = options.out or Path("dist", options.name + ("-wheel" if options.wheel else ""))
    (publishing.require_writable if options.wheel else publishing.require_replaceable)(out)
    job = preparing.prepare(
        selection,
        options.source,
        report,
        static=options.static,
        jobs=options.jobs,
        use_cache=options.use_cache,
    )
    report(Progress("starting"))
    with tempfile.TemporaryDirectory(prefix="onednn-config-") as scratch:
        wheel, verification = frontend.build_wheel(
            job, options.source, Path(scratch), report, cancel or threading.Event()
        )
        with zipfile.ZipFile(wheel) as archive:
            libraries = (entry for entry in archive.infolist() if "/lib/libdnnl." in entry.filename)
            entry = max(libraries, key=lambda entry: entry.file_size)
        if options.wheel:
            out = library = publishing.publish_wheel(wheel, out)
        else:
            publishing.publish_folder(wheel, out)
            library = out / "lib" / Path(entry.filename).name
    return Built(out, library, entry.file_size, time.monotonic() - started, job.log, verification)


def plan(selection: Selection, source: Path | None) -> PlanView:
    """What a build would compile. Needs the tree and a compiler, and compiles nothing."""
    from onednn_config.pipeline import making, preparing

    job = preparing.prepare(selection, source, ignore)
    with tempfile.TemporaryDirectory() as scratch, Path(os.devnull).open("w") as log:
        return PlanView(making.make_plan(job, Path(scratch).resolve(), Journal(log, ignore)))
