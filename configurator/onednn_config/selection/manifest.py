"""The record that a built folder keeps of what it is."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypedDict

from onednn_config.machine import target
from onednn_config.selection import choices, typed
from onednn_config.selection.model import Member, Resolution, Selection
from onednn_config.upstream.source import Tree
from onednn_config.util import paths
from onednn_config.util.errors import InputError

FORMAT = 1
"""Raised only when an older tool would misread the file. New keys do not raise it."""
MANIFEST_PATH = Path("share/onednn-config/manifest.json")
MAX_BYTES = 16_000_000
SECTION = ".onednn_config"
"""A shared library's own copy: compressed by zlib, or plain if it was built from an export."""

_REBUILD = "Build the library again with `onednn-config build`."


@dataclass
class _Format:
    format: int


@dataclass
class _Source:
    version: str
    sha256: str
    origin: str


@dataclass
class _Stored:
    selection: dict[str, Any]
    resolution: dict[str, Any]
    source: _Source
    compiler: str
    static: bool
    extra: dict[str, Any]


class _Extra(TypedDict, total=False):
    """The keys of `extra` that this tool reads."""

    components: dict[str, int]
    sources: dict[str, int]
    source_components: dict[str, str]
    gpu_cores: list[int]


@dataclass(frozen=True, kw_only=True)
class Manifest:
    folder: Path
    resolution: Resolution
    """As it was resolved for the build, whatever today's catalog would make of the selection."""
    version: str
    sha256: str
    origin: str
    compiler: str
    static: bool
    extra: dict[str, Any] = field(default_factory=dict)
    carrier: Path | None = None
    """The library that it was read from, if that came without its folder."""

    @property
    def selection(self) -> Selection:
        return self.resolution.selection

    @property
    def library(self) -> Path:
        """The one real library file. InputError if it has gone."""
        if self.carrier:
            return self.carrier
        name = self.resolution.library_path(self.static)
        path = self.folder / name
        if not path.is_file():
            raise InputError(f"{self.folder} has a manifest but no {name}", _REBUILD)
        return path


def write(
    folder: Path,
    resolution: Resolution,
    tree: Tree,
    *,
    compiler: str,
    static: bool,
    extra: Mapping[str, object],
) -> None:
    path = folder / MANIFEST_PATH
    path.parent.mkdir(parents=True, exist_ok=True)
    paths.write_atomic(path, as_text(resolution, tree, compiler, static, extra))


def as_text(
    resolution: Resolution, tree: Tree, compiler: str, static: bool, extra: Mapping[str, object]
) -> str:
    """It holds no path and no time, so equal builds give equal files."""
    data = {
        "format": FORMAT,
        "selection": choices.settings_of(resolution.selection),
        "resolution": _resolution_data(resolution),
        "source": {"version": tree.version, "sha256": tree.sha256, "origin": tree.origin},
        "compiler": compiler,
        "static": static,
        "extra": dict(extra),
    }
    return json.dumps(data, indent=2) + "\n"


def packed(folder: Path) -> bytes:
    """The content of SECTION."""
    data = json.loads((folder / MANIFEST_PATH).read_bytes())
    return zlib.compress(json.dumps(data, separators=(",", ":")).encode(), 9)


def carried_by(library: Path) -> Manifest | None:
    """None if the library has none."""
    from onednn_config.machine import binaries, elf

    if binaries.is_portable(library):
        raise InputError(f"{library} is a DLL, which carries no manifest", "Give its built folder.")
    with elf.opened(library) as binary:
        if (data := binary.content_of(SECTION)) is None:
            return None
    try:
        if not data.startswith(b"{"):
            data = zlib.decompressobj().decompress(data, MAX_BYTES + 1)
        text = data.decode()
    except (zlib.error, UnicodeError) as error:
        raise InputError(f"the manifest in {library} is damaged: {error}", _REBUILD) from None
    return replace(read_file(library, text, library.parent), carrier=library)


