"""An export's BUILD.bazel and MODULE.bazel."""

import json
import shlex
from collections.abc import Iterator

from onednn_config.export.layout import Component, Layout
from onednn_config.machine import openmp
from onednn_config.machine.toolchain import GCC, KEEPS_BIT_FIELDS, NO_CLOSURE_NAMES, ROLES
from onednn_config.selection.model import Resolution

_COMPILING = (
    *("-w", "-O3", "-DNDEBUG", "-fPIC", "-ffunction-sections", "-fdata-sections"),
    *("-fvisibility=hidden", "-fstack-protector-strong"),
)
_LINKING = {
    "Threads": "-pthread",
    "OpenMP": "-fopenmp",
    "TBB": "-ltbb",
    "ACL": "-larm_compute",
    "OpenCL": "-lOpenCL",
    "SYCL": "-fsycl",
}
_GUARDS = f"""\
config_setting(
    name = "clang",
    flag_values = {{"@bazel_tools//tools/cpp:compiler": "clang"}},
)

# Below -O3, gcc 12 drops stores to bit fields, which spoils GPU kernels.
GUARDS = select({{":clang": [], "//conditions:default": ["{KEEPS_BIT_FIELDS}"]}})
"""


def module(release: str) -> str:
    named = f'module(name = "onednn", version = "{release}")\n'
    return f'{named}\nbazel_dep(name = "rules_cc", version = "0.1.1")\n'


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


def _component(component: Component) -> Iterator[str]:
    """Bazel has one set of flags to a target, so each role's files have a target of their own."""
    parts = []
    for role in (*ROLES, ""):
        if files := sorted(file for file, own in component.files.items() if own == role):
            parts.append(f"{component.name}.{role or 'c'}")
            own = [*GCC.optimisation(role), "-fvisibility-inlines-hidden"] if role else []
            yield _library(
                parts[-1],
                srcs=files,
                copts=f"COPTS + GUARDS + {_list(own)}" if own else "COPTS",
                local_defines="DEFINES",
                # Components call each other in circles, which no order of archives would serve.
                alwayslink="True",
                linkstatic="True",
                deps=[":headers"],
            )
    yield _library(component.name, deps=[f":{name}" for name in (*parts, *component.needs)])


def render(layout: Layout, resolution: Resolution) -> str:
    compiling = [
        *_COMPILING,
        # Bazel splits and expands a flag as a shell would.
        *(shlex.quote(flag).replace("$", "$$") for flag in layout.machine_flags),
        *resolution.target.architecture.hardening_flags,
        NO_CLOSURE_NAMES,
        *(_LINKING[name] for name in layout.packages if name in ("OpenMP", "SYCL")),
    ]
    linking = [*(_LINKING[name] for name in layout.packages), "-Wl,--gc-sections"]
    if resolution.openmp_runtime:
        linking = [f"-l:{resolution.openmp_runtime}", *openmp.without_runtime(linking)]
    linking += ["-ldl"] if resolution.target.is_elf else []
    folders = sorted({"generated", *(folder.partition("/")[0] for folder in layout.includes)})
    # Bazel splits and expands a define as a shell would.
    defines = [each.replace("$", "$$").replace('"', '\\"') for each in layout.defines]
    parts = [
        f"# oneDNN {resolution.onednn}, trimmed to preset.toml by onednn-config. Use :dnnl.\n",
        'load("@rules_cc//cc:defs.bzl", "cc_library")\n',
        f"COPTS = {_list(compiling, '')}\n",
        _GUARDS,
        f"DEFINES = {_list(defines, '')}\n",
        _library(
            "headers",
            textual_hdrs=f"glob({_list([f'{name}/**' for name in folders])}, allow_empty = True)",
            includes=layout.includes,
        ),
        *(text for component in layout.components for text in _component(component)),
        _library(
            "dnnl",
            linkopts=linking,
            visibility=["//visibility:public"],
            deps=[f":{component.name}" for component in layout.components],
        ),
    ]
    return "\n".join(parts)
