"""The one build request. Making it refuses whatever can be refused before the long work."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from onednn_config.builder import build_lock
from onednn_config.machine import compilers, launcher
from onednn_config.machine.launcher import Launcher
from onednn_config.plan.inputs import Inputs, gather
from onednn_config.selection import lock_file
from onednn_config.selection.lock_file import Lock
from onednn_config.selection.model import BuildOptions, Resolution, Selection
from onednn_config.selection.resolver import resolve
from onednn_config.selection.source_release import with_release
from onednn_config.util import paths
from onednn_config.util.errors import InputError
from onednn_config.util.journal import Progress, Reporter
from onednn_config.verify.loader import emulation

MAX_JOBS = 1024


@dataclass(frozen=True, kw_only=True)
class Request(Inputs):
    launcher: Launcher
    static: bool
    jobs: int
    use_cache: bool
    folder: Path
    """The working folder. There is one for each distinct library."""
    wheel: bool
    debug_symbols: bool
    lock: Lock | None
    """The library must have its bytes."""

    @property
    def log(self) -> Path:
        return self.folder / "build.log"


def prepare(selection: Selection, options: BuildOptions, report: Reporter) -> Request:
    if options.jobs is not None and not 1 <= options.jobs <= MAX_JOBS:
        raise InputError(
            f"{options.jobs} jobs cannot be run", f"Give a number from 1 to {MAX_JOBS}."
        )
    if selection.compute_library == "acl" and not os.environ.get("ACL_ROOT_DIR"):
        raise InputError(
            "building with the Arm Compute Library needs a copy of it",
            "Set ACL_ROOT_DIR to its folder, or add --compute-library none. `export` needs none.",
        )
    lock = lock_file.read(options.lock) if options.lock else None
    locked, flags = lock.conditions["source"] if lock else {}, build_lock.flags_to_restore(lock)
    selection = with_release(selection, options.source)
    if lock and selection == replace(lock.pinned, onednn=locked["version"]):
        selection = lock.pinned  # The library's manifest says whether the release was named.
    static = _is_static(resolve(selection), options, lock)
    pin, near = locked.get("sha256", ""), options.runtime_folders
    inputs = gather(selection, options.source, report, pin=pin, flags=flags, near=near)
    tree = inputs.tree
    if tree.sha256 == pin:  # The same archive, whether downloaded or given.
        tree = replace(tree, origin=locked.get("origin", tree.origin))
    library = replace(selection, description="", onednn=tree.version)
    name = paths.digest(library, tree.root, inputs.toolchain, static, options.debug_symbols)
    request = Request(
        resolution=inputs.resolution,
        tree=tree,
        toolchain=inputs.toolchain,
        launcher=launcher.find(options.use_cache, options.launcher),
        static=static,
        jobs=options.jobs or compilers.default_jobs(),
        use_cache=options.use_cache,
        folder=paths.cache_dir() / "builds" / name,
        wheel=options.wheel,
        debug_symbols=options.debug_symbols,
        lock=lock,
    )
    for note in _notes(request, flags):
        report(Progress("starting", line=f"note: {note}"))
    return request


def _notes(request: Request, locks_flags: dict[str, str]) -> list[str]:
    flags = ", ".join(f"{name}={value!r}" for name, value in locks_flags.items())
    notes = [f"from the lock: {flags}"] if flags else []
    if request.lock:
        differences = build_lock.differences(request.lock, build_lock.of(request, request.static))
        notes += (f"unlike the lock: {each}" for each in differences)
    if not (target := request.resolution.target).is_native:
        try:
            emulation.require_emulator(target)
        except emulation.NoEmulatorError as error:
            notes.append(f"{error.cause}. {error.hint}")
    return notes


def _is_static(resolution: Resolution, options: BuildOptions, lock: Lock | None) -> bool:
    """Whether the library is to be static. Refuses a kind of library that cannot be built."""
    library_type = dict(resolution.selection.options).get("ONEDNN_LIBRARY_TYPE", "").upper()
    if library_type not in ("", "STATIC", "STATIC" if options.static else "SHARED"):
        raise InputError(
            f"the option ONEDNN_LIBRARY_TYPE={library_type} contradicts the build",
            "Remove the option, and choose with --static.",
        )
    static = options.static or library_type == "STATIC" or bool(lock and lock.static)
    if static and "sycl" in resolution.optional_apis:
        raise InputError(
            "a static library is one linked object, which cannot hold SYCL's device code",
            "Build a shared one, or `export` the source and set ONEDNN_LIBRARY_TYPE=STATIC there.",
        )
    if static and not resolution.target.is_elf:
        raise InputError(
            f"a static library cannot be built for {resolution.target.title}",
            "Build the DLL, or `export` the source and set ONEDNN_LIBRARY_TYPE=STATIC there.",
        )
    if options.debug_symbols and (static or not resolution.target.is_elf):
        raise InputError(
            "debug symbols are written only for a shared library for Linux",
            "`export` the source, and build it with CMAKE_BUILD_TYPE=RelWithDebInfo.",
        )
    return static
