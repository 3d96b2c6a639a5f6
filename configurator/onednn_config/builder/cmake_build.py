"""Compile an export with CMake and Ninja, as any project that vendors it would.

The build folder is always new, and only the compile cache keeps objects. So the library is linked
from what is on the disk today, and nothing here has to know what may have changed since last time.
"""

import os
import re
import shlex
import sys
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from onednn_config.builder.request import Request
from onednn_config.machine import header_search, launcher, linkers
from onednn_config.plan.plan import Unit
from onednn_config.util import paths, process
from onednn_config.util.errors import FailedError
from onednn_config.util.journal import Journal

SOURCE, INSTALLED = "source", "installed"
"""In the build folder. With the export inside it, no compiler's command needs an absolute path."""
OBJECT = re.compile(r"CMakeFiles/dnnl_[\w.]+\.dir/(?:\./)?(\S+)\.o(?:bj)?")
"""An object's path, which holds that of its unit's file."""
_START_UP_COST = 15_000
"""What any unit costs, in characters of code, for the time left."""
_FINISHED = re.compile(r"\[\d+/\d+\] ")
_REDEFINED = re.compile(r"warning: .* redefined")
_UNUSABLE_HEADER = re.compile(r"\[-Winvalid-pch\]|\[-Wignored-gch\]")
_WENT_WITHOUT = " failed, so files were compiled without it: "
"""From cmake/export/launch.sh."""
_CMAKE_NAMES = {"nm": "NM", "strip": "STRIP", "objcopy": "OBJCOPY", "ar": "AR", "ld": "LINKER"}
_SETTLED = {
    "NINJA_STATUS": "[%f/%t] ",
    # The messages are read here. ccache would also keep the objects of each locale apart.
    "LC_ALL": "C",
    "LANG": "C.UTF-8",
    **dict.fromkeys(("LC_CTYPE", "LC_MESSAGES")),
    # With these, `cmake --install` would write somewhere else, or only make links.
    **dict.fromkeys(("DESTDIR", "CMAKE_INSTALL_MODE")),
}
"""The variables that a user's environment must not decide. None removes one."""
_UNGROUP = "Add --grouping none, which compiles each file alone, as upstream does."


def run(request: Request, units: Mapping[str, Unit], folder: Path, journal: Journal) -> None:
    """Build folder/SOURCE into folder/INSTALLED. `units` are by their files in the export."""
    for name, place in request.launcher.links:
        (folder / name).symlink_to(place)
    journal.expect(sum(unit.size + _START_UP_COST for unit in units.values()))
    printed: dict[Unit | None, list[str]] = defaultdict(list)
    current: Unit | None = None

    def on_line(line: str) -> None:
        nonlocal current
        if finished := _FINISHED.match(line):
            named = OBJECT.search(line)
            if current := named and units.get(named[1]):
                journal.advance(current.size + _START_UP_COST)
                line = finished[0] + current.label
            elif "Linking CXX shared" in line:
                journal.begin("linking")
        printed[current].append(line)
        journal.write(line)

    defines = (f"-D{name}={value}" for name, value in _defines(request).items())
    driver = str(Path(__file__).with_name("cmake_driver.py"))
    command = [sys.executable, "-P", driver, SOURCE, INSTALLED, str(request.jobs), *defines]
    variables = _variables(request, folder)
    code = process.stream(command, on_line, cwd=folder, env=variables, cancel=journal.cancel)
    _report_on_launcher(folder, [line for lines in printed.values() for line in lines], journal)
    for unit, lines in printed.items():
        if unit:
            _judge(unit, lines, request, journal)
    if code:
        raise _link_failure(printed[None], request, journal)


def _defines(request: Request) -> dict[str, str]:
    tools, through = request.toolchain, ";".join(request.launcher.command)
    return {
        **request.resolution.target.cmake_options,
        **{f"CMAKE_{_CMAKE_NAMES[name]}": path for name, path in tools.binutils.items()},
        "DNNL_SHIP": "ON",
        "DNNL_DEBUG_SYMBOLS": str(request.debug_symbols),
        "DNNL_OPENMP_LIBRARY": tools.openmp_library,
        "ONEDNN_LIBRARY_TYPE": "STATIC" if request.static else "SHARED",
        "CMAKE_C_COMPILER_LAUNCHER": through,
        "CMAKE_CXX_COMPILER_LAUNCHER": through,
        "CMAKE_DISABLE_PRECOMPILE_HEADERS": str(request.launcher.distributes),
        "CMAKE_INSTALL_RPATH": "$ORIGIN" if _may_bring_openmp(request) else "",
    }


