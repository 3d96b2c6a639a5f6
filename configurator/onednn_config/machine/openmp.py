"""Link to the OpenMP runtime that the user's program loads, in place of the compiler's own.

Two runtimes in one process each start their own threads, and `omp_set_num_threads` reaches only
one of them. LLVM's and Intel's runtimes also have GNU's entry points, so gcc's code runs on all
three. clang's code does not run on GNU's.
"""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from onednn_config.util import process
from onednn_config.util.errors import InputError

_SEARCH_PATHS = ("LIBRARY_PATH", "LD_LIBRARY_PATH")


def locate(name: str, compiler: Sequence[str] = (), near: Iterable[Path] = ()) -> Path | None:
    """The file of the runtime called `name`: in one of `near`, a search path, or the system."""
    listed = (each for path in _SEARCH_PATHS for each in os.getenv(path, "").split(os.pathsep))
    folders = [*near, *map(Path, filter(None, listed))]
    places = [(folder / name).absolute() for folder in folders]
    if compiler:
        # The compiler answers with the bare name if it finds nothing.
        places.append(Path(process.run([*compiler, f"-print-file-name={name}"]).stdout.strip()))
    return next(
        (place for place in places if place.is_absolute() and _is_called(place, name)), None
    )


def _is_called(file: Path, name: str) -> bool:
    """Debian's `libiomp5.so` is a link to `libomp.so.5`, and a linker records the latter name."""
    from onednn_config.machine import elf

    with suppress(InputError), elf.opened(file) as library:
        return library.soname == name
    return False


def require(name: str, compiler: Sequence[str], near: Iterable[Path], *, is_clang: bool) -> Path:
    if is_clang and name.startswith("libgomp"):
        raise InputError(
            f"the library must use {name} for OpenMP, and clang's code does not run on that",
            "Build with gcc, or add --openmp-runtime auto to have two OpenMP runtimes.",
        )
    if not (found := locate(name, compiler, near)):
        raise InputError(
            f"the library must use {name} for OpenMP, and that file was not found",
            "Set LIBRARY_PATH to its folder, which `ldd` shows for your program. Or add "
            "--openmp-runtime auto to have two OpenMP runtimes.",
        )
    return found
