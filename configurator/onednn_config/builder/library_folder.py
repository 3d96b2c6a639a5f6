"""Make a verified library in a folder: export, compile, lay out, record and verify."""

import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from onednn_config.builder import (
    build_lock,
    cmake_build,
    link_facts,
    package_files,
    portability,
    sbom,
    stored_export,
)
from onednn_config.builder.request import Request
from onednn_config.export import layout
from onednn_config.export.output_folder import DEBUG_SYMBOLS
from onednn_config.plan.inputs import NOT_FOR_CMAKE
from onednn_config.plan.plan import Plan
from onednn_config.selection import manifest
from onednn_config.util import cache, paths
from onednn_config.util.journal import Journal, Progress, Reporter
from onednn_config.verify.loader.emulation import NoEmulatorError
from onednn_config.verify.verifier import verify


@dataclass(frozen=True)
class Outcome:
    """What comes back from a request, beside its files."""

    verification: str
    needs: str
    wheel_platform: str
    """The manylinux tag, if the wheel has earned one."""


def make(
    request: Request, destination: Path, report: Reporter, cancel: threading.Event | None = None
) -> Outcome:
    """Put a verified library at `destination`, which must not exist."""
    with (
        _working_folder(request.folder, report),
        request.log.open("w", encoding="utf-8", errors="replace") as log,
    ):
        journal = Journal(log, report, cancel)
        plan, read = _compile(request, destination, journal)
        journal.begin("laying out")
        needs = portability.of(request.folder / link_facts.LINKED)
        package_files.lay_out(destination, request, plan)
        platform = portability.prepare_wheel(request, needs, destination, journal)
        _record(request, plan, read, needs, destination, journal)
        journal.write(summary := portability.summary(needs))
        verification = _verified(request, destination, journal)
        journal.finish()
        return Outcome(verification, summary, platform)


@contextmanager
def _working_folder(folder: Path, report: Reporter) -> Iterator[None]:
    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.with_suffix(".lock"))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        report(Progress("waiting for another build of the same selection"))
        lock.acquire()
    try:
        cache.claim(folder)
        yield
    finally:
        lock.release()


def _compile(request: Request, destination: Path, journal: Journal) -> tuple[Plan, set[str]]:
    """Install the bare library. Gives the plan, and the files that the compilers read."""
    for left_by_a_kill in request.folder.glob("cmake-*"):
        shutil.rmtree(left_by_a_kill)
    # The precompiled headers take a gigabyte, and the system's temporary folder may be in memory.
    place = None if NOT_FOR_CMAKE.search(str(request.folder)) else request.folder
    with tempfile.TemporaryDirectory(prefix="cmake-", dir=place) as name:
        folder = paths.resolved(Path(name))
        plan = stored_export.unpack(request, folder / cmake_build.SOURCE, journal)
        shutil.move(folder / cmake_build.SOURCE / stored_export.PLAN, request.folder / "plan.json")
        total = len(plan.reasons) + len(plan.unused)
        journal.write(f"{len(plan.reasons)} of {total} sources, in {len(plan.units)} units")
        journal.note(*plan.notes)
        journal.begin("compiling")
        cmake_build.run(request, layout.of(plan, request.resolution).units, folder, journal)
        read, linked = cmake_build.files_read(folder), request.resolution.soname
        shutil.move(folder / linked, request.folder / link_facts.LINKED)
        shutil.move(folder / f"{linked}.map", request.folder / link_facts.MAP)
        shutil.move(folder / ".ninja_log", request.folder / ".ninja_log")
        shutil.move(folder / cmake_build.INSTALLED, destination)
    return plan, read


def _record(
    request: Request,
    plan: Plan,
    read: set[str],
    needs: portability.Needs,
    built: Path,
    journal: Journal,
) -> None:
    """The manifest goes into the library, whose checksum goes into the SBOM and the lock."""
    resolution, tools, target = request.resolution, request.toolchain, request.resolution.target
    library, symbols = resolution.library_path(request.static), link_facts.symbols(request)
    units = layout.of(plan, resolution).units
    facts = link_facts.of(request, units, built / library, needs, symbols)
    extra = facts | {"notes": list(plan.notes)}
    manifest.write(
        built, resolution, request.tree, compiler=tools.version, static=request.static, extra=extra
    )
    if target.is_elf and not request.static:
        # It takes the place of the export's own manifest, which knows nothing of the build.
        (request.folder / "manifest.z").write_bytes(manifest.packed(built))
        updating = [tools.binutils["objcopy"], f"--update-section={manifest.SECTION}=manifest.z"]
        journal.run([*updating, str(built.absolute() / library)], request.folder)
    sbom.write(manifest.read(built), request.tree, read, set(plan.texts), symbols, needs)
    # The linker script becomes a link outside a wheel, and the symbols are not for shipping.
    unlisted = f"{DEBUG_SYMBOLS}/", *([f"lib/{target.link_name}"] if target.is_elf else [])
    lock = build_lock.of(request, request.static)
    build_lock.write(lock, request.lock, built, library, unlisted)


def _verified(request: Request, built: Path, journal: Journal) -> str:
    journal.begin("verifying")
    runtime = request.toolchain.openmp_library
    try:
        verification = verify(built, (), [Path(runtime).parent] if runtime else [])
    except NoEmulatorError as error:
        return f"not verified: {error.cause}. {error.hint}"
    for line in verification.text().splitlines():
        journal.write(line)
    verification.require()
    return verification.summary()
