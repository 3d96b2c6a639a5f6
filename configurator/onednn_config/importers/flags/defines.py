"""Read the #define lines of a dnnl_config.h, or of the Bazel substitutions that make one."""

import re
from collections.abc import Iterable, Mapping

from onednn_config import catalog
from onednn_config.importers.flags import options

_COMMENT = re.compile(
    r'(?<![^\s"])/\*.*?(?:\*/|\Z)'  # Not the /* in a glob such as "src/*.cpp".
    r"|^[ \t]*+(?://|#(?![ \t]*+(?:define|undef)\b))[^\n]*+",
    re.S | re.M,
)
_DEFINE = re.compile(r"#[ \t]*+(define|undef)[ \t]++(\w++)[ \t]*+(\w*+)")
_LISTS = {
    options.WORKLOAD: {f"BUILD_{each.name.upper()}": each.name for each in catalog.WORKLOADS},
    options.PRIMITIVE: {"BUILD_PRIMITIVE_ALL": "all"}
    | {primitive.define: primitive.name for primitive in catalog.PRIMITIVES},
    options.CPU_ISA: {"BUILD_PRIMITIVE_CPU_ISA_ALL": "all"}
    | {isa.define: isa.name for isa in catalog.CPU_ISAS},
    options.GPU_ISA: {"BUILD_PRIMITIVE_GPU_ISA_ALL": "all"}
    | {isa.define: isa.name for isa in catalog.GPU_ISAS},
    options.GEMM: {"BUILD_GEMM_KERNELS_ALL": "all", "BUILD_GEMM_KERNELS_NONE": "none"}
    | {f"BUILD_GEMM_{isa.name.upper()}": isa.name for isa in catalog.GEMM_ISAS},
}
"""For each option, the defines that it sets and the word for each."""


def find(text: str) -> dict[str, str]:
    """Each macro's value, with '0' for one that is undefined. Empty if none selects anything."""
    found = {
        name: (value or "1") if directive == "define" else "0"
        for directive, name, value in _DEFINE.findall(_COMMENT.sub("", text))
    }
    if not any(name in found for names in _LISTS.values() for name in names):
        return {}
    if "/* #undef ONEDNN_BUILD_GRAPH */" in text:  # How CMake writes an option that is off.
        found.setdefault(options.GRAPH, "0")
    return found


def as_options(defines: Mapping[str, object]) -> dict[str, str]:
    """The CMake options that give `defines`, as far as they tell."""
    said = {}
    for option, names in _LISTS.items():
        on = [word for name, word in names.items() if str(defines.get(name, 0)) != "0"]
        if on or (option == options.PRIMITIVE and "BUILD_PRIMITIVE_ALL" in defines):
            # The header tests for ALL, and for training, before anything else.
            widest = [word for word in on if word in ("all", "training")]
            said[option] = ";".join(widest or on).upper()
    for option in (options.CPU_RUNTIME, options.GPU_RUNTIME):
        if runtime := defines.get(option.replace("ONEDNN_", "DNNL_")):
            said[option] = str(runtime).removeprefix("DNNL_RUNTIME_")
    if options.GRAPH in defines:
        said[options.GRAPH] = str(defines[options.GRAPH])
    return said


def release(defines: Iterable[str]) -> str | None:
    """A pinned release whose header has these defines, if the default one's has not."""
    names = set(defines)
    named = [
        c for c in (*catalog.PRIMITIVES, *catalog.GPU_ISAS) if f"BUILD_{c.name.upper()}" in names
    ]
    fitting = [pin for pin in catalog.PREFERRED if all(c.in_release(pin) for c in named)]
    return fitting[0] if fitting and catalog.DEFAULT_RELEASE not in fitting else None
