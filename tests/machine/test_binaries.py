"""Reading ELF and PE files, whole and damaged."""

import random
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from library_folders import MATMUL, promise
from onednn_config.cli.entry_point import main
from onednn_config.machine import binaries, elf
from onednn_config.selection import manifest
from onednn_config.util.errors import InputError
from small_binaries import caller, shaped_like_onednn

MEMBERS = [name for name in vars(elf.Binary) if not name.startswith("_")]


def portable(machine=0x8664):
    """A DLL that imports dnnl_sgemm from dnnl.dll and exports `run`, in one section at 0x200."""
    dos = b"MZ".ljust(0x3C, b"\0") + struct.pack("<I", 0x40)
    coff = b"PE\0\0" + struct.pack("<2H3I2H", machine, 1, 0, 0, 0, 240, 0x2022)
    optional = struct.pack("<H30x2I16x2I44x5I", 0x20B, *(0x200, 0x200, 0x400, 0x200), 16,
                           *(0x200, 40, 0x240, 40))  # fmt: skip
    section = struct.pack("<8s4I", b".rdata", 0x200, 0x200, 0x200, 0x200)
    parts = {
        0: dos + coff + optional.ljust(240, b"\0") + section,
        0x200: struct.pack("<12x7I", 0x2C0, 1, 1, 1, 0x230, 0x234, 0x238),
        0x230: struct.pack("<2IH", 0x300, 0x2D0, 0),
        0x240: struct.pack("<I8x2I", 0x280, 0x2C0, 0x280),
        0x280: struct.pack("<Q", 0x2A0),
        0x2A2: b"dnnl_sgemm",
        0x2C0: b"dnnl.dll",
        0x2D0: b"run",
    }
    content = bytearray(0x400)
    for offset, part in parts.items():
        content[offset : offset + len(part)] = part
    return bytes(content)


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
    (tmp_path / "dnnl.dll").write_bytes(portable(number))
    with binaries.opened(tmp_path / "dnnl.dll") as binary:
        assert binary.machine == name


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    """A built folder, and the content of a library with its manifest, a program and a DLL."""
    folder = promise(tmp_path_factory.mktemp("built"), **MATMUL)
    functions = ["matmul_primitive_desc_create", "sgemm"]
    (folder / "lib").mkdir(exist_ok=True)
    small = "-s", "-Wl,-z,noseparate-code,-z,norelro"
    library = shaped_like_onednn(folder / "lib/libdnnl.so.3", functions, *small)
    (folder / "packed").write_bytes(manifest.packed(folder))
    carrier = folder / "carrier.so"
    section = f"{manifest.SECTION}={folder / 'packed'}"
    subprocess.run(["objcopy", "--add-section", section, library, carrier], check=True)
    program = caller(folder / "program", functions, library)
    return folder, {
        "library": carrier.read_bytes(),
        "program": program.read_bytes(),
        "dll": portable(),
    }


def mutants(content, count):
    """Copies with some bytes changed, mostly in the headers at either end, and a few cut short."""
    chance = random.Random(0)
    for _ in range(count):
        damaged = bytearray(content)
        for _ in range(chance.choice((1, 4, 16))):
            near = chance.randrange(min(len(content), 2000))
            at = chance.choice((near, len(content) - 1 - near, chance.randrange(len(content))))
            width = chance.choice((1, 1, 4, 8))
            values = b"\0" * width, b"\xff" * width, chance.randbytes(width)
            damaged[at : at + width] = chance.choice(values)
        yield damaged[: chance.randrange(len(damaged))] if chance.random() < 0.05 else damaged


ARGUMENTS = {"content_of": [manifest.SECTION], "place_of": [".rodata"], "read": [0x1000, 16]}


def faults_of(file):
    """How many members of the file's reader refuse it. Any other exception goes to the test."""
    faults = 0
    try:
        with binaries.opened(file) as binary:
            for name in MEMBERS if isinstance(binary, elf.Binary) else ():
                try:
                    member = getattr(binary, name)
                    if callable(member):
                        member(*ARGUMENTS.get(name, ()))
                except InputError as error:
                    faults += "not a whole" in error.cause
    except InputError:
        faults += 1
    return faults


def test_the_files_to_damage_start_out_sound(originals, tmp_path):
    for kind, content in originals[1].items():
        (file := tmp_path / kind).write_bytes(content)
        assert faults_of(file) == 0
        with binaries.opened(file) as binary:
            assert "dnnl_sgemm" in (binary.exports if kind == "library" else binary.imports)
            assert kind != "dll" or binary.exports == {"run"}


@pytest.mark.parametrize("kind", ["library", "program", "dll"])
def test_damage_is_only_ever_an_input_error(originals, tmp_path, capsys, kind):
    file, refused = tmp_path / "damaged.so", 0
    for content in mutants(originals[1][kind], 80):
        file.write_bytes(content)
        refused += bool(faults_of(file))
        for command in (["import"], ["resolve", "--like"], ["size"]):
            assert main([*command, str(file)]) in (0, 2)
    assert 5 < refused < 80


def test_verify_refuses_a_damaged_file(cli, originals, tmp_path):
    folder, contents = originals
    damaged = bytearray(contents["program"])
    (table,) = struct.unpack_from("<Q", damaged, 0x28)
    for header in range(table, len(damaged), 64):
        damaged[header + 56 : header + 64] = bytes(8)  # Each section's entry size.
    (file := tmp_path / "damaged").write_bytes(damaged)
    for words in ([file], [folder, "--for", file]):
        assert f"{file} is not a whole ELF" in cli("verify", *words, code=2).stderr


@pytest.mark.parametrize("kind", ["program", "dll"])
@pytest.mark.parametrize("error", [ValueError, OSError, struct.error])
def test_an_error_of_the_caller_is_not_taken_for_damage(originals, tmp_path, kind, error):
    (file := tmp_path / kind).write_bytes(originals[1][kind])
    with pytest.raises(error), binaries.opened(file):
        raise error
