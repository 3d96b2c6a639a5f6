"""Build an export as a project that vendors it would, with no Python in reach."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

import cmake
import ninja
from elftools.elf.elffile import ELFFile

from onednn_config import api
from onednn_config.export import flag_table, layout
from onednn_config.plan.planner import plan_for
from places import ROOT

TOOLS = """sh cc c++ as ld ld.bfd ld.gold ld.lld ar ranlib nm strip objcopy objdump readelf
    uname make sed rm mkdir mv"""
PARENT = """\
cmake_minimum_required(VERSION 3.20)
project(parent C CXX)
{embedding}
foreach(source ${{PROGRAMS}})
  get_filename_component(name ${{source}} NAME_WE)
  add_executable(${{name}} ${{source}})
  target_include_directories(${{name}} PRIVATE ${{EXAMPLES}})
  target_link_libraries(${{name}} PRIVATE DNNL::dnnl)
endforeach()
"""
SUBDIRECTORY = 'add_subdirectory("${ONEDNN}" onednn)'


def without_python(work, *more):
    (tools := work / "bin").mkdir(exist_ok=True)
    found = [Path(cmake.CMAKE_BIN_DIR, "cmake"), Path(ninja.BIN_DIR, "ninja")]
    found += map(Path, filter(None, map(shutil.which, [*TOOLS.split(), *more])))
    for tool in found:
        if not (tools / tool.name).exists():
            (tools / tool.name).symlink_to(tool)
    return {"PATH": str(tools), "CMAKE_GENERATOR": "Ninja", "HOME": os.environ.get("HOME", "/")}


def install_clang(version, *more):
    # The usual clang's OpenMP excludes this one's, so it must not be installed in the same step.
    for wanted in ([], [f"clang-{version}", f"lld-{version}", *more]):
        subprocess.run([ROOT / "scripts/setup", "--dev", *wanted], check=True)


def clang_options():
    """Install Debian's clang 19, and give the CMake options that choose it."""
    install_clang(19, "libomp-19-dev")
    programs = {"C": shutil.which("clang-19"), "CXX": shutil.which("clang++-19")}
    return [f"-DCMAKE_{name}_COMPILER={path}" for name, path in programs.items()]


def run_cmake(work, *words, check=True):
    options = {"env": without_python(work), "cwd": work, "capture_output": True, "text": True}
    done = subprocess.run(["cmake", *words], **options)
    assert not (check and done.returncode), (done.stdout + done.stderr)[-6000:]
    return done


def configure(work, tree, export, examples=(), *options, embedding=SUBDIRECTORY, check=True):
    work.mkdir(exist_ok=True)
    (work / "CMakeLists.txt").write_text(PARENT.format(embedding=embedding))
    programs = ";".join(str(tree.root / "examples" / name) for name in examples)
    values = f"-DONEDNN={export}", f"-DEXAMPLES={tree.root}/examples", f"-DPROGRAMS={programs}"
    usual = "--fresh", "-Bb", "-DCMAKE_BUILD_TYPE=Release"
    return run_cmake(work, *usual, *values, *options, check=check)


def build(work):
    """Give the folder that the library is built in."""
    run_cmake(work, "--build", "b", f"-j{len(os.sched_getaffinity(0))}")
    return work / "b/onednn/src"


def build_and_run(work, tree, export, examples, *options, embedding=SUBDIRECTORY, arguments=()):
    configure(work, tree, export, examples, *options, embedding=embedding)
    folder = build(work)
    for name in examples:
        command = [work / "b" / Path(name).stem, *arguments]
        assert "passed" in subprocess.check_output(command, text=True)
    return folder


def machine_code(library):
    """The code and data of a library, without its symbols, its build id and its manifest."""
    with library.open("rb") as file:
        binary = ELFFile(file)
        names = ".text", ".rodata", ".data.rel.ro", ".data", ".eh_frame"
        return {n: hashlib.sha256(binary.get_section_by_name(n).data()).hexdigest() for n in names}


def flags_of_upstream_alone(selection, compilers):
    """What upstream's CMake passes and the table of flags does not give to these `compilers`."""
    plan, _ = plan_for(selection)
    laid_out = layout.of(plan, api.resolve(selection))
    rows = (row for row in laid_out.compiling if compilers & set(row.compilers))
    ours = {flag for row in rows for flag in row.flags.split()}
    ours |= {*laid_out.machine_flags, *flag_table.DEVICE_CODE}
    theirs = {flag for unit in plan.units for flag in unit.flags[1:]}
    assert "-fvisibility=internal" in theirs
    # Macros and folders come from the plan, optimisation from the role, and OpenMP from CMake.
    from_elsewhere = "-D", "-I", "-O", "-std=", "-fopenmp"
    return [flag for flag in theirs - ours if not flag.startswith(from_elsewhere)]
