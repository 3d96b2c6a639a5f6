"""A private copy of a library that traps wherever it would ask the CPU what it can do.

`loader/cpu_traps.py` answers those traps. This needs no privilege, and nothing of the real CPU.
"""

import struct
import tempfile
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

from onednn_config.machine import elf
from onednn_config.util.errors import InputError
from onednn_config.verify.loader.cpu_traps import CPUID, SYSCALL, XGETBV

_TRAP_OF = {b"\x0f\xa2": bytes([CPUID, SYSCALL]), b"\x0f\x01\xd0": bytes([XGETBV] * 3)}
"""`cpuid` and `xgetbv`. The second byte of the first trap is stepped over, so it is free to be
where calls of the C library's `syscall` go."""
_LOCAL_FUNCTION, _HIDDEN = 0x02, 2
_USUAL_UNWIND_INDEX = b"\x01\x1b\x03\x3b"
"""The version and encodings of the table of functions that every linker writes."""
_HINT = "Simulate with a oneDNN that was built for Linux on x86-64, by gcc or clang."


@contextmanager
def of(files: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """`files`, with the copy in place of the library."""
    original = Path(files["library"]).resolve()
    with tempfile.TemporaryDirectory(prefix="onednn-config-") as scratch:
        # The library may find those that it needs beside itself, through $ORIGIN.
        for neighbour in {*original.parent.glob("*.so*")} - {original}:
            Path(scratch, neighbour.name).symlink_to(neighbour)
        (copy := Path(scratch, original.name)).write_bytes(_with_traps(original))
        yield {**files, "library": str(copy)}


def _with_traps(library: Path) -> bytearray:
    data = bytearray(library.read_bytes())
    with elf.reading(library, "shared library", _HINT), library.open("rb") as stream:
        file: Any = ELFFile(stream)
        text = file.get_section_by_name(".text")
        to_offset = text["sh_offset"] - text["sh_addr"]
        questions = dict(_questions(text.data(), text["sh_addr"], _function_starts(file)))
        for address, code in questions.items():
            data[address + to_offset : address + to_offset + len(code)] = _TRAP_OF[code]
        spare = [address + 1 for address, code in questions.items() if SYSCALL in _TRAP_OF[code]]
        if not spare:
            raise InputError(f"{library} has no CPUID instruction to answer", _HINT)
        symbols = file.get_section_by_name(".dynsym")
        for index, symbol in enumerate(symbols.iter_symbols()):
            if symbol.name == "syscall":
                # The loader binds a hidden symbol to the library's own address for it.
                fields = (_LOCAL_FUNCTION, _HIDDEN, file.get_section_index(".text"), spare[0])
                at = symbols["sh_offset"] + index * symbols["sh_entsize"]
                struct.pack_into("<BBHQ", data, at + 4, *fields)
                break
    return data


def _function_starts(file: Any) -> list[int]:
    """In order. A stripped library still has them, in the index that unwinding uses."""
    index = file.get_section_by_name(".eh_frame_hdr")
    if not (index and (table := index.data()).startswith(_USUAL_UNWIND_INDEX)):
        raise ValueError("it has no index of its functions in .eh_frame_hdr")
    return [index["sh_addr"] + start for start, _ in struct.iter_unpack("<ii", table[12:])]


def _questions(code: bytes, base: int, starts: list[int]) -> Iterator[tuple[int, bytes]]:
    """The address and bytes of each `cpuid` and `xgetbv`.

    Most matches of those bytes lie inside other instructions. So the function around each match is
    disassembled up to it, which is far quicker than disassembling the whole library.
    """
    import capstone

    last_match: dict[int, int] = {}
    for wanted in _TRAP_OF:
        at = -1
        while (at := code.find(wanted, at + 1)) >= 0:
            start = max(starts[max(bisect_right(starts, base + at) - 1, 0)] - base, 0)
            last_match[start] = max(at + len(wanted), last_match.get(start, 0))
    disassembler = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
    for start, end in last_match.items():
        for at, size, *_ in disassembler.disasm_lite(code[start:end], start):
            if code[at : at + size] in _TRAP_OF:
                yield base + at, code[at : at + size]
