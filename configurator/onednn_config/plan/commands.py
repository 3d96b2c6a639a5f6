"""How upstream's own CMake compiles and links this selection."""

import re
from dataclasses import dataclass

TREE = "tree"
"""The link through which commands reach the source, so that none holds a path of this machine."""
GENERATED = "generated/"


@dataclass(frozen=True)
class Command:
    source: str
    """Relative to the tree's root, or under GENERATED if upstream's build generates it."""
    flags: tuple[str, ...]
    """The compiler and its arguments, without files, warnings or the generated include folder."""
    text: str | None = None
    """Of a generated source."""

    @property
    def is_generated(self) -> bool:
        return self.text is not None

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
    options: dict[str, str]
    """Each declared option's value, by its ONEDNN_ name."""

    @property
    def config_header(self) -> str:
        return self.headers["dnnl_config.h"]

    @property
    def undefined_macros(self) -> frozenset[str]:
        return frozenset(re.findall(r"/\* #undef (\w+) \*/", self.config_header))

    @property
    def experiments(self) -> frozenset[str]:
        """The macros of those that are on. Both branches of one may open the same namespace."""
        return frozenset(re.findall(r"^#define (DNNL_EXPERIMENTAL\w*)$", self.config_header, re.M))

    @property
    def include_folders(self) -> list[str]:
        """The folders of the tree that any command searches."""
        prefix = f"-I{TREE}/"
        flags = (flag for command in self.commands for flag in command.flags)
        return list(dict.fromkeys(f.removeprefix(prefix) for f in flags if f.startswith(prefix)))
