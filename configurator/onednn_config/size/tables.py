"""The bytes that the linker makes or merges, which no one object accounts for."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from onednn_config.machine import binaries
from onednn_config.machine.linkers import Section

_NAMES = {
    "relocations": (".rel", ".got", ".plt"),
    "unwind tables": (".eh_frame", ".gcc_except_table", ".pdata", ".xdata"),
    "merged strings": (".rodata", ".rdata"),
    "symbol tables": (
        ".dyn",
        ".gnu.hash",
        ".gnu.version",
        ".hash",
        ".symtab",
        ".strtab",
        ".edata",
        ".idata",
    ),
}


def of(library: Path, mapped: Iterable[Section]) -> Counter[str]:
    """What is left of each of the library's sections, once the `mapped` ones are taken out."""
    pieces = list(mapped)
    left: Counter[str] = Counter()
    with binaries.opened(library) as binary:
        for name, address, size in binary.sections:
            if kind := next((kind for kind in _NAMES if name.startswith(_NAMES[kind])), None):
                inside = (p.size for p in pieces if address and 0 <= p.address - address < size)
                left[kind] += size - sum(inside)
    return +left
