"""Where the bytes of a built library go."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from onednn_config.machine.linkers import LINKERS
from onednn_config.selection import manifest
from onednn_config.size import tables
from onednn_config.util.amounts import show_bytes
from onednn_config.util.errors import InputError

UNATTRIBUTED = "unattributed"
"""What no source or table accounts for: headers, padding and the manifest."""


@dataclass(frozen=True)
class Component:
    name: str
    size_bytes: int
    sources: dict[str, int]
    """Largest first."""


@dataclass(frozen=True)
class Breakdown:
    library: str
    version: str
    size_bytes: int
    components: tuple[Component, ...]
    """Largest first."""

    @property
    def title(self) -> str:
        return f"{self.library}, oneDNN {self.version}: {show_bytes(self.size_bytes)}"

    def share(self, size_bytes: int) -> str:
        return f"{size_bytes / sum(each.size_bytes for each in self.components):.1%}"


def _largest_first(sizes: Mapping[str, int]) -> dict[str, int]:
    ranked = sorted(sizes.items(), key=lambda item: (-item[1], item[0]))
    return {name: size for name, size in ranked if size > 0}


def _from_link_map(library: Path) -> dict[str, object]:
    """What a build would have recorded, for a library that was built from an export."""
    if not (file := Path(f"{library.resolve()}.map")).is_file():
        raise InputError(
            f"{library} was built from an export, and {file.name} is not beside it",
            "Name the library in CMake's build folder, where the linker leaves that map.",
        )
    text = file.read_text(errors="replace")
    components, sources, owners = Counter[str](), Counter[str](), {}
    mapped = max((list(linker.sections(text)) for linker in LINKERS), key=len)
    for section in mapped:
        if found := re.search(r"CMakeFiles/dnnl_(\w+)[\w.]*\.dir/(?:\./)?(.+)\.o$", section.file):
            components[found[1]] += section.size
            sources[found[2]] += section.size
            owners[found[2]] = found[1]
    components += tables.of(library, mapped)
    return {"components": components, "sources": sources, "source_components": owners}


def breakdown(folder: Path) -> Breakdown:
    built = manifest.read(folder)
    if built.carrier and not built.compiler:
        built = replace(built, extra=_from_link_map(built.carrier.resolve()))
    sizes = _largest_first(built.extra.get("components", {}))
    if not sizes:
        raise InputError(
            f"the manifest of {folder} does not record where the bytes go",
            "Build the library again with `onednn-config build`.",
        )
    total = built.library.stat().st_size
    sizes[UNATTRIBUTED] = sizes.get(UNATTRIBUTED, 0) + max(0, total - sum(sizes.values()))
    owner = built.extra.get("source_components", {})
    sources: dict[str | None, dict[str, int]] = {}
    for path, size in _largest_first(built.extra.get("sources", {})).items():
        sources.setdefault(owner.get(path), {})[path] = size
    components = tuple(
        Component(name, size, sources.get(name, {})) for name, size in _largest_first(sizes).items()
    )
    return Breakdown(built.library.name, built.version, total, components)


def as_bars(found: Breakdown, columns: int, block: str) -> str:
    width = max(len(component.name) for component in found.components)
    scale = max(10, columns - width - 21) / found.components[0].size_bytes
    rows = (
        f"{each.name:{width}}  {show_bytes(each.size_bytes):>9}  {found.share(each.size_bytes):>6}"
        f"  {block * round(each.size_bytes * scale)}".rstrip()
        for each in found.components
    )
    return "\n".join([found.title, "", *rows]) + "\n"


def as_json(found: Breakdown) -> str:
    data = {
        "library": found.library,
        "onednn": found.version,
        "size_bytes": found.size_bytes,
        "components": {
            each.name: {"size_bytes": each.size_bytes, "sources": each.sources}
            for each in found.components
        },
    }
    return json.dumps(data, indent=2) + "\n"
