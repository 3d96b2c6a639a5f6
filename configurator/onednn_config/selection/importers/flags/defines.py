"""Read the #define lines of a dnnl_config.h, or of the Bazel substitutions that make one."""

import re
from collections.abc import Iterable, Mapping

from onednn_config.selection.importers.flags import names, options
from onednn_config.selection.importers.flags.found import UNKNOWN, Found, Setting, plain
from onednn_config.selection.importers.imported import listing
from onednn_config.upstream import catalog, releases

_COMMENT = re.compile(
    r'(?<![^\s"])/\*.*?(?:\*/|\Z)'  # Not the /* in a glob such as "src/*.cpp".
    r"|^[ \t]*+(?://|#(?![ \t]*+(?:define|undef)\b))[^\n]*+",
    re.S | re.M,
)
_DEFINE = re.compile(r"""#[ \t]*+(define|undef)[ \t]++(\w++)[ \t]*+([^\s"',\\#/]*+)""")
_OFF = re.compile(r"/\* (#undef \w++) \*/")
"""How CMake writes an option that is off."""
_FOLLOWS_SYCL = "DNNL_ENABLE_CONCURRENT_EXEC"
"""Every header defines it under an #if, whatever the option of that name was."""
_LISTS = {
    names.WORKLOAD: {f"BUILD_{each.name.upper()}": each.name for each in catalog.WORKLOADS},
    names.PRIMITIVE: {"BUILD_PRIMITIVE_ALL": "all"}
    | {primitive.define: primitive.name for primitive in catalog.PRIMITIVES},
    names.CPU_ISA: {"BUILD_PRIMITIVE_CPU_ISA_ALL": "all"}
    | {isa.define: isa.name for isa in catalog.CPU_ISAS},
    names.GPU_ISA: {"BUILD_PRIMITIVE_GPU_ISA_ALL": "all"}
    | {isa.define: isa.name for isa in catalog.GPU_ISAS},
    names.GEMM: {"BUILD_GEMM_KERNELS_ALL": "all", "BUILD_GEMM_KERNELS_NONE": "none"}
    | {isa.define: isa.name for isa in catalog.GEMM_ISAS},
}
"""For each option, the defines that it sets and the word for each."""
MACROS = frozenset(macro for macros in _LISTS.values() for macro in macros)


def read(text: str, found: Found) -> None:
    for directive, name, value in _DEFINE.findall(_COMMENT.sub("", _OFF.sub(r"\1", text))):
        if name in MACROS:
            define(name, (value or "1") if directive == "define" else "0", found)
        elif names.is_option(name) and name != _FOLLOWS_SYCL:
            word = re.sub("^DNNL_(RUNTIME|VENDOR)_", "", value or "ON")
            if directive == "define" or not name.endswith("_RUNTIME"):
                found.set(name, word if directive == "define" else "OFF", generated=True)


def define(name: str, value: str, found: Found) -> None:
    if UNKNOWN in value or not re.fullmatch(r"\w*", plain(value)):
        if (note := f"The value of {name} is computed, so it counts as on.") not in found.notes:
            found.notes.append(note)
        value = "1"
    found.macros.setdefault(name, []).append(plain(value))


def settings(macros: Mapping[str, list[str]], notes: list[str]) -> list[Setting]:
    """The options that `macros` stand for."""
    if varying := [
        name for name, values in macros.items() if len(set(map(options.is_on, values))) > 1
    ]:
        notes.append(f"Defined both on and off, of which the last counts: {listing(varying)}.")
    said = as_options({name: options.is_on(values[-1]) for name, values in macros.items()})
    return [Setting(name, value, generated=True) for name, value in said.items()]


def as_options(defines: Mapping[str, bool]) -> dict[str, str]:
    """The CMake options that give `defines`, as far as they tell."""
    said = {}
    for option, macros in _LISTS.items():
        on = [word for name, word in macros.items() if defines.get(name)]
        if on or (option == names.PRIMITIVE and "BUILD_PRIMITIVE_ALL" in defines):
            # The header tests for ALL, and for training, before anything else.
            widest = [word for word in on if word in ("all", "training")]
            said[option] = ";".join(widest or on).upper()
    return said


def release(defines: Iterable[str]) -> str | None:
    """A pinned release whose header has these defines, if the default one's has not."""
    macros = set(defines)
    named = [
        c
        for c in (*catalog.PRIMITIVES, *catalog.CPU_ISAS, *catalog.GPU_ISAS)
        if f"BUILD_{c.name.upper()}" in macros
    ]
    best = releases.best_for(named)
    return None if best == catalog.DEFAULT_RELEASE else best
