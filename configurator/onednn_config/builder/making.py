"""The steps that run inside scikit-build-core: check, plan, compile, link, lay out, verify."""

import json
import re
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from onednn_config import check
from onednn_config.builder import (
    build_lock,
    debug_symbols,
    linking,
    package_files,
    portability,
    sbom,
)
from onednn_config.builder.compiling import Compiler
from onednn_config.builder.request import Outcome, Request
from onednn_config.builder.seals import Seals
from onednn_config.machine.toolchain import Toolchain
from onednn_config.plan import upstream_cmake
from onednn_config.plan.corrections import Corrections
from onednn_config.plan.plan import Plan, Unit
from onednn_config.plan.planner import Planner
from onednn_config.selection import manifest
from onednn_config.selection.model import Progress
from onednn_config.size import tables
from onednn_config.util import cache, paths
from onednn_config.util.journal import Journal, Reporter
from onednn_config.verify.loader.emulation import NoEmulatorError

_STAGE = "stage"


def planner_for(request: Request, journal: Journal) -> Planner:
    resolution, tree, toolchain = request.resolution, request.tree, request.toolchain
    journal.begin("configuring")
    upstream = upstream_cmake.configure(resolution, tree, toolchain, journal)
    journal.begin("checking the generated dnnl_config.h")
    macros = dict(toolchain.family.macros)
    report = check.check_tree(resolution, tree, upstream.config_header, macros)
    journal.write(report.summary())
    report.require()
    journal.begin("planning")
    return Planner(resolution, tree, upstream, report.lists)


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
        yield
    finally:
        lock.release()


def _compile_and_link(
    request: Request, planner: Planner, compiler: Compiler, journal: Journal
) -> tuple[Plan, dict[str, Unit]]:
    """One round, unless the planner misread the tree. Each failure then makes a new plan."""
    key = paths.digest(build_lock.recipe(), request.tree.root, request.toolchain)
    remembered = paths.cache_dir() / "objects/failed-groups" / key
    known, is_lasting = Corrections(), request.use_cache
    with suppress(OSError, ValueError, TypeError):  # Nothing is remembered, or it is damaged.
        if request.use_cache:
            known = Corrections(dict(json.loads(remembered.read_bytes())))
    plan = planner.plan(known)
    total = len(plan.reasons) + len(plan.unused)
    journal.write(f"{len(plan.reasons)} of {total} sources, in {len(plan.units)} units")
    while True:
        journal.note(*plan.notes)
        paths.write_atomic(request.folder / "plan.json", plan.as_json())
        journal.begin("compiling")
        compiled = compiler.compile(plan)
        for unit, messages in compiled.failed.items():
            journal.write(f"{unit.label} failed as one unit")
            known = known.after_failure(unit, messages)
            # A compiler that was killed says nothing about the next build.
            is_lasting &= "Killed" not in messages and bool(re.search("error:|redefined", messages))
        if not compiled.failed:
            journal.begin("linking")
            if not (undefined := linking.link(request, plan, compiled.objects, journal)):
                break
            known = planner.after_link(plan, known, undefined)
        before, plan = plan, planner.plan(known)
        if unit_left := next((unit for unit in compiled.failed if unit in plan.units), None):
            raise journal.failure(f"{unit_left.label} does not compile", compiled.failed[unit_left])
        if plan.units == before.units:
            raise journal.failure("the link lacks symbols that no source of the tree defines")
    if known.failed and is_lasting:
        cache.claim(remembered.parent)
        paths.write_atomic(remembered, json.dumps(known.failed))
    return plan, compiled.objects


def _facts(request: Request, objects: Mapping[str, Unit], notes: list[str]) -> dict[str, object]:
    """For the manifest. A library carries them, so none may depend on how the build went."""
    by_unit: Counter[str] = Counter()
    by_component: Counter[str] = Counter()
    sections = linking.sections_of_objects(request)
    for section in sections:
        by_unit[objects[section.file].label] += section.size
        by_component[objects[section.file].component] += section.size
    needs = portability.of(request.folder / linking.LINKED)
    if not request.static:
        stripped = request.folder / _STAGE / request.resolution.library_path(static=False)
        by_component += tables.of(stripped, sections)
    return {
        "components": dict(by_component.most_common()),
        "sources": dict(by_unit.most_common()),
        "source_components": {
            unit.label: unit.component
            for unit in sorted(objects.values(), key=lambda unit: unit.sources)
            if unit.label in by_unit
        },
        "gpu_cores": linking.gpu_cores(request) if request.resolution.has_gpu else [],
        "runtime_libraries": [] if request.static else list(needs.libraries),
        "needs": needs.as_data(),
        "linker": request.toolchain.linker.name,
        "notes": notes,
    }


def _staged_files(folder: Path) -> list[str]:
    files = (file for file in (folder / _STAGE).rglob("*") if not file.is_dir())
    return sorted(str(file.relative_to(folder)) for file in files)


