"""What an executable or a shared library says about oneDNN, read without loading it."""

import os
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cached_property, wraps
from itertools import islice
from pathlib import Path
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from elftools.elf.elffile import ELFFile

from onednn_config.util.errors import InputError

OF_ONEDNN = ("dnnl_", "_ZN4dnnl4impl", "_ZNK4dnnl4impl", "_ZTVN4dnnl4impl", "_ZTIN4dnnl4impl")
_LOAD_ADDRESS = b"\x48\x8d\x05"
"""x86-64's `lea rax, [rip + ...]`, with which dnnl_version returns its constant."""
_VERSION = struct.Struct("<3i4x8x2I")
_MACHINES = {"EM_X86_64": "x86_64", "EM_AARCH64": "aarch64"}
_MAX_VERSIONS = 2**15
"""A symbol's version is a 15-bit index, so a longer list of versions runs in a circle."""

_P = ParamSpec("_P")
_T = TypeVar("_T")


class Identity(NamedTuple):
    """What dnnl_version() returns. The runtimes are DNNL_RUNTIME_ values."""

    release: str
    cpu_runtime: int
    gpu_runtime: int


@contextmanager
def reading(path: Path, kind: str, hint: str) -> Iterator[None]:
    """Turn a parser's failure into an InputError. Keep all other code out of this block."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        # The parsers trust a file's numbers, so damage can show as any kind of exception.
        detail = str(error)[:200] or type(error).__name__
        shown = detail if detail.isprintable() else ascii(detail)
        raise InputError(f"{path} is not a whole {kind}: {shown}", hint) from error


def _reading_elf(path: Path) -> AbstractContextManager[None]:
    return reading(
        path,
        "ELF executable or shared library",
        "Name the file itself, not a script, an archive or a linker script that leads to it. "
        "If the file is damaged, copy it again.",
    )


def _parses(
    method: Callable[Concatenate["Binary", _P], _T],
) -> Callable[Concatenate["Binary", _P], _T]:
    """For each public member of Binary: pyelftools reads a part only when it is asked for."""

    @wraps(method)
    def guarded(binary: "Binary", /, *args: _P.args, **keywords: _P.kwargs) -> _T:
        with _reading_elf(binary.path):
            return method(binary, *args, **keywords)

    return guarded


class Binary:
    def __init__(self, path: Path, file: Any) -> None:
        self.path, self._file = path, file
        self._size = os.fstat(file.stream.fileno()).st_size

    def _section(self, kind: str) -> Any:
        return next(self._file.iter_sections(kind), None)

    def _tags(self, kind: str) -> list[Any]:
        dynamic = self._section("SHT_DYNAMIC")
        return list(dynamic.iter_tags(kind)) if dynamic else []

    def _symbols(self) -> Iterator[Any]:
        table = self._section("SHT_DYNSYM")
        return table.iter_symbols() if table else iter(())

    @property
    @_parses
    def machine(self) -> str:
        """The architecture: `x86_64`, `aarch64`, or else ELF's name for it, such as `EM_386`."""
        name = str(self._file["e_machine"])
        return _MACHINES.get(name, name)

    @property
    @_parses
    def sections(self) -> list[tuple[str, int, int]]:
        """The name, address and size of each."""
        return [(s.name, s["sh_addr"], s["sh_size"]) for s in self._file.iter_sections()]

    @cached_property
    @_parses
    def soname(self) -> str:
        return next((tag.soname for tag in self._tags("DT_SONAME")), self.path.name)

    @cached_property
    @_parses
    def needed(self) -> list[str]:
        return [tag.needed for tag in self._tags("DT_NEEDED")]

    @property
    @_parses
    def needed_versions(self) -> list[tuple[str, str]]:
        """Each library with a symbol version that is asked of it."""
        table = self._section("SHT_GNU_verneed")
        needs = table.iter_versions() if table else ()
        pairs = []
        for count, (need, versions) in enumerate(needs):
            pairs += [(need.name, version.name) for version in versions]
            if max(count, len(pairs)) > _MAX_VERSIONS:
                raise ValueError("its list of symbol versions has no end")
        return pairs

    def search_folders(self) -> list[Path]:
        """Its run path, with $ORIGIN filled in."""
        home, entries = self.path.resolve().parent, filter(None, self.run_path.split(":"))
        parts = (re.subn(r"^\$(ORIGIN|\{ORIGIN\})/?", "", entry) for entry in entries)
        return [home / rest if is_from_home else Path(rest) for rest, is_from_home in parts]

    @property
    @_parses
    def run_path(self) -> str:
        old = [tag.rpath for tag in self._tags("DT_RPATH")]
        return ":".join([*old, *(tag.runpath for tag in self._tags("DT_RUNPATH"))])

    @cached_property
    @_parses
    def exports(self) -> frozenset[str]:
        return frozenset(s.name for s in self._symbols() if s["st_shndx"] != "SHN_UNDEF")

    @cached_property
    @_parses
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
    @_parses
    def is_large(self) -> bool:
        table = self._section("SHT_DYNSYM")
        return bool(table) and table.num_symbols() > 5000

    @_parses
    def content_of(self, name: str) -> bytes | None:
        section = self._file.get_section_by_name(name)
        if section is None:
            return None
        # pyelftools would allocate whatever size a damaged header states.
        if section.data_size > self._size:
            raise ValueError(f"its section {name} is larger than the file")
        return bytes(section.data())

    def _definition(self, name: str) -> Any:
        if hashed := self._section("SHT_GNU_HASH"):
            symbol = hashed.get_symbol(name)
        else:
            symbol = next((each for each in self._symbols() if each.name == name), None)
        return symbol if symbol and symbol["st_shndx"] != "SHN_UNDEF" else None

    @property
    @_parses
    def holds_onednn(self) -> bool:
        return self._definition("dnnl_version") is not None

    @property
    def is_onednn(self) -> bool:
        """Whether it is oneDNN and nothing else, so that another library can take its place."""
        return self.holds_onednn and "dnn" in self.soname

    @property
    @_parses
    def defined_versions(self) -> set[str]:
        """The symbol versions that it offers, such as GLIBC_2.34."""
        table = self._section("SHT_GNU_verdef")
        versions = islice(table.iter_versions(), _MAX_VERSIONS) if table else ()
        return {next(names).name for _, names in versions}

    @_parses
    def place_of(self, name: str) -> tuple[int, int, int]:
        """A section's address, its offset in the file and its size. All are 0 if there is none."""
        section = self._file.get_section_by_name(name)
        if section is None or section["sh_type"] == "SHT_NOBITS":
            return 0, 0, 0
        offset, size = (min(section[key], self._size) for key in ("sh_offset", "sh_size"))
        return section["sh_addr"], offset, size

    @_parses
    def read(self, address: int, size: int) -> bytes:
        """What the file puts at an address, or nothing."""
        for offset in self._file.address_offsets(address):
            self._file.stream.seek(offset)
            return bytes(self._file.stream.read(min(size, self._size)))
        return b""

    @_parses
    def identity(self) -> Identity:
        """The library may need a newer C library than this machine's, so it is never called."""
        if not (function := self._definition("dnnl_version")):
            raise InputError(
                f"{self.path} is not oneDNN: it does not export dnnl_version",
                "Name the libdnnl.so that the program loads. `ldd PROGRAM` shows it.",
            )
        code = self.read(function["st_value"], function["st_size"])
        if (address := _loaded_address(self.machine, code, function["st_value"])) is None:
            raise InputError(
                f"cannot read the release from the {self._file['e_machine']} code of {self.path}",
                "Give --onednn, --soname, --threading and --stubs in place of --like.",
            )
        *numbers, cpu, gpu = _VERSION.unpack(self.read(address, _VERSION.size))
        return Identity(".".join(map(str, numbers)), cpu, gpu)


def _loaded_address(machine: str, code: bytes, start: int) -> int | None:
    """The address that a function at `start` returns, if all it does is load a constant one."""
    before, found, after = code.partition(_LOAD_ADDRESS)
    if machine == "x86_64" and found:
        return start + len(before + found) + 4 + int.from_bytes(after[:4], "little", signed=True)
    if machine != "aarch64":
        return None
    import capstone

    # `adrp` gives the page, and each `add` a part of the offset.
    listing = capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM).disasm_lite(code, start)
    parts = [text for _, _, name, text in listing if name in ("adr", "adrp", "add")]
    return sum(int(text.rpartition(" ")[2].lstrip("#"), 0) for text in parts) or None


@contextmanager
def opened(path: Path) -> Iterator[Binary]:
    """A damaged file gives an InputError, here or when a member is read."""
    with ExitStack() as stack:
        try:
            stream = stack.enter_context(path.open("rb"))
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}", "Check the path.") from error
        with _reading_elf(path):
            binary = Binary(path, ELFFile(stream))
        yield binary
