"""Find the headers that hide others of the same name in the compiler's search path.

A compile cache checks the headers that a compile read last time. It does not notice a new header in
a folder that is searched earlier, and would serve the old object.
"""

import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from onednn_config.machine.toolchain import Toolchain
from onednn_config.util import process

_PACKAGED = ("/usr/include", "/usr/lib")
"""What these hide changes with each development package that is installed, none of which a build
reads. To count them would keep two machines from sharing their objects."""
_MAX_DEPTH = 8
"""Deeper than any name in an #include, and an end to a loop of links."""


def hiding_headers(tools: Toolchain, working_folder: Path) -> list[tuple[int, str]]:
    """Each with the place of its folder in the search path."""
    flags = shlex.split(tools.environment.get("CXXFLAGS", ""))
    asking = [*tools.compiler, *flags, "-E", "-v", "-x", "c++", "-"]
    said = process.run(asking, cwd=working_folder, env={"LC_ALL": "C"}).stderr
    listed = said.partition("search starts here:")[2].partition("End of search list")[0]
    folders = [working_folder / line[1:] for line in listed.splitlines() if line.startswith(" ")]
    return [
        (place, name)
        for place, folder in enumerate(folders)
        if not os.path.normpath(folder).startswith(_PACKAGED)
        for name in sorted(_also_in(folder, folders[place + 1 :], _MAX_DEPTH))
    ]


def _also_in(folder: Path, others: list[Path], depth: int) -> Iterator[str]:
    with suppress(OSError):  # The compiler cannot read it either.
        for entry in folder.iterdir():
            twins = [other / entry.name for other in others if (other / entry.name).exists()]
            if twins and entry.is_file():
                yield entry.name
            elif twins and depth:
                yield from (f"{entry.name}/{name}" for name in _also_in(entry, twins, depth - 1))
