"""A plan as the build files of an export see it: components, their files, and common flags."""

import re
import shlex
from collections import Counter
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from onednn_config.machine import sycl
from onednn_config.plan.commands import TREE
from onednn_config.plan.plan import Plan
from onednn_config.plan.scan.components import CORE
from onednn_config.selection.model import Resolution

_OF_THE_BUILD = re.compile(r"-D(DNNL_DLL|NDEBUG|_FORTIFY_SOURCE)")
"""The parent's build type and library type decide these."""
_PACKAGES = {
    "openmp": ("OpenMP",),
    "tbb": ("TBB",),
    "acl": ("ACL",),
    "opencl": ("OpenCL",),
    "sycl": ("OpenCL", "SYCL"),
}


@dataclass(frozen=True)
class Component:
    name: str
    """As a target's name."""
    files: dict[str, str] = field(default_factory=dict)
    """Each with its role. C and assembly have none."""
    needs: list[str] = field(default_factory=list)
    device_code: list[str] = field(default_factory=list)
    """The files that hold SYCL kernels."""


@dataclass(frozen=True)
class Layout:
    components: list[Component]
    """Each after those that it needs."""
    units: dict[str, str]
    """The texts of the files that are compiled."""
    defines: list[str]
    includes: list[str]
    packages: list[str]
    """As CMake names them."""
    machine_flags: list[str]
    """Upstream's own for the architecture, unless the selection sets ONEDNN_ARCH_OPT_FLAGS."""


def target_name(component: str) -> str:
    return re.sub(r"\W", "_", component.lower())


def of(plan: Plan, resolution: Resolution) -> Layout:
    components = {unit.component: Component(target_name(unit.component)) for unit in plan.units}
    units, taken = {}, Counter[str]()
    for unit in sorted(plan.units, key=lambda unit: unit.sources):
        first = PurePosixPath(unit.sources[0])
        if first.suffix != ".cpp":
            components[unit.component].files.update(dict.fromkeys(unit.sources, ""))
            continue
        taken[first.stem] += 1
        number = f"_{taken[first.stem]}" if taken[first.stem] > 1 else ""
        path = f"units/{unit.role}/{first.stem}{number}.cpp"
        units[path] = unit.skeleton.replace('#include "', '#include "../../')
        components[unit.component].files[path] = unit.role
        if sycl.DEVICE_PASS in unit.flags:
            components[unit.component].device_code.append(path)
    flags = dict.fromkeys(flag for unit in _in_order(plan) for flag in unit)
    includes = (f.removeprefix(f"-I{TREE}/") for f in flags if f.startswith(f"-I{TREE}/"))
    selection = resolution.selection
    threading = _PACKAGES.get(selection.threading, ()) if resolution.has_cpu else ()
    on_gpu = _PACKAGES[selection.gpu_runtime] if resolution.has_gpu else ()
    return Layout(
        _without_cycles(components, plan),
        units,
        sorted(f[2:] for f in flags if f.startswith("-D") and not _OF_THE_BUILD.match(f)),
        list(dict.fromkeys(re.sub(r"[^/.]+/\.\./", "", each) for each in includes)),
        ["Threads", *threading, *on_gpu, *_PACKAGES.get(selection.compute_library, ())],
        _machine_flags(resolution),
    )


def _machine_flags(resolution: Resolution) -> list[str]:
    asked = dict(resolution.selection.options).get("ONEDNN_ARCH_OPT_FLAGS", "HostOpts")
    usual = resolution.target.architecture.baseline_flags
    return list(usual) if asked == "HostOpts" else shlex.split(asked)


def _in_order(plan: Plan) -> list[tuple[str, ...]]:
    """The units' flags, shortest first, so that the folders that all search come first."""
    return sorted({u.flags + u.options for u in plan.units}, key=lambda flags: (len(flags), flags))


def _without_cycles(components: dict[str, Component], plan: Plan) -> list[Component]:
    """The core calls the lists, which call the core. Neither build system allows that."""
    done: dict[str, Component] = {}
    entered = set()

    def visit(name: str) -> None:
        entered.add(name)
        for one, other in plan.dependencies if name != CORE else ():
            if one == name and other in components:
                if other not in entered:
                    visit(other)
                if other in done:
                    components[name].needs.append(done[other].name)
        done[name] = components[name]

    for name in sorted(components, key=lambda name: (name != CORE, name)):
        if name not in entered:
            visit(name)
    return list(done.values())
