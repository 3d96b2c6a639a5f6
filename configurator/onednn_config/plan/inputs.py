"""What a plan is made from. Gathering it refuses whatever can be refused before the long work."""

import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from onednn_config.machine import compilers
from onednn_config.machine.compilers import accepts, missing
from onednn_config.machine.toolchain import Toolchain
from onednn_config.plan import upstream_cmake
from onednn_config.selection import consent
from onednn_config.selection.model import Resolution, Selection
from onednn_config.selection.resolver import resolve
from onednn_config.selection.source_release import resolve_for
from onednn_config.upstream import catalog, source
from onednn_config.upstream.source import Tree
from onednn_config.util.errors import InputError
from onednn_config.util.journal import Progress, Reporter, ignore

NOT_FOR_CMAKE = re.compile(r'[$;"\[\]\\#\n]')
"""CMake cannot work in a folder that has one of these characters in its path."""
_OPENCL_IN_TREE = (3, 11)


@dataclass(frozen=True, kw_only=True)
class Inputs:
    resolution: Resolution
    tree: Tree
    toolchain: Toolchain
    """A plan needs it only to run upstream's CMake, and is the same whichever it is."""


def gather(
    selection: Selection,
    given: Path | None,
    report: Reporter = ignore,
    *,
    pin: str = "",
    flags: Mapping[str, str] = {},
    near: Sequence[Path] = (),
) -> Inputs:
    """`given` is the user's source, and `pin` the checksum of the archive to take otherwise.

    `flags` are a lock's, and `near` are folders that may hold the OpenMP runtime.
    """
    compilers.require_linux("planning or building a library")
    if odd := NOT_FOR_CMAKE.search(tempfile.gettempdir()):
        raise InputError(
            f"the temporary folder {tempfile.gettempdir()} has {odd[0]!r} in its path, "
            "which CMake cannot work in",
            "Set TMPDIR to another folder.",
        )
    # Before any program starts: even the search for a linker passes the lock's flags on.
    consent.require(selection.options, flags)
    resolution = resolve(selection)
    toolchain = toolchain_for(resolution, flags, near)
    tree = source.obtain(
        resolution.onednn,
        given,
        say=lambda line: report(Progress("getting the source", line=line)),
        sha256=pin,
    )
    resolution = resolve_for(selection, tree)
    upstream_cmake.options_for(resolution, tree)
    return Inputs(resolution=resolution, tree=tree, toolchain=toolchain)


def toolchain_for(
    resolution: Resolution, flags: Mapping[str, str] = {}, near: Sequence[Path] = ()
) -> Toolchain:
    """The target's toolchain, if this machine has every package that `resolution` needs."""
    if resolution.has_gpu and not resolution.target.has_gpu_engine:
        cause = f"the GPU engine cannot be built for {resolution.target.title}"
        raise InputError(cause, compilers.WAY_OUT)
    toolchain = compilers.find(
        resolution.target,
        needs_sycl="sycl" in resolution.optional_apis,
        openmp_runtime=resolution.openmp_runtime,
        near=near,
        flags=flags,
    )
    _check_packages(toolchain.compiler, resolution)
    return toolchain


def _check_packages(compiler: tuple[str, ...], resolution: Resolution) -> None:
    def has_header(name: str, *flags: str) -> bool:
        return accepts(compiler, f"#if !__has_include(<{name}>)\n#error\n#endif", "-E", *flags)

    options = dict(resolution.selection.options)
    if resolution.has_gpu and catalog.parse_version(resolution.onednn) < _OPENCL_IN_TREE:
        elsewhere = "OPENCLROOT" in os.environ
        if not elsewhere and not has_header("CL/cl.h"):
            raise missing("OpenCL's development package", "ocl-icd-opencl-dev", "ocl-icd-devel")
    threading = resolution.selection.threading if resolution.has_cpu else None
    if threading == "openmp" and not has_header("omp.h", "-fopenmp"):
        raise missing("The compiler's OpenMP runtime", "libomp-dev", "libomp-devel")
    if threading == "tbb" and "TBBROOT" not in os.environ | options and not has_header("tbb/tbb.h"):
        raise missing("oneTBB", "libtbb-dev", "tbb-devel")
