"""An export's CMakeLists.txt. It only declares: the functions are in cmake/export/dnnl.cmake."""

import re
import shlex
from collections.abc import Iterable, Iterator

from onednn_config.export.layout import Layout
from onednn_config.machine.toolchain import CLANG, GCC, ROLES, SMALL, SMALLEST, TABLE, Family
from onednn_config.plan.plan import Plan
from onednn_config.selection.model import Resolution

_HONOURED = ("LIBRARY_TYPE", "LIBRARY_NAME", "ARCH_OPT_FLAGS")
_NOT_THE_LIBRARYS = re.compile(r"BUILD_(?!GRAPH)\w+|\w*TEST\w*|INSTALL_MODE|WERROR|\w*CLANG\w*")


def _quoted(text: str) -> str:
    if re.fullmatch(r"[\w./=+-]+", text):
        return text
    return '"' + re.sub(r'["\\$]', r"\\\g<0>", text) + '"'


def _call(head: str, **lists: Iterable[str]) -> str:
    lines = [head]
    for keyword, items in lists.items():
        if words := [_quoted(item) for item in items]:
            short = f"  {keyword} {' '.join(words)}"
            lines += [short] if len(short) <= 72 else [f"  {keyword}", *(f"    {w}" for w in words)]
    return "\n".join(lines) + "\n)\n"


def _flags_of(family: Family) -> Iterator[str]:
    for role in ROLES:
        if flags := family.optimisation(role):
            yield f"  set(dnnl_flags_{role} {' '.join(flags)} ${{dnnl_guards}})"
    linkers = (f'"-fuse-ld={name} -Wl,--icf=safe"' for name in family.linkers)
    yield f"  set(dnnl_folding_linkers {' '.join(linkers)})"


def render(layout: Layout, plan: Plan, resolution: Resolution) -> str:
    selection = resolution.selection
    options = {n.removeprefix("ONEDNN_"): v for n, v in (plan.options | resolution.cmake).items()}
    options["BUILD_GRAPH"] = "ON" if resolution.graph else "OFF"
    options.pop("DNNL_TARGET_ARCH", None)
    unread = sorted(filter(_NOT_THE_LIBRARYS.fullmatch, options))
    settled = sorted(options.keys() - {*unread, *_HONOURED})
    files = [file for component in layout.components for file in component.files]
    languages = ["C", "CXX", *(["ASM"] if any(file.endswith(".S") for file in files) else [])]
    stem, _, version = selection.soname.rpartition(".so")
    target, architecture = resolution.target, resolution.target.architecture
    if not target.is_elf:
        stem, version = target.shared_name.removesuffix(".dll"), ""
    parts = [
        f"# oneDNN {resolution.onednn}, trimmed to preset.toml by onednn-config.",
        "# To change it, edit that file and run `onednn-config export --out` on this folder.\n",
        "cmake_minimum_required(VERSION 3.18...3.31)",
        f"project(oneDNN VERSION {resolution.onednn} LANGUAGES {' '.join(languages)})",
        f"set(dnnl_system {target.system})",
        f"set(dnnl_processors {' '.join(architecture.machines)})",
        f"set(dnnl_baseline {_quoted(shlex.join(layout.machine_flags))})",
        f"set(dnnl_hardening {' '.join(architecture.hardening_flags)})",
        "include(cmake/dnnl.cmake)\n",
        *(f"dnnl_settled({name} {_quoted(options[name])})" for name in settled),
        _call("dnnl_unread(", **{"": unread}).replace("\n  \n", "\n"),
        "if(MSVC)",
        *(f"  set(dnnl_flags_{role} /O1)" for role in (SMALL, TABLE)),
        'elseif(CMAKE_CXX_COMPILER_ID MATCHES "Clang|IntelLLVM")',
        *(*_flags_of(CLANG), "else()", *_flags_of(GCC)),
        "  if(CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 12)",
        *(f"    list(APPEND dnnl_flags_{SMALL} {SMALLEST})", "  endif()", "endif()\n"),
        _call(
            "dnnl_common(",
            DEFINES=layout.defines,
            INCLUDES=layout.includes,
            USES=layout.packages,
            OPENMP_RUNTIME=filter(None, [resolution.openmp_runtime]),
        ),
        *(
            _call(
                f"dnnl_component(dnnl_{each.name}",
                DEPENDS=(f"dnnl_{name}" for name in each.needs),
                SOURCES=sorted(each.files),
                DEVICE_CODE=each.device_code,
            )
            for each in layout.components
        ),
        _call(
            "dnnl_library(",
            NAME=[stem],
            SOVERSION=[version[1:]] if version else [],
            EXPORT_LIST=["cmake/exports.map"] if selection.exports == "public" else [],
            ROLES=ROLES,
        ),
    ]
    return "\n".join(parts)
