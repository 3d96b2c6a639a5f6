"""The one build request. Making it refuses whatever can be refused before the long work."""

import os
import re
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from onednn_config.builder import build_lock
from onednn_config.machine import compilers, launcher
from onednn_config.machine.launcher import Launcher
from onednn_config.machine.toolchain import Toolchain
from onednn_config.plan import upstream_cmake
from onednn_config.selection import consent, lock_file
from onednn_config.selection.lock_file import Lock
from onednn_config.selection.model import BuildOptions, Progress, Resolution, Selection
from onednn_config.selection.resolver import resolve
from onednn_config.upstream import source
from onednn_config.upstream.source import Tree
from onednn_config.util import paths
from onednn_config.util.errors import InputError
from onednn_config.util.journal import Reporter
from onednn_config.verify.loader import emulation

MAX_JOBS = 1024
_NOT_FOR_CMAKE = re.compile(r'[$;"\[\]\\#\n]')


@dataclass(frozen=True, kw_only=True)
class Request:
    resolution: Resolution
    tree: Tree
    toolchain: Toolchain
    launcher: Launcher
    static: bool
    jobs: int
    use_cache: bool
    folder: Path
    """One for each distinct library. A killed build goes on from what is in it."""
    wheel: bool = False
    debug_symbols: bool = False
    symbols_apart: Path | None = None
    """Where the debug symbols go, if not into the library's folder."""
    lock: Lock | None = None
    """The library must have its bytes."""

    @property
    def wheel_settings(self) -> dict[str, str]:
        """For scikit-build-core, which would give a wheel the tag of this machine."""
        target = self.resolution.target
        return {} if target.is_native else {"wheel.tags": f"py3-none-{target.wheel_platform}"}

    @property
    def log(self) -> Path:
        return self.folder / "build.log"


@dataclass(frozen=True)
class Outcome:
    """What comes back from a request, beside its files."""

    verification: str
    needs: str
    wheel_platform: str
    """The manylinux tag, if the wheel has earned one."""


def to_build(selection: Selection, options: BuildOptions, report: Reporter) -> Request:
    """`prepare`, with what only compiling and verifying need."""
    if selection.compute_library == "acl" and not os.environ.get("ACL_ROOT_DIR"):
        raise InputError(
            "building with the Arm Compute Library needs a copy of it",
            "Set ACL_ROOT_DIR to its folder, or add --compute-library none. `export` needs none.",
        )
    request = prepare(selection, options, report)
    request = replace(request, launcher=launcher.find(options.use_cache, options.launcher))
    if restored := build_lock.flags_to_restore(request.lock):
        flags = ", ".join(f"{name}={value!r}" for name, value in restored.items())
        report(Progress("starting", line=f"note: from the lock: {flags}"))
    for difference in build_lock.differences(request):
        report(Progress("starting", line=f"note: unlike the lock: {difference}"))
    if not (target := request.resolution.target).is_native:
        try:
            emulation.require_emulator(target)
        except emulation.NoEmulatorError as error:
            report(Progress("starting", line=f"note: {error.cause}. {error.hint}"))
    return request


def prepare(
    selection: Selection, options: BuildOptions, report: Reporter, pin: str = ""
) -> Request:
    """`pin` is the checksum of the archive to take, where a release has several."""
    compilers.require_linux("planning or building a library")
    if options.jobs is not None and not 1 <= options.jobs <= MAX_JOBS:
        raise InputError(
            f"{options.jobs} jobs cannot be run", f"Give a number from 1 to {MAX_JOBS}."
        )
    # CMake works there. It never sees the path of the source or of the cache.
    if odd := _NOT_FOR_CMAKE.search(tempfile.gettempdir()):
        raise InputError(
            f"the temporary folder {tempfile.gettempdir()} has {odd[0]!r} in its path, "
            "which CMake cannot work in",
            "Set TMPDIR to another folder.",
        )
    lock = lock_file.read(options.lock) if options.lock else None
    # Before any program starts: even the search for a linker passes the lock's flags on.
    consent.require(selection.options, build_lock.flags_to_restore(lock))
    selection = source.with_release(selection, options.source)
    if lock and selection == replace(lock.pinned, onednn=lock.conditions["source"]["version"]):
        selection = lock.pinned  # The library's manifest says whether the release was named.
    resolution = resolve(selection)
    library_type = dict(selection.options).get("ONEDNN_LIBRARY_TYPE", "").upper()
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
    toolchain = compilers.find(
        resolution, build_lock.flags_to_restore(lock), options.runtime_folders
    )
    locked = lock.conditions["source"] if lock else {}
    tree = source.obtain(
        resolution.onednn,
        options.source,
        say=lambda line: report(Progress("getting the source", line=line)),
        sha256=locked.get("sha256", pin),
    )
    if tree.sha256 == locked.get("sha256"):  # The same archive, whether downloaded or given.
        tree = replace(tree, origin=locked.get("origin", tree.origin))
    upstream_cmake.options_for(resolution, tree)
    library = replace(resolution.selection, description="", onednn=tree.version)
    name = paths.digest(library, tree.root, toolchain, static, options.debug_symbols)
    return Request(
        resolution=resolution,
        tree=tree,
        toolchain=toolchain,
        launcher=Launcher(),
        static=static,
        jobs=options.jobs or compilers.default_jobs(),
        use_cache=options.use_cache,
        folder=paths.cache_dir() / "builds" / name,
        wheel=options.wheel,
        debug_symbols=options.debug_symbols,
        lock=lock,
    )
