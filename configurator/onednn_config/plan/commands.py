"""How upstream's own CMake compiles and links this selection."""

import re
from dataclasses import dataclass
from pathlib import Path

_OTHER_TARGETS = ("DNNL_AARCH64", "DNNL_PPC64", "DNNL_S390X", "DNNL_RV64", "_WIN32")


@dataclass(frozen=True)
class Command:
    source: str
    """Relative to the tree's root; absolute if upstream's build generates it."""
    flags: tuple[str, ...]
    """The compiler and its arguments, without files, warnings or the generated include folder."""

    @property
    def is_generated(self) -> bool:
        return self.source.startswith("/")

    @property
    def is_scanned(self) -> bool:
        """C, assembly and generated sources are few and small, and always compiled."""
        return self.source.endswith(".cpp") and not self.is_generated


@dataclass(frozen=True)
class Upstream:
    commands: tuple[Command, ...]
    link_flags: tuple[str, ...]
    libraries: tuple[str, ...]
    headers: dict[str, str]
    """The generated public headers by file name, dnnl_config.h among them."""

    @property
    def config_header(self) -> str:
        return self.headers["dnnl_config.h"]

    @property
    def undefined_macros(self) -> frozenset[str]:
        switched_off = re.findall(r"/\* #undef (\w+) \*/", self.config_header)
        return frozenset((*_OTHER_TARGETS, *switched_off))

    def include_folders(self, root: Path) -> list[str]:
        """The folders of the tree that any command searches, relative to `root`."""
        prefix = f"-I{root}/"
        flags = (flag for command in self.commands for flag in command.flags)
        return list(dict.fromkeys(f.removeprefix(prefix) for f in flags if f.startswith(prefix)))
