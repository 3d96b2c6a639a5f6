"""What an executable or a shared library says about oneDNN, read without loading it."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from onednn_config.errors import InputError

OF_ONEDNN = ("dnnl_", "_ZN4dnnl4impl", "_ZNK4dnnl4impl", "_ZTVN4dnnl4impl", "_ZTIN4dnnl4impl")
_LOAD_ADDRESS = b"\x48\x8d\x05"
"""x86-64's `lea rax, [rip + ...]`, with which dnnl_version returns its constant."""
_VERSION = struct.Struct("<3i4x8x2I")
_MACHINES = {"EM_X86_64": "x86_64", "EM_AARCH64": "aarch64"}


class Identity(NamedTuple):
    """What dnnl_version() returns. The runtimes are DNNL_RUNTIME_ values."""

    release: str
    cpu_runtime: int
    gpu_runtime: int


class Binary:
    def __init__(self, path: Path, file: Any) -> None:
        self.path, self._file = path, file

    def _section(self, kind: str) -> Any:
        return next(self._file.iter_sections(kind), None)

    def _tags(self, kind: str) -> list[Any]:
        dynamic = self._section("SHT_DYNAMIC")
        return list(dynamic.iter_tags(kind)) if dynamic else []

    def _symbols(self) -> Iterator[Any]:
        table = self._section("SHT_DYNSYM")
        return table.iter_symbols() if table else iter(())

    @property
    def machine(self) -> str:
        """The architecture: `x86_64`, `aarch64`, or else ELF's name for it, such as `EM_386`."""
        name = str(self._file["e_machine"])
        return _MACHINES.get(name, name)

    @property
    def sections(self) -> list[tuple[str, int, int]]:
        """The name, address and size of each."""
        return [(s.name, s["sh_addr"], s["sh_size"]) for s in self._file.iter_sections()]

    @cached_property
    def soname(self) -> str:
        return next((tag.soname for tag in self._tags("DT_SONAME")), self.path.name)

    @cached_property
    def needed(self) -> list[str]:
        return [tag.needed for tag in self._tags("DT_NEEDED")]

    @property
    def needed_versions(self) -> list[tuple[str, str]]:
        """Each library with a symbol version that is asked of it."""
        table = self._section("SHT_GNU_verneed")
        needs = table.iter_versions() if table else ()
        return [(need.name, version.name) for need, versions in needs for version in versions]

    @property
    def run_path(self) -> str:
        old = [tag.rpath for tag in self._tags("DT_RPATH")]
        return ":".join([*old, *(tag.runpath for tag in self._tags("DT_RUNPATH"))])

    @cached_property
    def exports(self) -> frozenset[str]:
        return frozenset(s.name for s in self._symbols() if s["st_shndx"] != "SHN_UNDEF")

    @cached_property
    def imports(self) -> frozenset[str]:
        """The symbols of oneDNN that it cannot do without."""
        symbols = self._symbols()
        # A framework defines 100,000 symbols. Those that it lacks stand before the hashed ones.
        if self.is_large and (hashed := self._section("SHT_GNU_HASH")):
            symbols = islice(symbols, hashed.params["symoffset"])
        return frozenset(
            symbol.name
            for symbol in symbols
            if symbol["st_shndx"] == "SHN_UNDEF"
            and symbol["st_info"]["bind"] != "STB_WEAK"
            and symbol.name.startswith(OF_ONEDNN)
        )

    @property
    def is_large(self) -> bool:
        table = self._section("SHT_DYNSYM")
        return bool(table) and table.num_symbols() > 5000

    def content_of(self, name: str) -> bytes | None:
        section = self._file.get_section_by_name(name)
        return None if section is None else bytes(section.data())

    def _definition(self, name: str) -> Any:
        if hashed := self._section("SHT_GNU_HASH"):
            symbol = hashed.get_symbol(name)
        else:
            symbol = next((each for each in self._symbols() if each.name == name), None)
        return symbol if symbol and symbol["st_shndx"] != "SHN_UNDEF" else None

    @property
    def holds_onednn(self) -> bool:
        return self._definition("dnnl_version") is not None

    def _read(self, address: int, size: int) -> bytes:
        for offset in self._file.address_offsets(address):
            self._file.stream.seek(offset)
            return bytes(self._file.stream.read(size))
        return b""

    def identity(self) -> Identity:
        """The library may need a newer C library than this machine's, so it is never called."""
        if not (function := self._definition("dnnl_version")):
            raise InputError(
                f"{self.path} is not oneDNN: it does not export dnnl_version",
                "Name the libdnnl.so that the program loads. `ldd PROGRAM` shows it.",
            )
        code = self._read(function["st_value"], function["st_size"])
        before, found, after = code.partition(_LOAD_ADDRESS)
        if self._file["e_machine"] != "EM_X86_64" or not found:
            raise InputError(
                f"cannot read the release from the {self._file['e_machine']} code of {self.path}",
                "Give --onednn, --soname, --threading and --stubs in place of --like.",
            )
        following = function["st_value"] + len(before + found) + 4
        address = following + int.from_bytes(after[:4], "little", signed=True)
        *numbers, cpu, gpu = _VERSION.unpack(self._read(address, _VERSION.size))
        return Identity(".".join(map(str, numbers)), cpu, gpu)


@contextmanager
def opened(path: Path) -> Iterator[Binary]:
    try:
        with path.open("rb") as stream:
            yield Binary(path, ELFFile(stream))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}", "Check the path.") from error
    except (ELFError, struct.error) as error:
        raise InputError(
            f"{path} is not a whole ELF executable or shared library: {error}",
            "Name the file itself, not a script, an archive or a linker script that leads to it.",
        ) from error
