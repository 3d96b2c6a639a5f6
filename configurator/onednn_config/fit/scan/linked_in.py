"""Recognise a oneDNN that is linked into another binary, which may be stripped."""

import mmap
import re
import struct

import numpy as np

from onednn_config.machine import elf

_MARKS = (b"N4dnnl4impl", b"info,oneDNN v")
"""Part of the run-time type names of its classes, and of a verbose log's header. A build may lack
either, and a program that only calls oneDNN has neither."""
_VERSION = re.compile(rb"(?=([\x01-\x09]\0{3}[\0-\x3f]\0{3}[\0-\x3f]\0{7}.{8}))", re.S)
"""The constant that dnnl_version returns: three numbers, padding, and the address of a commit."""
_COMMIT = re.compile(rb"([0-9a-f]{7,40}|N/A)\0")
_RELOCATION = np.dtype([("address", "<u8"), ("kind", "<u8"), ("addend", "<u8")])
_SYMBOL = np.dtype(
    [("name", "<u4"), ("kind", "<u2"), ("section", "<u2"), ("address", "<u8"), ("size", "<u8")]
)
_OF_ONEDNN = re.compile(rb"(?<!cu)dnnl|Xbyak")


def _content(binary: elf.Binary, data: mmap.mmap, section: str, item_bytes: int = 1) -> bytes:
    _, offset, size = binary.place_of(section)
    content = data[offset : offset + size]
    return content[: len(content) - len(content) % item_bytes]


def is_marked(binary: elf.Binary, data: mmap.mmap) -> bool:
    """Only the constants are searched, since a framework's code and GPU kernels take gigabytes."""
    _, offset, size = binary.place_of(".rodata")
    return any(data.find(mark, offset, offset + (size or len(data))) >= 0 for mark in _MARKS)


def release(binary: elf.Binary, data: mmap.mmap) -> str | None:
    """None if the compiler has dissolved that constant, or several could be it."""
    candidates: dict[int, list[int]] = {}
    for section in (".data.rel.ro", ".data", ".rodata"):
        start = binary.place_of(section)[0]
        for found in _VERSION.finditer(_content(binary, data, section)):
            if (address := start + found.start() + 16) % 8 == 0:
                candidates[address] = list(struct.unpack("<3i4xQ", found[1]))
    # In a shared library the commit's address may stand only in the table of relocations.
    table = np.frombuffer(_content(binary, data, ".rela.dyn", _RELOCATION.itemsize), _RELOCATION)
    wanted = np.fromiter((address % 2**64 for address in candidates), np.uint64)
    for address, _, addend in table[np.isin(table["address"], wanted)].tolist():
        candidates.get(address, [0])[-1] = addend
    start, offset, size = binary.place_of(".rodata")
    releases = {
        ".".join(map(str, numbers))
        for *numbers, commit in candidates.values()
        if start <= commit < start + size and _COMMIT.match(data, offset + commit - start)
    }
    return releases.pop() if len(releases) == 1 else None


def size_bytes(binary: elf.Binary, data: mmap.mmap) -> int | None:
    """The sum of its symbols' sizes. None if the binary is stripped of them."""
    for symbols, strings in ((".symtab", ".strtab"), (".dynsym", ".dynstr")):
        table = np.frombuffer(_content(binary, data, symbols, _SYMBOL.itemsize), _SYMBOL)
        names, sizes, has_internals = _content(binary, data, strings), {}, False
        for at, _, _, address, size in table[table["size"] > 0].tolist():
            if _OF_ONEDNN.search(name := names[at : names.find(b"\0", at)]):
                sizes[address] = size  # Several names may share one function.
                has_internals |= name.startswith(b"_ZN4dnnl4impl")
        if has_internals:
            return sum(sizes.values())
    return None
