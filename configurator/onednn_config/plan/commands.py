"""How upstream's own CMake would compile and link this selection.

The planner starts from these commands, so that the list of sources and their flags are always the
release's own.
"""

import re
from dataclasses import dataclass

TREE = "tree"
"""The name of the link through which commands reach the source tree.

No command then holds a path of this machine, so objects can be shared between folders.
"""
GENERATED = "generated/"


@dataclass(frozen=True)
class Command:
    """How upstream compiles one source."""

    source: str
    """The path from the tree's root, or under `GENERATED` if the build generates the source."""
    flags: tuple[str, ...]
    """The compiler and its arguments, without files, warnings or the generated include folder."""
    text: str | None = None
    """The text of a generated source, or None for a file of the tree."""

    @property
    def is_generated(self) -> bool:
        return self.text is not None

    @property
    def is_scanned(self) -> bool:
        """Whether the source is read by `scan`, and compiled only if something needs it.

        C, assembly and generated sources are few and small, so they are compiled without that test.
        """
        return self.source.endswith(".cpp") and not self.is_generated


@dataclass(frozen=True)
class Upstream:
    """What configuring upstream's CMake gave for one selection."""

    commands: tuple[Command, ...]
    libraries: tuple[str, ...]
    headers: dict[str, str]
    """The generated public headers by file name, dnnl_config.h among them."""
    options: dict[str, str]
    """The value of each declared CMake option, by its `ONEDNN_` name."""

    @property
    def config_header(self) -> str:
        return self.headers["dnnl_config.h"]

    @property
    def undefined_macros(self) -> frozenset[str]:
        return frozenset(re.findall(r"/\* #undef (\w+) \*/", self.config_header))

    @property
    def experiments(self) -> frozenset[str]:
        """The `DNNL_EXPERIMENTAL*` macros that are on.

        The scanner needs them to pick one branch of an `#if`. Both branches may open the same
        namespace, and reading both would put the rest of the file in the wrong scope.
        """
        return frozenset(re.findall(r"^#define (DNNL_EXPERIMENTAL\w*)$", self.config_header, re.M))

    @property
    def include_folders(self) -> list[str]:
        """The folders of the tree that any command searches."""
        prefix = f"-I{TREE}/"
        flags = (flag for command in self.commands for flag in command.flags)
        return list(dict.fromkeys(f.removeprefix(prefix) for f in flags if f.startswith(prefix)))
