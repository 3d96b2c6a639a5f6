"""Read from a tree what its release offers."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from onednn_config.upstream import cpp, releases
from onednn_config.upstream.releases import Release, Words
from onednn_config.upstream.source import options

_SWITCH = re.compile(r"^#cmakedefine01 +BUILD_(\w+)", re.M)
_HEADS = {
    "PRIMITIVE_ALL": "primitives",
    "PRIMITIVE_CPU_ISA_ALL": "cpu_isas",
    "PRIMITIVE_GPU_ISA_ALL": "gpu_isas",
    "GEMM_KERNELS_ALL": "gemm_isas",
}
"""In the template of dnnl_config.h, the define that stands for all of a kind heads that kind."""
_REGISTRATION = re.compile(
    r"^#\s*if [^\n]*\b(?:__)?(BUILD_\w+)\s*\n#\s*define (REG_\w+_(?:P|ISA))\(", re.M
)
_MACRO_HEADERS = ("src/common/impl_registration.hpp", "src/cpu/platform.hpp")
_NGEN_FOLDERS = ("third_party/ngen", "src/gpu/intel/jit/ngen", "src/gpu/jit/ngen")
_NO_TENSOR_TYPES = {"data_type_undef", "data_type_max", "boolean"}
"""Only the Graph API has booleans, and it runs them as u8."""


def _text(file: Path) -> str:
    return cpp.read(file) if file.is_file() else ""


def _selectable(root: Path) -> dict[str, Words]:
    kinds: dict[str, list[str]] = {kind: [] for kind in _HEADS.values()}
    names: list[str] = []
    for name in _SWITCH.findall(_text(root / "include/oneapi/dnnl/dnnl_config.h.in")):
        if name in _HEADS:
            names = kinds[_HEADS[name]]
        elif name != "GEMM_KERNELS_NONE":
            prefix = "GEMM_" if names is kinds["gemm_isas"] else ""
            names.append(name.removeprefix(prefix).lower())
    return {kind: tuple(names) for kind, names in kinds.items()}


def _accepted(cmake: str, variable: str) -> Words:
    """The values in CMake's first test of the form `"${variable}" MATCHES "^(A|B)$"`."""
    test = re.search(rf'"\$\{{{variable}\}}" MATCHES\s*"\^\(([\w|]+)\)\$"', cmake, re.ASCII)
    return tuple(test[1].split("|")) if test else ()


def _enumerators(files: Iterable[Path], pattern: str) -> list[str]:
    """The items of the enum whose body `pattern` finds, as written."""
    body = re.search(pattern, "".join(cpp.without_comments(_text(file)) for file in files))
    return [item.strip() for item in body[1].split(",") if item.strip()] if body else []


def _dtypes(root: Path) -> Words:
    header = root / "include/oneapi/dnnl/dnnl_common_types.h"
    items = _enumerators([header], r"\{([^{}]*)\}\s*dnnl_data_type_t;")
    names = re.findall(r"^dnnl_(\w+)", "\n".join(items), re.M | re.ASCII)
    return tuple(name for name in names if name not in _NO_TENSOR_TYPES)


def _gpu_cores(root: Path) -> Words:
    headers = (root / folder / "ngen_core.hpp" for folder in _NGEN_FOLDERS)
    # An item with `=` is another name for the value before it.
    return tuple(filter(str.isidentifier, _enumerators(headers, r"enum class Core \{([^{}]*)\}")))


def read(root: Path, version: str) -> Release:
    """A fact that cannot be found is borrowed from the nearest pinned release, and marked so."""
    selectable = _selectable(root)
    primitives = selectable["primitives"]
    declaring = _text(root / "cmake/options.cmake")
    listed = _accepted(_text(root / "cmake/configuring_primitive_list.cmake"), "uimpl")
    directives = "".join(cpp.directives(_text(root / name)) for name in _MACRO_HEADERS)
    found = Release(
        version=version,
        unlisted_primitives=tuple(n for n in primitives if listed and n.upper() not in listed),
        gpu_primitives=tuple(
            name for name in primitives if (root / f"src/gpu/gpu_{name}_list.cpp").is_file()
        ),
        gpu_cores=_gpu_cores(root),
        cpu_runtimes=_accepted(declaring, "DNNL_CPU_RUNTIME"),
        gpu_runtimes=_accepted(declaring, "DNNL_GPU_RUNTIME"),
        dtypes=_dtypes(root),
        options=tuple(sorted(options.declared(root))),
        macros=tuple(map("=".join, _REGISTRATION.findall(directives))),
        **selectable,
    )
    absent = [name for name, words in vars(found).items() if not words]
    if not (missing := [n for n in absent if n not in ("unlisted_primitives", "borrowed")]):
        return found
    nearest = vars(releases.named(version))
    return replace(found, borrowed=tuple(missing), **{name: nearest[name] for name in missing})
