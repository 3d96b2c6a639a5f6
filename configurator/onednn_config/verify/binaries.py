"""Whether a library has the name and the symbols that a program was linked for."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from onednn_config import binaries as files
from onednn_config import catalog, optional_apis
from onednn_config.errors import InputError
from onednn_config.loading.child import FAILED, Finding
from onednn_config.manifest import Manifest
from onednn_config.verify.promise import OK

_MAX_NAMED = 200


def findings(built: Manifest, binaries: Sequence[Path]) -> Iterator[Finding]:
    if built.static and binaries:
        raise InputError(
            f"{built.folder} holds a static library, which no finished program can load",
            "Build without --static, or link the program again.",
        )
    for path in binaries:
        with files.opened(built.library) as library, files.opened(path) as binary:
            names = [
                name
                for name in binary.needed
                if name.startswith(("libdnnl", "dnnl.", library.soname))
            ]
            if not (names or binary.imports):
                raise InputError(
                    f"{path} does not link to oneDNN",
                    "It may load oneDNN through another library, or hold it linked in. "
                    "`onednn-config fit` finds out which.",
                )
            faults = [
                f"it loads {name}, not {library.soname}: add --soname {name}"
                for name in names
                if name != library.soname
            ]
            if lacking := binary.imports - library.exports:
                faults.append(_lacking(lacking, built.version))
            served = f"its {len(binary.imports)} oneDNN symbols are all there"
            yield Finding(f"for {path}", FAILED if faults else OK, "; ".join(faults) or served)


def _lacking(symbols: frozenset[str], release: str) -> str:
    options = optional_apis.options_for(symbols, catalog.parse_version(release))
    flags = [f"--option {name}=ON" for name in options]
    if apis := optional_apis.among(symbols):
        flags.append(f"--stubs {','.join(apis)}")
    if any(name.startswith("_Z") for name in symbols):
        flags.append("--exports all")
    named = ", ".join(sorted(symbols)[:_MAX_NAMED]) + (", ..." if len(symbols) > _MAX_NAMED else "")
    fix = f"add {' '.join(flags)}" if flags else "build --like the library that it was linked with"
    return f"the library lacks {len(symbols)} of its symbols ({named}): {fix}"
