"""Link objects into a library that holds only what its exports reach."""

import re
from collections.abc import Mapping
from pathlib import Path

from onednn_config.builder import dll_linking
from onednn_config.builder.request import Request
from onednn_config.machine import linkers, openmp
from onednn_config.machine.toolchain import GCC, ROLES
from onednn_config.plan.plan import Plan, Unit
from onednn_config.selection import manifest
from onednn_config.util import paths, process
from onednn_config.util.errors import FailedError
from onednn_config.util.journal import Journal

LINKED = "linked.so"
"""The library with its symbols, which stays in the build folder for debugging."""
MAP = "linked.map"
EXPORT_LIST = "{ global: dnnl_*; local: *; };\n"


def _ordered(objects: Mapping[str, Unit]) -> list[str]:
    # The first copy of an inline function wins, so the fastest must come first. An object's own
    # name holds its command, which -g or the compiler's folder would change.
    return sorted(
        objects, key=lambda path: (ROLES.index(objects[path].role), objects[path].sources)
    )


def _run_path_flags(request: Request, command: list[str]) -> list[str]:
    tools, flags = request.toolchain, []
    if "-static-libstdc++" in command and tools.family == GCC:
        # conda-forge's gcc adds a run path to its own libstdc++, and its built-in rule does not.
        rules = process.run([*tools.compiler, "-dumpspecs"]).stdout.split("\n\n")
        built_in = (rule for rule in rules if rule.lstrip().startswith("*link_command:"))
        paths.write_atomic(request.folder / "built-in.specs", "".join(built_in).strip() + "\n\n")
        flags.append("-specs=built-in.specs")
    if tools.has_old_glibc and any("openmp" in flag for flag in command):
        flags.append("-Wl,--enable-new-dtags,-rpath,$ORIGIN")  # A wheel brings the OpenMP runtime.
    return flags


def _link(request: Request, plan: Plan, objects: Mapping[str, Unit], journal: Journal) -> list[str]:
    tools, resolution = request.toolchain, request.resolution
    command = [*tools.compiler, "-shared", *plan.link_flags, *tools.linker_flags, "-o", LINKED]
    command += [f"-Wl,--gc-sections,-O2,-Map={MAP}", *tools.linker.flags]
    if resolution.target.is_elf:
        command += [f"-Wl,-soname,{resolution.soname},-z,defs,--build-id=sha1"]
        command += _run_path_flags(request, command)
    else:
        command += dll_linking.flags(request)
    if resolution.selection.exports == "public":
        paths.write_atomic(request.folder / "exports.map", EXPORT_LIST)
        command += ["-Wl,--version-script=exports.map"]
    lines: list[str] = []
    command += [*_ordered(objects), "-Wl,--as-needed", *plan.libraries]
    if tools.openmp_library:
        command = [*openmp.without_runtime(command), tools.openmp_library, "-pthread"]
    code = process.stream(command, lines.append, cwd=request.folder, env={"LC_ALL": "C"})
    undefined = linkers.undefined_symbols(lines)
    for line in [f"undefined: {symbol}" for symbol in undefined] or lines:
        journal.write(line)
    if code and not undefined:
        raise journal.failure("the link failed")
    return undefined


def link(request: Request, plan: Plan, objects: Mapping[str, Unit], journal: Journal) -> list[str]:
    """Link LINKED. If that lacks symbols, return them instead."""
    if not request.resolution.target.is_elf:
        dll_linking.write_script(request, [])
        if undefined := _link(request, plan, objects, journal):
            return undefined
        dll_linking.write_script(request, _sections(request))
    return _link(request, plan, objects, journal)


def symbols(request: Request, *arguments: str) -> str:
    command = [request.toolchain.nm, "--defined-only", *arguments, LINKED]
    if (done := process.run(command, cwd=request.folder)).returncode:
        raise FailedError(f"nm cannot read the library: {done.stderr}", "Check the toolchain.")
    return done.stdout


def archive(request: Request, objects: Mapping[str, Unit], out: Path, journal: Journal) -> None:
    """Make a static library of what LINKED exports.

    It is one object that has been through section GC already, so that a program links with no
    special flags and still meets no reference to a source that was left out.
    """
    tools, folder = request.toolchain, request.folder
    exported = (line.split()[-1] for line in symbols(request, "-Dg").splitlines())
    roots = "".join(f"-u {name}\n" for name in exported if name.startswith(("dnnl_", "_Z")))
    paths.write_atomic(folder / "roots.txt", roots)
    joining = [tools.ld, "-r", "--gc-sections", "@roots.txt", "-o", "dnnl.o", *_ordered(objects)]
    journal.run(joining, folder)
    journal.run([tools.strip, "--strip-unneeded", "dnnl.o"], folder)
    journal.run([tools.ar, "rcsD", str(out), "dnnl.o"], folder)


def add_manifest(request: Request, built: Path, journal: Journal) -> None:
    """So that the library is still known once it has left its folder."""
    (request.folder / "manifest.z").write_bytes(manifest.packed(built))
    library = built.absolute() / request.resolution.library_path(static=False)
    adding = [request.toolchain.objcopy, f"--add-section={manifest.SECTION}=manifest.z"]
    journal.run([*adding, str(library)], request.folder)


def _sections(request: Request) -> list[linkers.Section]:
    link_map = (request.folder / MAP).read_text(errors="replace")
    return list(request.toolchain.linker.sections(link_map))


def sections_of_objects(request: Request) -> list[linkers.Section]:
    return [section for section in _sections(request) if section.file.startswith("objects/")]


def gpu_cores(request: Request) -> list[int]:
    """The values of ngen::Core for which LINKED holds a kernel generator."""
    generator = r"GeneratorILN\w*?4CoreE([1-9]\d*)E"  # 0 is Unknown, which only reads binaries.
    return sorted({int(core) for core in re.findall(generator, symbols(request))})
