"""Give a built folder's library in a form that a process can load."""

import os
import platform
import re
import shlex
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from onednn_config.machine import compilers, elf, openmp, sycl
from onednn_config.machine.target import Target
from onednn_config.selection import manifest as manifests
from onednn_config.selection.manifest import Manifest
from onednn_config.selection.model import Resolution
from onednn_config.upstream import cpp, releases
from onednn_config.upstream.catalog import parse_version
from onednn_config.util import process
from onednn_config.util.errors import FailedError, InputError
from onednn_config.verify.loader.capi import ADDRESS_PREFIX
from onednn_config.verify.loader.emulation import acl_folder
from onednn_config.verify.loader.headers import Headers

_LOADER = "ld-linux-x86-64.so.2"
_REBUILD = "Build the library again with `onednn-config build`."


@contextmanager
def loadable(manifest: Manifest, runtime_folders: Sequence[Path] = ()) -> Iterator[dict[str, str]]:
    """The absolute `library` and `include` paths, and any `runtime` folder that it needs.

    A static library is linked for the occasion. `openmp` is the OpenMP runtime that the selection
    names, if the loader might not find it.
    """
    library, include = manifest.library.absolute(), manifest.folder.absolute() / "include"
    with tempfile.TemporaryDirectory(prefix="onednn-config-") as scratch:
        if manifest.carrier:
            include = _headers_for(manifest, Path(scratch))
        for name in ("dnnl.h", "dnnl_config.h"):
            if not (include / "oneapi/dnnl" / name).is_file():
                raise InputError(f"{manifest.folder} has no include/oneapi/dnnl/{name}", _REBUILD)
        name = manifest.resolution.openmp_runtime
        runtime = openmp.locate(name, near=runtime_folders) if name else None
        if manifest.static:
            search = [f"-L{runtime.parent}"] if runtime else []
            library = _link(library, include, Path(scratch), manifest.resolution.target, search)
        files = {"library": str(library), "include": str(include)}
        if runtime:
            files["openmp"] = str(runtime)
        if "sycl" in manifest.resolution.optional_apis and (folder := sycl.runtime_folder()):
            files["runtime"] = str(folder)
        if manifest.selection.compute_library == "acl" and (folder := acl_folder()):
            files["runtime"] = str(folder)
        yield files


def _headers_for(bare: Manifest, scratch: Path) -> Path:
    """Those of its built folder, of its release's source, or else of its installation."""
    folder = bare.library.resolve().parent.parent
    with suppress(InputError):
        if manifests.read(folder).resolution == bare.resolution:
            return folder / "include"
    if bare.version not in releases.PINNED:
        return Path(stock(bare.library)["include"])
    return _headers_from_source(bare.resolution, None, scratch)


def headers_of(library: Path, resolution: Resolution, given: Path | None, scratch: Path) -> Path:
    """Those installed beside a stock `library`, or else those of a source of its series."""
    with suppress(InputError):
        return Path(stock(library)["include"])
    return _headers_from_source(resolution, given, scratch)


def _headers_from_source(resolution: Resolution, given: Path | None, scratch: Path) -> Path:
    from onednn_config.check import config_header
    from onednn_config.upstream import source

    series = parse_version(resolution.onednn)
    pins = [pin for pin in releases.PINNED if parse_version(pin) == series]
    release = resolution.onednn if resolution.onednn in pins or not pins else pins[-1]
    tree, headers = source.obtain(release, given), scratch / "oneapi/dnnl"
    if parse_version(tree.version) != series:
        raise InputError(
            f"the source is oneDNN {tree.version}, and lacks the headers of {resolution.onednn}",
            "Install those beside the library.",
        )
    headers.mkdir(parents=True)
    for file in tree.root.glob("include/oneapi/dnnl/*.h"):
        if resolution.graph or "dnnl_graph" not in file.name:
            (headers / file.name).symlink_to(file)
    text = config_header.render(cpp.read(tree.root / config_header.TEMPLATE), resolution)
    (headers / "dnnl_config.h").write_text(text)
    return scratch


def stock(library: Path) -> dict[str, str]:
    """The same for a oneDNN that is installed under some prefix, in lib or lib/<architecture>."""
    for prefix in (*library.absolute().parents[1:3], *library.resolve().parents[1:3]):
        if (prefix / "include/oneapi/dnnl/dnnl_config.h").is_file():
            return foreign(library, prefix / "include")
    raise InputError(
        f"{library} has no include/oneapi/dnnl beside its lib folder",
        "Install its headers too (Debian: libdnnl-dev), or give a folder that `build` made.",
    )


def foreign(library: Path, include: Path) -> dict[str, str]:
    """The same for any shared oneDNN, with headers of its series.

    One that was unpacked from a newer system needs that system's C library. If the `loader` of
    that C library lies beside it, the child process starts through the loader.
    """
    library = library.resolve()
    files = {"library": str(library), "include": str(include)}
    if (loader := library.with_name(_LOADER)).is_file():
        with elf.opened(library) as binary:
            needed = re.findall(r"GLIBC_(\d+)\.(\d+)", str(binary.needed_versions))
        here = parse_version(platform.libc_ver()[1])
        if any((int(major), int(minor)) > here for major, minor in needed):
            files |= {"loader": str(loader), "runtime": str(library.parent)}
    return files


def link_flags(pc_file: Path) -> list[str]:
    """What a pkg-config file's Libs asks for, but for the library itself."""
    if not pc_file.is_file():
        raise InputError(f"{pc_file} is missing", _REBUILD)
    variables = {"pcfiledir": str(pc_file.parent)}

    def expand(text: str) -> str:
        return re.sub(r"\$\{(\w+)\}", lambda match: variables.get(match[1], ""), text)

    flags: list[str] = []
    for name, sign, value in re.findall(r"^(\w+)\s*([=:])(.*)", pc_file.read_text(), re.MULTILINE):
        if sign == "=":
            variables[name] = expand(value.strip())
        elif name == "Libs":
            flags = [expand(word) for word in shlex.split(value)]
    return [flag for flag in flags if flag != "-ldnnl" and Path(flag).name != "libdnnl.a"]


def _link(archive: Path, include: Path, scratch: Path, target: Target, search: list[str]) -> Path:
    # Weak, so that a missing function is a finding that names it rather than a link error.
    table = scratch / "addresses.c"
    table.write_text(
        "".join(
            f"extern void {name}(void) __attribute__((weak));\n"
            f"void (*{ADDRESS_PREFIX}{name})(void) = {name};\n"
            for name in Headers(include).functions
        )
    )
    linked = scratch / "libdnnl-linked.so"
    compiler = shlex.split(os.environ.get("CXX", "")) or ["c++"]
    if not target.is_native:
        compiler = list(compilers.compiler_for(target))
    command = [
        *(*compiler, "-shared", "-fPIC", "-o", str(linked), "-Wl,-z,defs"),
        *("-x", "c", str(table), "-x", "none"),
        *("-Wl,--whole-archive", str(archive), "-Wl,--no-whole-archive"),
        *search,
        *link_flags(archive.parent / "pkgconfig/dnnl.pc"),
    ]
    try:
        done = process.run(command)
    except FileNotFoundError:
        raise InputError(
            f"a static library is verified by linking it, and {compiler[0]} is not installed",
            "Install a C++ compiler (sudo apt-get install g++), or name one in CXX.",
        ) from None
    if done.returncode:
        raise FailedError(
            f"{archive} does not link with the flags in its dnnl.pc",
            "\n".join(line[:300] for line in done.stderr.splitlines()[:12]),
        )
    return linked
