"""Link objects into a library that holds only what its exports reach."""

import re
import subprocess
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from onednn_config import paths, process
from onednn_config.model import Resolution
from onednn_config.pipeline.journal import Journal
from onednn_config.pipeline.toolchain import Toolchain
from onednn_config.plan import roles
from onednn_config.plan.commands import Upstream
from onednn_config.plan.units import Unit

LINKED = "linked.so"
"""The library with its symbols, which stays in the build folder for debugging."""
_MAP = "linked.map"
_UNDEFINED = re.compile(r"undefined (?:reference to|symbol:) [`']?(.+?)'?$")
_PLACED = re.compile(r"^(?: (\.\S+)\s+)0x([0-9a-f]+) +0x([0-9a-f]+) (objects/\S+\.o)$", re.M)


def soname(resolution: Resolution) -> str:
    return f"libdnnl.so.{resolution.onednn.partition('.')[0]}"


def _ordered(objects: Mapping[str, Unit]) -> list[str]:
    # The first copy of an inline function wins, so the fastest must come first.
    order = list(roles.FLAGS)
    return sorted(objects, key=lambda path: (order.index(objects[path].settings.role), path))


def link(
    folder: Path,
    objects: Mapping[str, Unit],
    resolution: Resolution,
    upstream: Upstream,
    toolchain: Toolchain,
    journal: Journal,
) -> list[str]:
    """Link LINKED. If that lacks symbols, return them instead."""
    command = [*toolchain.compiler, "-shared", *upstream.link_flags, "-o", LINKED]
    command += [f"-Wl,-soname,{soname(resolution)},-z,defs,--gc-sections,-O2,-Map={_MAP}"]
    if toolchain.has_gold:
        command += ["-fuse-ld=gold", "-Wl,--icf=safe"]
    if resolution.selection.exports == "public":
        paths.write_atomic(folder / "exports.map", "{ global: dnnl_*; local: *; };\n")
        command += ["-Wl,--version-script=exports.map"]
    lines: list[str] = []
    command += [*_ordered(objects), "-Wl,--as-needed", *upstream.libraries]
    code = process.stream(command, lines.append, cwd=folder, env={"LC_ALL": "C"})
    undefined = sorted({match[1] for line in lines if (match := _UNDEFINED.search(line))})
    for line in [f"undefined: {symbol}" for symbol in undefined] or lines:
        journal.write(line)
    if code and not undefined:
        raise journal.failure("the link failed")
    return undefined


def _symbols(folder: Path, *arguments: str) -> str:
    command = ["nm", "--defined-only", *arguments, LINKED]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def archive(folder: Path, objects: Mapping[str, Unit], out: Path, journal: Journal) -> None:
    """Make a static library of what LINKED exports.

    It is one object that has been through section GC already, so that a program links with no
    special flags and still meets no reference to a source that was left out.
    """
    exported = (line.split()[-1] for line in _symbols(folder, "-Dg").splitlines())
    roots = "".join(f"-u {name}\n" for name in exported if name.startswith(("dnnl_", "_Z")))
    paths.write_atomic(folder / "roots.txt", roots)
    journal.run(
        ["ld", "-r", "--gc-sections", "@roots.txt", "-o", "dnnl.o", *_ordered(objects)], folder
    )
    journal.run(["strip", "--strip-unneeded", "dnnl.o"], folder)
    journal.run(["ar", "rcsD", str(out), "dnnl.o"], folder)


def placed_sections(folder: Path) -> Iterable[tuple[str, int, int, str]]:
    """The name, address, size and object of each section that takes room in LINKED."""
    text = (folder / _MAP).read_text(errors="replace")
    kept = re.split(r"^(?:Linker script and )?[Mm]emory map$", text, flags=re.M)[-1]
    for name, address, size, path in _PLACED.findall(kept):
        if not name.startswith((".bss", ".tbss", ".comment", ".note", ".debug")):
            yield name, int(address, 16), int(size, 16), path


def bytes_by_object(folder: Path) -> Counter[str]:
    sizes: Counter[str] = Counter()
    for _, _, size, path in placed_sections(folder):
        sizes[path] += size
    return sizes


def gpu_cores(folder: Path) -> list[int]:
    """The values of ngen::Core for which LINKED holds a kernel generator."""
    generator = r"GeneratorILN\w*?4CoreE(\d+)E"
    return sorted({int(core) for core in re.findall(generator, _symbols(folder))})
