"""The one build request. Making it refuses whatever can be refused before the long work."""

import re
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from onednn_config import paths, source
from onednn_config.errors import InputError
from onednn_config.model import BuildOptions, Progress, Resolution, Selection
from onednn_config.pipeline import configuring
from onednn_config.pipeline.journal import Reporter
from onednn_config.resolve import resolve
from onednn_config.source import Tree
from onednn_config.toolchain import Toolchain, finding, launcher
from onednn_config.toolchain.launcher import Launcher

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

    @property
    def log(self) -> Path:
        return self.folder / "build.log"


def prepare(selection: Selection, options: BuildOptions, report: Reporter) -> Request:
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
    resolution = resolve(source.with_release(selection, options.source))
    library_type = dict(selection.options).get("ONEDNN_LIBRARY_TYPE", "").upper()
    if library_type not in ("", "STATIC", "STATIC" if options.static else "SHARED"):
        raise InputError(
            f"the option ONEDNN_LIBRARY_TYPE={library_type} contradicts the build",
            "Remove the option, and choose with --static.",
        )
    static = options.static or library_type == "STATIC"
    if static and "sycl" in resolution.optional_apis:
        raise InputError(
            "a static library is one linked object, which cannot hold SYCL's device code",
            "Build a shared one, or `export` the source and set ONEDNN_LIBRARY_TYPE=STATIC there.",
        )
    toolchain = finding.find(resolution)
    tree = source.obtain(
        resolution.onednn,
        options.source,
        say=lambda line: report(Progress("getting the source", line=line)),
    )
    configuring.options_for(resolution, tree)
    library = replace(resolution.selection, description="", onednn=tree.version)
    return Request(
        resolution=resolution,
        tree=tree,
        toolchain=toolchain,
        launcher=launcher.find(options.use_cache),
        static=static,
        jobs=options.jobs or finding.default_jobs(),
        use_cache=options.use_cache,
        folder=paths.cache_dir() / "builds" / paths.digest(library, tree.root, toolchain, static),
    )
