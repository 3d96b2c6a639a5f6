"""The machines that a target's library can be run on here: this one, or its emulator's."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from onednn_config.machine import compilers
from onednn_config.machine.target import Target
from onednn_config.util import cache, paths, process
from onednn_config.util.errors import FailedError, InputError

_QEMU_ROOT = "QEMU_LD_PREFIX"
_QEMU_CPU = "QEMU_CPU"
_WINDOWS_RUNTIMES = (
    "libstdc++-6.dll",
    "libgcc_s_seh-1.dll",
    "libgomp-1.dll",
    "libwinpthread-1.dll",
)


class NoEmulatorError(InputError):
    """The library can only be run on its own device."""


@dataclass(frozen=True)
class Machine:
    title: str = ""
    """Empty for this one."""
    isa: str = ""
    """Its step of the ladder, if that is known."""
    emulator: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()
    bridge: str = ""
    cpuid: Mapping[str, Sequence[int]] | None = None
    """What a simulated CPU answers."""

    @property
    def job(self) -> dict[str, object]:
        """What a child needs to load a library there."""
        if self.cpuid:
            return {"cpuid": self.cpuid}
        return {"bridge": [*self.emulator, self.bridge]} if self.emulator else {}


HERE = Machine()


def require_emulator(target: Target) -> str:
    if found := next(filter(None, map(shutil.which, target.emulator.programs)), None):
        return found
    raise NoEmulatorError(
        f"a library for {target.title} cannot be run here without {target.emulator.programs[0]}",
        f"Install it with `sudo apt-get install {target.emulator.package}`, or run "
        "`onednn-config verify` on the device.",
    )


def acl_folder() -> Path | None:
    """Where upstream's CMake finds the Arm Compute Library, which no loader knows of."""
    root = os.environ.get("ACL_ROOT_DIR")
    folders = (Path(root, name).absolute() for name in ("lib", "build", "")) if root else ()
    return next((each for each in folders if (each / "libarm_compute.so").exists()), None)


def _surroundings(target: Target, compiler: tuple[str, ...]) -> dict[str, str]:
    """Where the emulator finds the run-time libraries that came with the compiler."""

    def folder_of(name: str) -> Path:
        found = process.run([*compiler, f"-print-file-name={name}"]).stdout.strip()
        return Path(found).resolve().parent

    if target.is_elf:
        folders = [folder] if (folder := acl_folder()) else []
        if not (root := os.environ.get(_QEMU_ROOT)):  # The device's own, if the user has it.
            root = str(folder_of("libc.so.6").parent)
            folders += map(folder_of, ("libstdc++.so", "libc.so.6"))
        search = f"LD_LIBRARY_PATH={':'.join(map(str, folders))}"
        return {_QEMU_ROOT: root, "QEMU_SET_ENV": search}
    return {
        "WINEPATH": ";".join(sorted({str(folder_of(name)) for name in _WINDOWS_RUNTIMES})),
        # The user's own Wine set-up is left alone.
        "WINEPREFIX": str(cache.claim(paths.cache_dir() / "drivers/wine")),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml,winedbg.exe,winemenubuilder.exe=",
    }


@contextmanager
def machines(target: Target) -> Iterator[list[Machine]]:
    """Narrowest first. QEMU's own variable puts one CPU in place of the usual ones."""
    if target.is_native:
        yield [HERE]
        return
    emulator = require_emulator(target)
    compiler = compilers.compiler_for(target)
    variables = tuple(_surroundings(target, compiler).items())
    with tempfile.TemporaryDirectory(prefix="onednn-config-") as scratch:
        bridge, code = str(Path(scratch, "bridge.exe")), Path(__file__).with_name("bridge.c")
        linking = ["-ldl"] if target.is_elf else []
        done = process.run([*compiler, "-x", "c", str(code), "-o", bridge, *linking])
        if done.returncode:
            raise FailedError(f"{compiler[0]} cannot compile {code}", done.stderr[-1000:])
        cpus = target.emulator.cpus
        if target.is_elf and os.environ.get(_QEMU_CPU):
            cpus = (("", os.environ[_QEMU_CPU]),)
        name = Path(emulator).name
        yield [
            Machine(isa or cpu or name, isa, (emulator,), (*variables, (_QEMU_CPU, cpu)), bridge)
            for isa, cpu in cpus
        ]
