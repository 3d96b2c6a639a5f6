"""The steps that run inside scikit-build-core: check, plan, compile, link, lay out, verify."""

import json
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from onednn_config import check, manifest, paths
from onednn_config.model import Progress, Resolution
from onednn_config.pipeline import configuring, linking, staging
from onednn_config.pipeline.compiling import Compiler
from onednn_config.pipeline.journal import Journal, Reporter
from onednn_config.pipeline.toolchain import Toolchain
from onednn_config.plan.planner import Plan
from onednn_config.plan.units import Unit
from onednn_config.source import Tree
from onednn_config.verify import verify


@dataclass(frozen=True)
class Job:
    resolution: Resolution
    tree: Tree
    toolchain: Toolchain
    static: bool = False
    jobs: int = 1
    use_cache: bool = True

    @property
    def folder(self) -> Path:
        """One for each distinct library. A killed build goes on from what is in it."""
        selection = replace(self.resolution.selection, description="", onednn=self.tree.version)
        key = paths.digest(selection, self.tree, self.toolchain, self.static)
        return paths.cache_dir() / "builds" / key

    @property
    def log(self) -> Path:
        return self.folder / "build.log"


def make_plan(job: Job, folder: Path, journal: Journal) -> Plan:
    journal.begin("configuring")
    upstream = configuring.configure(job.resolution, job.tree, job.toolchain, folder, journal)
    journal.begin("checking the generated dnnl_config.h")
    report = check.check_tree(
        job.resolution, job.tree, upstream.config_header, job.toolchain.macros
    )
    journal.write(report.summary())
    report.require()
    journal.begin("planning")
    return Plan(job.resolution, job.tree, upstream, report.lists)


@contextmanager
def _locked(folder: Path, report: Reporter) -> Iterator[None]:
    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.with_suffix(".lock"))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        report(Progress("waiting for another build of the same selection"))
        lock.acquire()
    try:
        folder.mkdir(exist_ok=True)
        yield
    finally:
        lock.release()


def _tool_digest(job: Job) -> str:
    """A build that another version of this tool finished is planned again."""
    files = [*(paths.data_dir() / "cmake/package").iterdir()]
    for package in ("check", "plan", "pipeline"):
        files += (paths.PACKAGE_DIR / package).rglob("*.py")
    return paths.digest(
        job.resolution.defines,
        job.resolution.cmake,
        job.resolution.dtypes,
        sorted(map(Path.read_bytes, files)),
    )


def _compile_and_link(job: Job, plan: Plan, journal: Journal) -> dict[str, Unit]:
    compiler = Compiler(
        job.folder, job.tree, plan.upstream, journal, jobs=job.jobs, use_cache=job.use_cache
    )
    while True:
        journal.begin("compiling")
        objects = compiler.compile(plan.units)
        journal.begin("linking")
        undefined = linking.link(
            job.folder, objects, job.resolution, plan.upstream, job.toolchain, journal
        )
        if not undefined:
            compiler.tidy(objects)
            return objects
        if not plan.mend(undefined):
            raise journal.failure("the link lacks symbols that no source of the tree defines")


def _facts(job: Job, plan: Plan, objects: Mapping[str, Unit]) -> dict[str, object]:
    by_unit: Counter[str] = Counter()
    by_component: Counter[str] = Counter()
    for path, size in linking.bytes_by_object(job.folder).items():
        by_unit[objects[path].label] += size
        by_component[objects[path].sources[0].component] += size
    return {
        "components": dict(by_component.most_common()),
        "sources": dict(by_unit.most_common()),
        "source_components": {
            unit.label: unit.sources[0].component
            for _, unit in sorted(objects.items())
            if unit.label in by_unit
        },
        "gpu_cores": linking.gpu_cores(job.folder) if job.resolution.has_gpu else [],
        "notes": list(plan.notes),
    }


def _build_stage(job: Job, stage: Path, journal: Journal) -> dict[str, object]:
    plan = make_plan(job, job.folder / "upstream", journal)
    total = len({command.source for command in plan.upstream.commands})
    journal.write(f"{len(plan.links)} of {total} sources, in {len(plan.units)} units")
    for note in plan.notes:
        journal.write(f"note: {note}")
    objects = _compile_and_link(job, plan, journal)
    journal.begin("laying out")
    shutil.rmtree(stage, ignore_errors=True)
    library = stage / "lib" / ("libdnnl.a" if job.static else linking.soname(job.resolution))
    library.parent.mkdir(parents=True)
    if job.static:
        linking.archive(job.folder, objects, library, journal)
    else:
        journal.run(["strip", "-o", str(library), linking.LINKED], job.folder)
    staging.lay_out(stage, library, job.resolution, job.tree, plan.upstream)
    return _facts(job, plan, objects)


def make(job: Job, destination: Path, report: Reporter) -> str:
    """Put a verified library at `destination`, and return what the verification says."""
    with _locked(job.folder, report):
        if not job.use_cache:
            shutil.rmtree(job.folder)
            job.folder.mkdir()
        with job.log.open("w") as log:
            journal = Journal(log, report)
            journal.begin("checking")
            check.check_tree(job.resolution, job.tree, None, job.toolchain.macros).require()
            stage, record = job.folder / "stage", job.folder / f"finished-{_tool_digest(job)}.json"
            if not record.exists():
                for stale in job.folder.glob("finished-*"):
                    stale.unlink()
                paths.write_atomic(record, json.dumps(_build_stage(job, stage, journal)))
            shutil.rmtree(destination, ignore_errors=True)
            shutil.copytree(stage, destination)
            manifest.write(
                destination,
                job.resolution,
                job.tree,
                compiler=job.toolchain.version,
                static=job.static,
                extra=json.loads(record.read_bytes()),
            )
            journal.begin("verifying")
            verification = verify(destination)
            for line in verification.text().splitlines():
                journal.write(line)
            verification.require()
            return verification.summary()
