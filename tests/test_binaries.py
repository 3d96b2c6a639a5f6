"""Reading ELF and PE files."""

import struct
import sys
from pathlib import Path

import pytest

from onednn_config import binaries


def portable_header(machine):
    """A PE32+ file with headers and nothing else."""
    dos = b"MZ".ljust(0x3C, b"\0") + struct.pack("<I", 0x40)
    coff = b"PE\0\0" + struct.pack("<2H3I2H", machine, 0, 0, 0, 0, 240, 0x2022)
    return (dos + coff + struct.pack("<H", 0x20B)).ljust(1024, b"\0")


@pytest.mark.parametrize(("number", "name"), [(62, "x86_64"), (183, "aarch64"), (3, "EM_386")])
def test_an_elf_file_names_its_architecture(tmp_path, number, name):
    content = bytearray(Path(sys.executable).read_bytes())
    content[18:20] = struct.pack("<H", number)
    (tmp_path / "program").write_bytes(content)
    with binaries.opened(tmp_path / "program") as binary:
        assert binary.machine == name


@pytest.mark.parametrize(
    ("number", "name"),
    [(0x8664, "x86_64"), (0xAA64, "aarch64"), (0x14C, "IMAGE_FILE_MACHINE_I386")],
)
def test_a_pe_file_names_its_architecture(tmp_path, number, name):
    (tmp_path / "dnnl.dll").write_bytes(portable_header(number))
    with binaries.opened(tmp_path / "dnnl.dll") as binary:
        assert binary.machine == name
