"""An export's files for Bazel.

Bazel cannot tell a compiler's version, and before release 6 not its name either. So the rows of the
table of flags are written as `#if` lines, the compiler itself preprocesses them, and each target
gives it the result as a file of arguments.
"""

import json
import shlex
from collections.abc import Iterator

from onednn_config.export.flag_table import DEVICE_CODE, MSVC, Row
from onednn_config.export.layout import Layout, Part
from onednn_config.selection.model import Resolution
from onednn_config.util import paths

_IS_COMPILER = {
    "gcc": "!defined(__clang__)",
    "clang": "defined(__clang__)",
    "intel": "defined(__INTEL_LLVM_COMPILER)",
    "msvc": "0",
}
_PREPROCESS = """\
[genrule(
    name = file[len("bazel/"):-len(".in")] + ".flags",
    srcs = [file],
    outs = [file[:-len(".in")] + ".inc"],
    cmd = "$(CC) -E -P -x c $< -o $@",
    toolchains = ["@bazel_tools//tools/cpp:current_cc_toolchain"],
) for file in glob(["bazel/*.in"])]
"""


def _list(items: list[str], indent: str = "    ") -> str:
    if len(line := json.dumps(items, ensure_ascii=False)) <= 60:
        return line
    rows = "".join(f"{indent}    {json.dumps(item, ensure_ascii=False)},\n" for item in items)
    return f"[\n{rows}{indent}]"


def _library(name: str, **attributes: str | list[str]) -> str:
    rows = (
        f"    {key} = {value if isinstance(value, str) else _list(value)},\n"
        for key, value in attributes.items()
    )
    return f'cc_library(\n    name = "{name}",\n{"".join(rows)})\n'


def _as_conditions(rows: list[Row], part: Part) -> Iterator[str]:
    for row in rows:
        is_for_part = part.flags.role in (row.roles or [part.flags.role])
        if is_for_part and (part.is_cxx or not row.cxx_only):
            compilers = " || ".join(_IS_COMPILER[name] for name in row.compilers)
            yield f"#if ({compilers}) && __GNUC__ >= {row.since}\n{row.flags}\n#endif\n"


def _escaped(word: str) -> str:
    """Bazel splits and expands a flag or a define as a shell would."""
    return shlex.quote(word).replace("$", "$$")


def render(layout: Layout, resolution: Resolution) -> dict[str, str]:
    """Each file's text, by its path."""
    files, libraries = {}, []
    for part in layout.link_order:
        text = "".join(_as_conditions(layout.compiling, part))
        # Bazel watches only the files that a compile includes, so other flags get another name.
        stem = f"bazel/{part.flags.role}_{paths.digest(text)[:8]}"
        files[f"{stem}.in"] = text
        flags = [*map(_escaped, layout.machine_flags), f"@$(location {stem}.inc)"]
        if part.is_cxx:
            flags.append(f"-std=c++{layout.standard}")
            flags += ["-fopenmp"] if "OpenMP" in layout.packages else []
            flags += DEVICE_CODE if "SYCL" in layout.packages else ()
        options = {option[2:] for unit in part.units.values() for option in unit.options}
        libraries.append(
            _library(
                part.name,
                srcs=[*part.units, f"{stem}.inc"],
                copts=flags,
                local_defines=[*map(_escaped, (*part.flags.defines, *sorted(options)))],
                # The parts call each other in circles, which no order of archives would serve.
                alwayslink="True",
                linkstatic="True",
                deps=[":headers"],
            )
        )
    folders = sorted({"generated", *(folder.partition("/")[0] for folder in layout.includes)})
    linking = (row.flags for row in layout.linking if row.for_users and row.compilers != MSVC)
    sections = [
        f"# oneDNN {resolution.onednn}, trimmed to preset.toml by onednn-config. Use :dnnl.\n",
        'load("@rules_cc//cc:defs.bzl", "cc_library")\n',
        _PREPROCESS,
        _library(
            "headers",
            textual_hdrs=f"glob({_list([f'{name}/**' for name in folders])}, allow_empty = True)",
            includes=layout.includes,
        ),
        *libraries,
        _library(
            "dnnl",
            linkopts=[*layout.libraries, *linking],
            visibility=["//visibility:public"],
            deps=[f":{part.name}" for part in layout.link_order],
        ),
    ]
    module = f'module(name = "onednn", version = "{resolution.onednn}")\n'
    module += '\nbazel_dep(name = "rules_cc", version = "0.1.1")\n'
    return files | {"BUILD.bazel": "\n".join(sections), "MODULE.bazel": module}
