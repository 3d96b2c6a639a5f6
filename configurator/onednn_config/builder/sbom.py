"""A CycloneDX bill of materials: oneDNN, the other people's code in it, and what it loads."""

import json
import re
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from onednn_config.builder.portability import Needs
from onednn_config.selection.manifest import Manifest
from onednn_config.upstream.source import Tree
from onednn_config.util import paths

SBOM_PATH = Path("share/onednn-config/sbom.cdx.json")
_GCC_RUNTIME = "GPL-3.0-or-later WITH GCC-exception-3.1"
_LLVM = "Apache-2.0 WITH LLVM-exception"
_MADE_BY_US = "onednn-config:"


@dataclass(frozen=True)
class Part:
    """It is in a library if one of its files was compiled, and one of its symbols was kept."""

    name: str
    licence: str
    files: str
    symbols: str = ""
    """Empty for code that is inlined wherever it is used."""
    version: str = ""
    """Where its files say it."""


_PARTS = (
    Part("Xbyak", "BSD-3-Clause", "/xbyak/", "5Xbyak", r"VERSION = 0x(\w)(\w\w)([1-9]?)"),
    Part("Xbyak_aarch64", "Apache-2.0", "/xbyak_aarch64/", "Xbyak_aarch64"),
    Part("ITT API", "BSD-3-Clause", "/ittnotify/", "__itt_|iJIT_", r"API_VERSION_NUM ([\d.]+)"),
    Part("spdlog", "MIT", "/spdlog/", "spdlog", r"SPDLOG_VER_(?:MAJOR|MINOR|PATCH) (\d+)"),
    Part("Boost hash_combine", "BSL-1.0", "/common/primitive_hashing"),
    Part("Intel Compute Runtime (binary formats)", "MIT", r"/npack/(elf_structs|hash)\."),
    Part("Intel Graphics Compiler (binary formats)", "MIT", "/npack/neo_structs"),
    Part("oneAPI Level Zero headers", "MIT", "/level_zero/"),
    Part("Intel Metrics Discovery API", "MIT", "/metrics_discovery_api", "mdapi"),
    Part("Khronos OpenCL headers", "Apache-2.0", "/opencl/CL/"),
    Part("libstdc++ (linked in)", _GCC_RUNTIME, "", r" __cxa_throw\b"),
    Part("libgcc (linked in)", _GCC_RUNTIME, "", r" _Unwind_RaiseException\b"),
    Part("libgomp (linked in)", _GCC_RUNTIME, "", " gomp_team_start"),
)
_RUNTIME_LICENCES = {
    r"lib(c|m|dl|rt|pthread)\.so|ld-linux": "LGPL-2.1-or-later",
    r"lib(stdc\+\+|gcc_s|gomp)": _GCC_RUNTIME,
    r"lib(omp|c\+\+|unwind)": _LLVM,
    "libtbb": "Apache-2.0",
    "(lib)?arm_compute": "MIT",
}


def _parts_in(files: Iterable[str], symbols: str, tree: Tree) -> list[dict[str, str]]:
    found = []
    for part in _PARTS:
        own = [path for path in files if re.search(part.files, path)]
        if own and re.search(part.symbols, symbols):
            found.append({"name": part.name, "licence": part.licence} | _version(part, own, tree))
    return found


def _version(part: Part, files: list[str], tree: Tree) -> dict[str, str]:
    for path in files if part.version else ():
        said = re.finditer(part.version, (tree.root / path).read_text(errors="replace"))
        if numbers := [number for match in said for number in match.groups() if number]:
            return {"version": ".".join(numbers)}
    return {}


def _component(kind: str, name: str, licence: str | None = None, **more: Any) -> dict[str, Any]:
    component = {"type": kind, "bom-ref": f"{kind}:{name}", "name": name}
    if licence:
        is_plain = " " not in licence
        more["licenses"] = [{"license": {"id": licence}} if is_plain else {"expression": licence}]
    return component | {key: value for key, value in more.items() if value}


def _hashes(sha256: str) -> list[dict[str, str]]:
    return [{"alg": "SHA-256", "content": sha256}]


def _properties(**values: str) -> list[dict[str, str]]:
    return [{"name": _MADE_BY_US + name, "value": v} for name, v in values.items() if v]


def _runtime(name: str, versions: Mapping[str, str], built: Manifest) -> dict[str, Any]:
    licences = (text for names, text in _RUNTIME_LICENCES.items() if re.match(names, name))
    beside = built.library.with_name(name)
    return _component(
        "library",
        name,
        next(licences, None),
        hashes=_hashes(paths.checksum(beside)) if beside.is_file() else None,
        properties=_properties(
            runtime="shipped beside the library" if beside.is_file() else "from the system",
            needs=" ".join(f"{series}_{number}" for series, number in versions.items()),
        ),
    )


def package_url(version: str) -> str:
    """It names upstream's tag, which for the first release of a series has no patch number."""
    tag = re.sub(r"^(\d+\.\d+)\.0$", r"\1", version)
    return f"pkg:github/uxlfoundation/onednn@v{tag}"


def write(
    built: Manifest, tree: Tree, read: set[str], rewritten: set[str], symbols: str, needs: Needs
) -> None:
    """List the files of the tree that the compilers `read`, and the parts with `symbols` left.

    The list holds no time and no random number, so equal builds give equal files.
    """
    sha256, version = paths.checksum(built.library), built.version
    files = [name for name in sorted(read | rewritten) if (tree.root / name).is_file()]
    sources = [
        _component(
            "file",
            path,
            hashes=_hashes(paths.checksum(tree.root / path)),
            properties=_properties(rewritten="true" if path in rewritten else ""),
        )
        for path in files
    ]
    onednn = _component(
        "library",
        "oneDNN",
        "Apache-2.0",
        version=version,
        purl=package_url(version),
        properties=_properties(source_sha256=built.sha256, source_origin=built.origin),
        components=sources,
    )
    inside = [_component("library", **part) for part in _parts_in(files, symbols, tree)]
    loaded = [_runtime(name, versions, built) for name, versions in needs.libraries.items()]
    library = _component("library", built.library.name, version=version, hashes=_hashes(sha256))
    components = [onednn, *inside, *loaded]
    tool = _component("application", "onednn-config", version=paths.tool_version())
    document = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "serialNumber": uuid.uuid5(uuid.NAMESPACE_OID, sha256 + json.dumps(components)).urn,
        "version": 1,
        "metadata": {"tools": {"components": [tool]}, "component": library},
        "components": components,
        "dependencies": [
            {"ref": library["bom-ref"], "dependsOn": [each["bom-ref"] for each in components]}
        ],
    }
    paths.write_atomic(built.folder / SBOM_PATH, json.dumps(document, indent=2) + "\n")
