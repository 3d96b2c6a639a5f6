"""Refuse whatever can be refused before the long work starts."""

from pathlib import Path

from onednn_config import source
from onednn_config.errors import InputError
from onednn_config.model import Progress, Selection
from onednn_config.pipeline import configuring, toolchain
from onednn_config.pipeline.journal import Reporter
from onednn_config.pipeline.making import Job
from onednn_config.resolve import resolve

MAX_JOBS = 1024


def prepare(
    selection: Selection,
    given: Path | None,
    report: Reporter,
    *,
    static: bool = False,
    jobs: int | None = None,
    use_cache: bool = True,
) -> Job:
    if jobs is not None and not 1 <= jobs <= MAX_JOBS:
        raise InputError(f"{jobs} jobs cannot be run", f"Give a number from 1 to {MAX_JOBS}.")
    resolution = resolve(source.with_release(selection, given))
    library_type = dict(selection.options).get("ONEDNN_LIBRARY_TYPE", "").upper()
    if library_type not in ("", "STATIC", "STATIC" if static else "SHARED"):
        raise InputError(
            f"the option ONEDNN_LIBRARY_TYPE={library_type} contradicts the build",
            "Remove the option, and choose with --static.",
        )
    tools = toolchain.find(resolution)
    tree = source.obtain(
        resolution.onednn, given, say=lambda line: report(Progress("getting the source", line=line))
    )
    configuring.options_for(resolution, tree)
    static = static or library_type == "STATIC"
    return Job(resolution, tree, tools, static, jobs or toolchain.default_jobs(), use_cache)
