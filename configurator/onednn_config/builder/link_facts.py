"""What a build's manifest says of the linked library: where its bytes come from, and its needs."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from onednn_config.builder.cmake_build import OBJECT
from onednn_config.builder.portability import Needs
from onednn_config.builder.request import Request
from onednn_config.plan.plan import Unit
from onednn_config.size import tables
from onednn_config.util import process
from onednn_config.util.errors import FailedError

LINKED = "linked.so"
"""The library with its symbols, which stays in the working folder for debugging."""
MAP = "linked.map"
_GENERATOR = re.compile(r"GeneratorILN\w*?4CoreE([1-9]\d*)E")
"""A GPU kernel generator's symbol, with its value of ngen::Core. 0 only reads binaries."""


def symbols(request: Request) -> str:
    command = [request.toolchain.binutils["nm"], "--defined-only", LINKED]
    if (done := process.run(command, cwd=request.folder)).returncode:
        raise FailedError(f"nm cannot read the library: {done.stderr}", "Check the toolchain.")
    return done.stdout


def of(
    request: Request, units: Mapping[str, Unit], stripped: Path, needs: Needs, defined: str
) -> dict[str, object]:
    """A library carries these, so none may depend on how the build went."""
    by_unit: Counter[str] = Counter()
    by_component: Counter[str] = Counter()
    sections = []
    link_map = (request.folder / MAP).read_text(errors="replace")
    for section in request.toolchain.linker.sections(link_map):
        if named := OBJECT.fullmatch(section.file):
            sections.append(section)
            by_unit[units[named[1]].label] += section.size
            by_component[units[named[1]].component] += section.size
    if not request.static:
        by_component += tables.of(stripped, sections)
    return {
        "components": dict(by_component.most_common()),
        "sources": dict(by_unit.most_common()),
        "source_components": {
            unit.label: unit.component
            for unit in sorted(units.values(), key=lambda unit: unit.sources)
            if unit.label in by_unit
        },
        "gpu_cores": sorted({int(core) for core in _GENERATOR.findall(defined)}),
        "runtime_libraries": [] if request.static else list(needs.libraries),
        "needs": needs.as_data(),
        "linker": request.toolchain.linker.name,
    }
