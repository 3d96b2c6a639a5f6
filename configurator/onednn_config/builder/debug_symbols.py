"""Part the linked library from its symbols, and give both the id by which a debugger joins them."""

import hashlib
from pathlib import Path

from onednn_config.builder.linking import LINKED
from onednn_config.builder.request import Request
from onednn_config.machine import elf
from onednn_config.util.journal import Journal

FOLDER = "lib/debug"
"""In a built folder. gdb takes it as its debug-file-directory."""
_NOTE, _NOTE_HEADER_BYTES = ".note.gnu.build-id", 16


def _build_id(library: Path) -> bytes:
    with elf.opened(library) as binary:
        return (binary.content_of(_NOTE) or b"")[_NOTE_HEADER_BYTES:]


def strip(request: Request, library: Path, journal: Journal) -> None:
    """Write `library`. The linker's id covers the symbols, so it gives way to one that does not.

    The library is then the same with and without them, and they can be made after it has shipped.
    """
    # With -p, a DLL does not get the time of day.
    journal.run([request.toolchain.strip, "-p", "-o", str(library), LINKED], request.folder)
    stripped = request.folder / library
    stripped.touch()
    if not request.resolution.target.is_elf:
        return
    old, content = _build_id(stripped), stripped.read_bytes()
    new = hashlib.sha256(content.replace(old, bytes(len(old)), 1)).digest()[: len(old)]
    stripped.write_bytes(content.replace(old, new, 1))
    with (request.folder / LINKED).open("r+b") as linked:
        linked.seek(content.index(old))
        linked.write(new)


def write(request: Request, stage: Path, journal: Journal) -> None:
    name = _build_id(request.folder / LINKED).hex()
    file = stage / FOLDER / ".build-id" / name[:2] / f"{name[2:]}.debug"
    (request.folder / file.parent).mkdir(parents=True)
    keeping = ["--only-keep-debug", "--compress-debug-sections"]
    journal.run([request.toolchain.objcopy, *keeping, LINKED, str(file)], request.folder)
