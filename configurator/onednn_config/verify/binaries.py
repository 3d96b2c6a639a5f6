"""Whether a library can serve a program that was linked to another oneDNN."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from onednn_config.machine import binaries as files
from onednn_config.machine import elf
from onednn_config.selection.manifest import Manifest
from onednn_config.selection.model import Resolution
from onednn_config.upstream import api_functions, catalog, optional_apis
from onednn_config.util.errors import InputError
from onednn_config.verify.loader.child import FAILED, NOTED, Finding
from onednn_config.verify.promise import OK

_MAX_NAMED = 200
_Binary = elf.Binary | files.Portable


def findings(built: Manifest, binaries: Sequence[Path]) -> Iterator[Finding]:
    if built.static and binaries:
        raise InputError(
            f"{built.folder} holds a static library, which no finished program can load",
            "Build without --static, or link the program again.",
        )
    for path in binaries:
        with files.opened(built.library) as library, files.opened(path) as binary:
            faults = list(_faults(built, library, binary, path))
            served = f"its {len(binary.imports)} oneDNN symbols are all there"
            yield Finding(f"for {path}", FAILED if faults else OK, "; ".join(faults) or served)
            # A framework imports every primitive and runs a few, so this is no failure.
            if refused := _refused(binary.imports, built.resolution):
                detail = f"it can also ask for these, which the library refuses: {refused}"
                yield Finding(f"for {path}", NOTED, detail)


def _platform(binary: _Binary) -> str:
    return f"{'Linux' if isinstance(binary, elf.Binary) else 'Windows'} on {binary.machine}"


def _faults(built: Manifest, library: _Binary, binary: _Binary, path: Path) -> Iterator[str]:
    names = [n for n in binary.needed if n.startswith(("libdnnl", "dnnl.", library.soname))]
    if not (names or binary.imports):
        raise InputError(
            f"{path} does not link to oneDNN",
            "It may load oneDNN through another library, or hold it linked in. "
            "`onednn-config fit` finds out which.",
        )
    if _platform(binary) != _platform(library):
        yield f"it is for {_platform(binary)}, not {_platform(library)}: build with its --target"
        return
    for name in names:
        if name != library.soname:
            yield f"it loads {name}, not {library.soname}: add --soname {name}"
    if lacking := binary.imports - library.exports:
        yield _lacking(lacking, built.version)
    blas = sorted(filter(api_functions.is_blas, binary.imports))
    if blas and built.resolution.blas_stubs:
        fix = "--with blas" if built.resolution.has_cpu else "--cpu-isa all"
        yield f"it imports {', '.join(blas)}, and the library's compute nothing: add {fix}"


def _refused(functions: frozenset[str], resolution: Resolution) -> str:
    created = set(filter(None, map(api_functions.created_by, functions)))
    refused = {each.primitive for each in created} - {*resolution.primitives_on("cpu", "gpu")}
    refused |= {
        f"backward {primitive}"
        for primitive, backward in created
        if primitive not in refused and not resolution.has_pass(primitive, backward)
    }
    stubbed = set(optional_apis.among(functions)) - resolution.optional_apis
    apis = [api.summary for api in optional_apis.STUBBABLE if api.name in stubbed]
    return ", ".join([*sorted(refused), *apis])


def _lacking(symbols: frozenset[str], release: str) -> str:
    options = optional_apis.options_for(symbols, catalog.parse_version(release))
    flags = [f"--option {name}=ON" for name in options]
    if apis := optional_apis.among(symbols):
        flags.append(f"--stubs {','.join(apis)}")
    if api_functions.any_internal(symbols):
        flags.append("--exports all")
    named = ", ".join(sorted(symbols)[:_MAX_NAMED]) + (", ..." if len(symbols) > _MAX_NAMED else "")
    fix = f"add {' '.join(flags)}" if flags else "build --like the library that it was linked with"
    return f"the library lacks {len(symbols)} of its symbols ({named}): {fix}"