def _build_stage(request: Request, key: str, journal: Journal) -> dict[str, Any]:
    resolution, folder, tools = request.resolution, request.folder, request.toolchain
    planner = planner_for(request, journal)
    how = request.launcher, journal, request.jobs, request.debug_symbols
    compiler = Compiler(folder, request.tree.root, tools, *how)
    plan, objects = _compile_and_link(request, planner, compiler, journal)
    compiler.tidy(objects)
    journal.note(*sorted(compiler.notes))
    journal.begin("laying out")
    shutil.rmtree(folder / _STAGE, ignore_errors=True)
    library = Path(_STAGE, resolution.library_path(request.static))
    (folder / library.parent).mkdir(parents=True)
    if request.static:
        linking.archive(request, objects, library, journal)
    else:
        debug_symbols.strip(request, library, journal)
    if request.debug_symbols:
        debug_symbols.write(request, Path(_STAGE), journal)
    if not resolution.target.is_elf:
        (folder / _STAGE / "lib").mkdir()
        shutil.copy(folder / resolution.target.link_name, folder / _STAGE / "lib")
    package_files.lay_out(folder / _STAGE, folder / library, resolution, request.tree, plan)
    rewritten = sorted(plan.texts)
    files = sbom.compiled_files(compiler.inputs, rewritten, request.tree)
    facts = {
        "manifest": _facts(request, objects, list(plan.notes)),
        "files": files,
        "rewritten": rewritten,
        "parts": sbom.parts_in(files, linking.symbols(request), request.tree),
    }
    compiler.seals.write(_STAGE, sorted(compiler.inputs), _staged_files(folder), [key, facts])
    return facts


def _stage(request: Request, journal: Journal) -> dict[str, Any]:
    """Have the library laid out in the build folder, and give what was measured of it."""
    resolution = request.resolution
    blas = resolution.blas, resolution.blas_stubs
    chosen = (resolution.defines, resolution.cmake, resolution.dtypes, blas)
    key = paths.digest(build_lock.recipe(), request.tree.sha256, chosen)
    sealed = Seals(request.folder).intact(_STAGE)
    if sealed and (sealed["facts"][0], sealed["outputs"]) == (key, _staged_files(request.folder)):
        journal.note(*sealed["facts"][1]["manifest"]["notes"])
        return dict(sealed["facts"][1])
    return _build_stage(request, key, journal)


def make(request: Request, destination: Path, report: Reporter) -> Outcome:
    """Put a verified library at `destination`."""
    resolution, tree, toolchain = request.resolution, request.tree, request.toolchain
    with _locked(request.folder, report):
        if not request.use_cache:
            cache.remove(request.folder)
        cache.claim(request.folder)
        with request.log.open("w", encoding="utf-8", errors="replace") as log:
            journal = Journal(log, report)
            journal.begin("checking")
            check.check_tree(resolution, tree, None, dict(toolchain.family.macros)).require()
            facts = _stage(request, journal)
            shutil.rmtree(destination, ignore_errors=True)
            paths.copy_tree(request.folder / _STAGE, destination)
            if request.debug_symbols and request.symbols_apart:
                shutil.move(destination / debug_symbols.FOLDER, request.symbols_apart)
            needs = portability.Needs.from_data(facts["manifest"]["needs"])
            platform = portability.prepare_wheel(request, needs, destination, journal)
            _record(request, destination, facts, needs, journal)
            journal.write(summary := portability.summary(needs))
            verification = _verified(destination, toolchain, journal)
            journal.finish()
            return Outcome(verification, summary, platform)


def _record(
    request: Request, built: Path, facts: dict[str, Any], needs: portability.Needs, journal: Journal
) -> None:
    """The manifest goes into the library, whose checksum goes into the SBOM and the lock."""
    resolution, target = request.resolution, request.resolution.target
    manifest.write(
        built,
        resolution,
        request.tree,
        compiler=request.toolchain.version,
        static=request.static,
        extra=facts["manifest"],
    )
    if target.is_elf and not request.static:
        linking.add_manifest(request, built, journal)
    sbom.write(manifest.read(built), facts, needs)
    # The linker script becomes a link outside a wheel, and the symbols are not for shipping.
    script = [f"lib/{target.link_name}"] if target.is_elf else []
    build_lock.write(request, built, (f"{debug_symbols.FOLDER}/", *script))


def _verified(built: Path, toolchain: Toolchain, journal: Journal) -> str:
    from onednn_config.verify.verifier import verify

    journal.begin("verifying")
    runtime = toolchain.openmp_library
    try:
        verification = verify(built, (), [Path(runtime).parent] if runtime else [])
    except NoEmulatorError as error:
        return f"not verified: {error.cause}. {error.hint}"
    for line in verification.text().splitlines():
        journal.write(line)
    verification.require()
    return verification.summary()
