"""What a library needs of the system that loads it, and whether a manylinux wheel can hold it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from onednn_config.builder.request import Request
from onednn_config.machine import binaries, elf
from onednn_config.machine.target import OPENMP_LIBRARY
from onednn_config.machine.toolchain import PORTABLE_GLIBC
from onednn_config.util import process
from onednn_config.util.journal import Journal

_OPENMP = re.compile(rf"{OPENMP_LIBRARY.pattern}|libgomp-1\.dll")
NEWEST_VERSIONS = {
    17: {"GLIBCXX": "3.4.19", "CXXABI": "1.3.7", "GCC": "4.8.0"},
    24: {"GLIBCXX": "3.4.22", "CXXABI": "1.3.10", "GCC": "4.8.0"},
    28: {"GLIBCXX": "3.4.24", "CXXABI": "1.3.11", "GCC": "7.0.0"},
    31: {"GLIBCXX": "3.4.28", "CXXABI": "1.3.12", "GCC": "7.0.0"},
    34: {"GLIBCXX": "3.4.29", "CXXABI": "1.3.13", "GCC": "7.0.0"},
    35: {"GLIBCXX": "3.4.30", "CXXABI": "1.3.13", "GCC": "12.0.0"},
    39: {"GLIBCXX": "3.4.33", "CXXABI": "1.3.15", "GCC": "14.0.0"},
}
"""For manylinux_2_N, the newest symbol versions that it promises. A test holds it to auditwheel."""
_ON_EVERY_SYSTEM = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so|ld-linux")


def is_on_every_system(library: str) -> bool:
    return bool(_ON_EVERY_SYSTEM.match(library))


def _number(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


@dataclass(frozen=True)
class Needs:
    libraries: Mapping[str, Mapping[str, str]]
    """Each with the newest version that is asked of it, by series: {'GLIBC': '2.34'}."""
    run_path: str = ""

    def newest(self, series: str) -> str | None:
        asked = (versions[series] for versions in self.libraries.values() if series in versions)
        return max(asked, key=_number, default=None)

    def beyond(self, limits: Mapping[str, str]) -> list[str]:
        """The symbol versions that are newer than `limits` has for their series."""
        return [
            f"{series}_{version}"
            for series, limit in limits.items()
            if (version := self.newest(series)) and _number(version) > _number(limit)
        ]

    @property
    def openmp(self) -> str | None:
        return next(filter(_OPENMP.match, self.libraries), None)

    def as_data(self) -> dict[str, object]:
        return {
            "glibc": self.newest("GLIBC"),
            "glibcxx": self.newest("GLIBCXX"),
            "openmp": self.openmp,
            "libraries": self.libraries,
            "run_path": self.run_path,
        }


def of(library: Path) -> Needs:
    with binaries.opened(library) as binary:
        libraries: dict[str, dict[str, str]] = {name: {} for name in binary.needed}
        if not isinstance(binary, elf.Binary):
            return Needs(libraries)
        for name, version in binary.needed_versions:
            if numbered := re.fullmatch(r"(\w+)_([\d.]+)", version):
                known = libraries.setdefault(name, {})
                known[numbered[1]] = max(known.get(numbered[1], "0"), numbered[2], key=_number)
        in_order = {name: dict(sorted(asked.items())) for name, asked in libraries.items()}
        return Needs(in_order, binary.run_path)


def summary(needs: Needs) -> str:
    parts = [f"glibc {glibc}"] if (glibc := needs.newest("GLIBC")) else []
    if glibcxx := needs.newest("GLIBCXX"):
        parts.append(f"libstdc++ with GLIBCXX_{glibcxx}")
    for name in needs.libraries:
        if not is_on_every_system(name):
            parts.append(f"{name} for OpenMP" if name == needs.openmp else name)
    folders = ", ".join(folder for folder in needs.run_path.split(":") if folder.startswith("/"))
    elsewhere = f"; it looks for them in {folders}" if folders else ""
    return f"needs {', '.join(parts)}{elsewhere}"


def beyond_manylinux(needs: Needs) -> list[str]:
    """What a manylinux_2_28 system may lack, but for OpenMP, which the wheel can bring."""
    limits = {"GLIBC": "{}.{}".format(*PORTABLE_GLIBC), **NEWEST_VERSIONS[PORTABLE_GLIBC[1]]}
    others = (name for name in needs.libraries if not is_on_every_system(name))
    return [*needs.beyond(limits), *(name for name in others if name != needs.openmp)]


def prepare_wheel(request: Request, needs: Needs, built: Path, journal: Journal) -> str:
    """The manylinux tag that `built` has earned, once its OpenMP runtime is beside it, or ''."""
    tools, target = request.toolchain, request.resolution.target
    if not (request.wheel and tools.has_old_glibc) or request.static:
        return ""
    beyond, runtime = beyond_manylinux(needs), None
    if needs.openmp:
        asking = [*tools.compiler, f"-print-file-name={needs.openmp}"]
        runtime = Path(tools.openmp_library or process.run(asking).stdout.strip())
        beyond += beyond_manylinux(of(runtime)) if runtime.is_absolute() else [needs.openmp]
    if beyond:
        way = "LDFLAGS=-static-libstdc++ removes the need for libstdc++."
        journal.note(f"The wheel is not manylinux, since it needs {', '.join(beyond)}. {way}")
        return ""
    if runtime:
        copy = built.absolute() / target.shared_folder / runtime.name
        journal.run([tools.binutils["strip"], "-o", str(copy), str(runtime)], request.folder)
    return "manylinux_{}_{}_".format(*PORTABLE_GLIBC) + target.architecture.machines[0]
