"""An export's CMakeLists.txt. It only declares: its functions are in cmake/export/."""

import re
import shlex
from collections.abc import Iterable, Iterator

from onednn_config.export import parent_options
from onednn_config.export.flag_table import DEVICE_CODE, Row
from onednn_config.export.layout import Layout
from onednn_config.machine import linkers
from onednn_config.plan.plan import Plan
from onednn_config.selection.model import Resolution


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


def _row(function: str, row: Row) -> str:
    words = [_quoted(row.flags), "COMPILERS", *row.compilers]
    words += ["ROLES", *row.roles] if row.roles else []
    words += ["SINCE", str(row.since)] if row.since else []
    words += ["UNLESS", row.unless] if row.unless else []
    words += (name.upper() for name in ("cxx_only", "optimised", "for_users") if getattr(row, name))
    return f"{function}({' '.join(words)})"


def _options(plan: Plan, resolution: Resolution) -> Iterator[str]:
    for function, *arguments in parent_options.calls(plan, resolution):
        yield f"{function}({' '.join(map(_quoted, arguments))})"
    unread = parent_options.unread(plan, resolution)
    yield _call("dnnl_unread(", **{"": unread}).replace("\n  \n", "\n")


def package_settings(plan: Plan, resolution: Resolution) -> list[str]:
    """The lines of an installed dnnl-config.cmake that set stock oneDNN's variables."""
    variables = parent_options.package_variables(plan, resolution).items()
    return [f"set({name} {_quoted(value)})" for name, value in variables]


def _targets(layout: Layout, tree_digest: str) -> Iterator[str]:
    for each in dict.fromkeys(part.flags for part in layout.parts):
        yield _call(
            f"dnnl_flag_set({each.name}",
            ROLE=[each.role],
            OPTIONS=DEVICE_CODE if each.has_device_code else (),
            DEFINES=[*each.defines, f"DNNL_FILES_OF_TREE={tree_digest}"],
            INCLUDES=[each.view, *each.includes],
            PRECOMPILE=(header.removeprefix("src/") for header in each.precompiled),
        )
    for part in layout.parts:
        yield _call(f"dnnl_part({part.name}", FLAGS=[part.flags.name], SOURCES=part.units)
    units = layout.units
    for option in sorted({option for unit in units.values() for option in unit.options}):
        readers = sorted(file for file in units if option in units[file].options)
        yield _call(f"dnnl_option_macro({_quoted(option.removeprefix('-D'))}", SOURCES=readers)


def render(layout: Layout, plan: Plan, resolution: Resolution, tree_digest: str) -> str:
    """`tree_digest` goes into every command. See `contents._names_digest`."""
    selection, target = resolution.selection, resolution.target
    languages = ["C", "CXX", *(["ASM"] if any(f.endswith(".S") for f in layout.units) else [])]
    stem, _, version = selection.soname.rpartition(".so")
    parts = [
        f"# oneDNN {resolution.onednn}, trimmed to preset.toml by onednn-config.",
        "# To change it, edit that file and run `onednn-config export --out` on this folder.\n",
        "cmake_minimum_required(VERSION 3.18...3.31)",
        f"project(oneDNN VERSION {resolution.onednn} LANGUAGES {' '.join(languages)})",
        f"set(dnnl_system {target.system})",
        f"set(dnnl_processors {' '.join(target.architecture.machines)})",
        f"set(dnnl_baseline {_quoted(shlex.join(layout.machine_flags))})",
        f"set(dnnl_standard {layout.standard})",
        *(f"set(dnnl_linkers_of_{n} {' '.join(names)})" for n, names in linkers.FOLDING.items()),
        "include(cmake/dnnl.cmake)\n",
        *_options(plan, resolution),
        *(_row("dnnl_compile_with", row) for row in layout.compiling),
        *(_row("dnnl_link_with", row) for row in layout.linking),
        _call(
            "\ndnnl_uses(",
            PACKAGES=layout.packages,
            OPENMP_RUNTIME=filter(None, [resolution.openmp_runtime]),
            BLAS=layout.blas[:2],
        ),
        *_targets(layout, tree_digest),
        _call(
            "dnnl_library(",
            NAME=[stem],
            SOVERSION=[version[1:]] if version and target.is_elf else [],
            EXPORT_LIST=["cmake/exports.map"] if selection.exports == "public" else [],
            PACKAGE_SETTINGS=package_settings(plan, resolution),
            PARTS=(part.name for part in layout.link_order),
        ),
    ]
    return "\n".join(parts)
