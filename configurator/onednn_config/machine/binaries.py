"""An executable or a shared library of any target: ELF, or Windows' PE."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from onednn_config.machine import elf

_MACHINES = {"IMAGE_FILE_MACHINE_AMD64": "x86_64", "IMAGE_FILE_MACHINE_ARM64": "aarch64"}


class Portable:
    """What `elf.Binary` also has, of a PE file."""

    def __init__(self, path: Path, file: Any) -> None:
        import pefile

        number = file.FILE_HEADER.Machine
        machine = str(pefile.MACHINE_TYPE.get(number, number))
        self.machine = _MACHINES.get(machine, machine)
        imported = getattr(file, "DIRECTORY_ENTRY_IMPORT", ())
        exported = getattr(getattr(file, "DIRECTORY_ENTRY_EXPORT", None), "symbols", ())
        self.soname = path.name
        self.needed: list[str] = [each.dll.decode() for each in imported]
        self.exports = frozenset(each.name.decode() for each in exported if each.name)
        names = (each.name.decode() for dll in imported for each in dll.imports if each.name)
        self.imports = frozenset(name for name in names if name.startswith(elf.OF_ONEDNN))
        base = file.OPTIONAL_HEADER.ImageBase
        self.sections: list[tuple[str, int, int]] = [
            (each.Name.rstrip(b"\0").decode(), base + each.VirtualAddress, each.Misc_VirtualSize)
            for each in file.sections
        ]


def is_portable(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as stream:
        return stream.read(2) == b"MZ"
    return False


@contextmanager
def opened(path: Path) -> Iterator[elf.Binary | Portable]:
    if not is_portable(path):
        with elf.opened(path) as binary:
            yield binary
        return
    import pefile

    with (
        elf.reading(path, "program or DLL", "Copy it again."),
        pefile.PE(path, fast_load=True) as file,
    ):
        tables = (f"IMAGE_DIRECTORY_ENTRY_{name}" for name in ("IMPORT", "EXPORT"))
        file.parse_data_directories([pefile.DIRECTORY_ENTRY[name] for name in tables])
        read = Portable(path, file)
    yield read
