"""A plan as the build files of an export see it: sets of flags, and the parts that use them."""

import posixpath
import re
import shlex
from collections import Counter
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from onednn_config.export import flag_table
from onednn_config.export.flag_table import Row
from onednn_config.machine import sycl
from onednn_config.plan.commands import TREE
from onednn_config.plan.plan import Plan, Unit
from onednn_config.plan.unity.roles import ROLES
from onednn_config.selection.model import Resolution
from onednn_config.util import paths

LEAST_STANDARD = 14
"""In C++14 Xbyak's registers are constants. Before, each object has 5 kB of code to set them."""
_DEFAULT_STANDARD = 17
"""Upstream's CMake passes no flag if the compiler's own standard is the one that it needs."""
_OF_THE_BUILD = re.compile(r"-D(DNNL_DLL|NDEBUG|_FORTIFY_SOURCE)")
"""The parent's build type and library type decide these."""
_INSTRUMENTING = re.compile(r"-f(no-)?sanitize(?!-blacklist).*|--coverage")
"""What upstream passes for its options USE_CLANG_SANITIZER and CODE_COVERAGE."""


@dataclass(frozen=True)
class FlagSet:
    """What a unit is compiled with, beside the table of flags and its options' macros."""

    role: str
    defines: tuple[str, ...]
    includes: tuple[str, ...]
    config_header: str
    precompiled: tuple[str, ...]
    has_device_code: bool

    @property
    def name(self) -> str:
        return f"{self.role}_{paths.digest(self)[:8]}"

    @property
    def view(self) -> str:
        """The include folder that holds `config_header`."""
        return f"config/{paths.digest(self.config_header)[:8]}"


@dataclass(frozen=True)
class Part:
    """The units of a component that one target compiles, by the file that each is compiled from."""

    name: str
    flags: FlagSet
    is_cxx: bool
    units: dict[str, Unit] = field(default_factory=dict)


@dataclass(frozen=True)
class Layout:
    parts: list[Part]
    """The one with the largest unit first, which is the best order to compile them in."""
    compiling: list[Row]
    linking: list[Row]
    standard: int
    machine_flags: list[str]
    """Upstream's own for the architecture, unless the selection sets ONEDNN_ARCH_OPT_FLAGS."""
    packages: list[str]
    """As CMake names them."""
    blas: tuple[str, ...]
    """A row of `flag_table.BLAS_VENDORS`, or nothing."""
    libraries: list[str]
    """The flags that link to `packages` and `blas`."""

    @property
    def units(self) -> dict[str, Unit]:
        return {file: unit for part in self.parts for file, unit in part.units.items()}

    @property
    def includes(self) -> list[str]:
        """The folders of the tree that any part searches. Those that all search come first."""
        lists = sorted({part.flags.includes for part in self.parts}, key=lambda f: (len(f), f))
        return list(dict.fromkeys(f for folders in lists for f in folders if f[0] != "/"))

    @property
    def link_order(self) -> list[Part]:
        """The first copy of an inline function wins, so the fastest role comes first."""
        return sorted(self.parts, key=lambda part: (ROLES.index(part.flags.role), part.name))


def of(plan: Plan, resolution: Resolution) -> Layout:
    selection, options = resolution.selection, dict(resolution.selection.options)
    flags = sorted({flag for unit in plan.units for flag in unit.flags})
    # Reversed, so that -fsanitize comes before the -fno-sanitize that limits it.
    instrumenting = " ".join(reversed([*filter(_INSTRUMENTING.fullmatch, flags)]))
    own = [Row(instrumenting, for_users=True)] if instrumenting else []

    def rows(table: tuple[Row, ...]) -> list[Row]:
        kept = (row for row in table if not (row.unless and row.unless in instrumenting))
        return [row for row in kept if row.applies(resolution)] + own

    standards = (
        int(found[1]) for flag in flags if (found := re.match(r"-std=\w+\+\+(\d\d)", flag))
    )
    asked = options.get("ONEDNN_ARCH_OPT_FLAGS", "HostOpts")
    usual = resolution.target.architecture.baseline_flags
    is_used = {
        "Threads": True,
        "OpenMP": resolution.has_cpu and selection.threading == "openmp",
        "TBB": resolution.has_cpu and selection.threading == "tbb",
        # Newer releases load OpenCL at run time.
        "OpenCL": any("OpenCL" in library for library in plan.libraries),
        "SYCL": "sycl" in resolution.optional_apis,
        "ACL": selection.compute_library == "acl",
    }
    packages = [name for name in is_used if is_used[name]]
    runtime = {"OpenMP": f"-l:{resolution.openmp_runtime}"} if resolution.openmp_runtime else {}
    libraries = [(flag_table.LINK_FLAG_OF | runtime)[name] for name in packages]
    blas = flag_table.BLAS_VENDORS.get(options.get("ONEDNN_BLAS_VENDOR", ""), ())
    return Layout(
        parts=_parts(plan, set(options.values())),
        compiling=rows(flag_table.COMPILING),
        linking=rows(flag_table.LINKING),
        standard=max(LEAST_STANDARD, max(standards, default=_DEFAULT_STANDARD)),
        machine_flags=list(usual) if asked == "HostOpts" else shlex.split(asked),
        packages=packages,
        blas=blas,
        libraries=[*libraries, *blas[2:], *(["-ldl"] if resolution.target.is_elf else [])],
    )


def _parts(plan: Plan, option_values: set[str]) -> list[Part]:
    stems = Counter[str]()
    files = {}
    for unit in sorted(plan.units, key=lambda unit: unit.sources):
        first = PurePosixPath(unit.sources[0])
        stems[first.stem] += 1
        number = f"_{stems[first.stem]}" if stems[first.stem] > 1 else ""
        files[unit] = f"units/{first.stem}{number}.cpp" if first.suffix == ".cpp" else str(first)
    parts: dict[tuple[str, FlagSet, bool], Part] = {}
    names = Counter[str]()
    for unit in plan.units:
        key = unit.component, _flag_set(unit, option_values), files[unit].endswith(".cpp")
        if key not in parts:
            name = re.sub(r"\W", "_", unit.component.lower()) + f".{unit.role}"
            names[name] += 1
            parts[key] = Part(name + (f"{names[name]}" if names[name] > 1 else ""), *key[1:])
        parts[key].units[files[unit]] = unit
    return list(parts.values())


def _flag_set(unit: Unit, option_values: set[str]) -> FlagSet:
    """A folder outside the tree is this machine's, and stays only if an option names it."""
    folders = (flag[2:] for flag in unit.flags if flag.startswith("-I"))
    kept = (f for f in folders if f.startswith(f"{TREE}/") or f in option_values)
    return FlagSet(
        role=unit.role,
        defines=tuple(f[2:] for f in unit.flags if f[:2] == "-D" and not _OF_THE_BUILD.match(f)),
        includes=tuple(dict.fromkeys(posixpath.normpath(f.removeprefix(f"{TREE}/")) for f in kept)),
        config_header=unit.config_header,
        precompiled=unit.precompiled,
        has_device_code=sycl.DEVICE_PASS in unit.flags,
    )