def _may_bring_openmp(request: Request) -> bool:
    """Whether the library could go into a manylinux wheel, with its OpenMP runtime beside it."""
    resolution = request.resolution
    uses_openmp = resolution.has_cpu and resolution.selection.threading == "openmp"
    return uses_openmp and request.toolchain.has_old_glibc


def _variables(request: Request, folder: Path) -> process.Variables:
    tools = request.toolchain
    variables = tools.variables | dict(request.launcher.variables)
    # No source reads this macro. It makes a compile cache see a header that has begun to hide one.
    hiding = paths.digest(header_search.hiding_headers(tools, folder))[:8]
    for name in ("CFLAGS", "CXXFLAGS"):
        variables[name] = f"{variables.get(name, '')} -DDNNL_HIDING_HEADERS={hiding}"
    if _may_bring_openmp(request):
        variables["LDFLAGS"] += " -Wl,--enable-new-dtags"
    if "-static-libstdc++" in " ".join(variables.values()) and not tools.is_clang:
        # conda-forge's gcc adds a run path to its own libstdc++, and its built-in rule does not.
        rules = process.run([*tools.compiler, "-dumpspecs"]).stdout.split("\n\n")
        built_in = (rule for rule in rules if rule.lstrip().startswith("*link_command:"))
        (specs := folder / "built-in.specs").write_text("".join(built_in).strip() + "\n\n")
        variables["LDFLAGS"] += " " + shlex.quote(f"-specs={specs}")
    # What a killed compiler leaves in TMPDIR goes with the folder.
    return {**variables, **_SETTLED, "TMPDIR": str(folder), "PWD": str(folder)}


def _judge(unit: Unit, lines: list[str], request: Request, journal: Journal) -> None:
    """Raise if `unit` failed, by the `lines` that were printed for it."""
    fix = _UNGROUP if request.resolution.selection.grouping == "unity" else ""
    if any(line.startswith("FAILED: ") for line in lines):
        if any("Killed" in line for line in lines):
            fix = "The compiler was killed, most likely for lack of memory. Give fewer --jobs."
        raise journal.failure(f"{unit.label} does not compile", lines, fix)
    if unit.sources[1:] and (redefined := [*filter(_REDEFINED.search, lines)]):
        cause = f"in the group of {unit.label}, one source changes a macro for another"
        raise journal.failure(cause, redefined, fix)
    if any(map(_UNUSABLE_HEADER.search, lines)):
        journal.note(f"The precompiled header of {unit.label} was of no use.")


def _link_failure(lines: list[str], request: Request, journal: Journal) -> FailedError:
    if not (undefined := linkers.undefined_symbols(lines)):
        return journal.failure("CMake could not build the library", lines)
    # A group can compile and still change a symbol's name, so that other units do not find it.
    selection = request.resolution.selection
    fix = _UNGROUP if selection.grouping == "unity" else ""
    if selection.compile == "needed":
        fix = "Add --compile all, which compiles every source of the tree, as upstream does."
    return journal.failure("the link lacks symbols:", undefined[:5], fix)


def _report_on_launcher(folder: Path, lines: list[str], journal: Journal) -> None:
    if counted := launcher.counts(folder):
        hits = counted["direct_cache_hit"] + counted["preprocessed_cache_hit"]
        journal.write(
            f"ccache: {hits} hits, {counted['remote_storage_hit']} of them remote; "
            f"{counted['cache_miss']} misses"
        )
    if counted["remote_storage_error"] or counted["remote_storage_timeout"]:
        journal.note("ccache's remote storage was down or slow, so more was compiled here.")
    if failure := next((line for line in lines if _WENT_WITHOUT in line), None):
        journal.note(failure[:300])
    elif complaint := next(filter(launcher.COMPLAINT.match, lines), None):
        journal.note(f"The launcher said: {complaint[:200]}")


def files_read(folder: Path) -> set[str]:
    """The export's files that the compilers read, by Ninja's record."""
    listed = process.run(["ninja", "-t", "deps"], cwd=folder).stdout.splitlines()
    found = {line.strip().removeprefix("/proc/self/cwd/") for line in listed if line[:1] == " "}
    inside = {os.path.relpath(folder / path, folder / SOURCE) for path in found}
    return {path for path in inside if not path.startswith("../")}