def read(folder: Path) -> Manifest:
    """The manifest of a built folder or of a shared library taken from one, or InputError."""
    if folder.is_file():
        if carried := carried_by(folder):
            return carried
        raise InputError(
            f"{folder} does not say what it holds: it is stock oneDNN, or an older build",
            "Give the built folder. `verify --replay` and --like take a stock library.",
        )
    path = folder / MANIFEST_PATH
    if not path.is_file():
        why = f"it has no {MANIFEST_PATH}" if folder.is_dir() else "there is no such folder"
        raise InputError(
            f"{folder} is not a built library: {why}",
            "Give a folder that `onednn-config build` made, such as dist/inference-matmul.",
        )
    return read_file(path, folder=folder)


def read_file(path: Path, text: str | None = None, folder: Path = Path()) -> Manifest:
    """A manifest wherever it lies, or InputError. `text` is its content, if that has been read."""
    from msgspec import convert  # Here, since most commands read no manifest.

    try:
        if (path.stat().st_size if text is None else len(text)) > MAX_BYTES:
            raise ValueError(f"it is over {MAX_BYTES:,} bytes")
        data = json.loads(path.read_bytes() if text is None else text)
        if (number := convert(data, _Format).format) <= FORMAT:
            stored = convert(data, _Stored)
            convert(stored.extra, _Extra)
            return Manifest(
                folder=folder,
                resolution=convert(_resolution_fields(stored), Resolution),
                compiler=stored.compiler,
                static=stored.static,
                extra=stored.extra,
                **vars(stored.source),
            )
    except OSError as error:
        raise InputError(
            f"cannot read {path}: {error.strerror}", "Check its permissions."
        ) from None
    except KeyError as error:
        raise InputError(f"{path} is damaged: it lacks the key {error}", _REBUILD) from None
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}", _REBUILD) from None
    except InputError as error:
        raise InputError(
            f"{path} has a selection that this tool cannot read: {error.cause}",
            "Upgrade onednn-config if a later version built it, or build the library again.",
        ) from None
    raise InputError(
        f"{path} has format {number}, and this onednn-config reads up to format {FORMAT}",
        "Upgrade onednn-config to the version that built the library, or later.",
    )


def _member_data(member: Member) -> dict[str, object]:
    return {
        "state": member.state,
        "because": member.because,
        "causes": [vars(cause) for cause in member.causes],
        **({"only_on": member.only_on} if member.only_on else {}),
    }


def _resolution_data(resolution: Resolution) -> dict[str, object]:
    return {
        "onednn": resolution.onednn,
        "target": resolution.target.name,
        "workload": resolution.workload,
        "primitives": {name: _member_data(m) for name, m in resolution.primitives.items()},
        "all_primitives": resolution.all_primitives,
        "gpu_isa": resolution.gpu_isa,
        "dtypes": resolution.dtypes,
        "graph": resolution.graph and _member_data(resolution.graph),
        "blas": not resolution.blas_stubs,
        "fast_blas": resolution.blas,
        "defines": resolution.defines,
        "macros": resolution.macros,
        "cmake": resolution.cmake,
        "notes": resolution.notes,
    }


def _resolution_fields(stored: _Stored) -> dict[str, object]:
    """The stored resolution, by the names of a `Resolution`'s fields."""
    data = stored.resolution
    known = (*choices.KEYS, choices.SOURCE_FACTS)
    said = {key: item for key, item in stored.selection.items() if key in known}
    selection = choices.apply(Selection(), said)
    built_for = data.get("target", target.LINUX_X86_64.name)
    built = target.named(typed.one_of("target", target.CHOICES)("target", built_for))
    # It may have been built on the target itself, where the selection need not name one.
    if built != target.named(selection.target):
        selection = replace(selection, target=built.name)
    # A manifest without `fast_blas` is of a library whose BLAS is either whole or stubs.
    blas = {"blas": data.get("fast_blas", data["blas"]), "blas_stubs": data["blas"] is False}
    return data | blas | {"selection": selection, "target": built}
