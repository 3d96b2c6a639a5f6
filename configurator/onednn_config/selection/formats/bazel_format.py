"""A .bzl file with the substitutions that turn dnnl_config.h.in into dnnl_config.h."""

from collections.abc import Iterator

from onednn_config.selection.formats import stock
from onednn_config.selection.model import Resolution
from onednn_config.upstream import catalog


def _substitutions(resolution: Resolution) -> dict[str, str]:
    cpu, gpu = resolution.cmake["ONEDNN_CPU_RUNTIME"], resolution.cmake["ONEDNN_GPU_RUNTIME"]
    runtimes = {
        "DNNL_CPU_THREADING_RUNTIME": ("DNNL_RUNTIME", cpu if resolution.has_cpu else "SEQ"),
        "DNNL_CPU_RUNTIME": ("DNNL_RUNTIME", cpu),
        "DNNL_GPU_RUNTIME": ("DNNL_RUNTIME", gpu),
        "DNNL_GPU_VENDOR": ("DNNL_VENDOR", "INTEL" if resolution.has_gpu else "NONE"),
    }
    pairs = {
        f"#cmakedefine {name} {family}_${{{name}}}": f"#define {name} {family}_{value}"
        for name, (family, value) in runtimes.items()
    }
    graph = "#define" if resolution.cmake["ONEDNN_BUILD_GRAPH"] == "ON" else "#undef"
    pairs["#cmakedefine ONEDNN_BUILD_GRAPH"] = f"{graph} ONEDNN_BUILD_GRAPH"
    # Bazel replaces in order, so BUILD_XEHPG has to come before its prefix BUILD_XEHP.
    for name in sorted(resolution.defines, key=lambda name: f"{name}~"):
        pairs[f"#cmakedefine01 {name}"] = f"#define {name} {resolution.defines[name]}"
    return pairs | {"#cmakedefine01 ": "#undef ", "#cmakedefine ": "#undef "}


def render(resolution: Resolution) -> str:
    lines = [
        f"# For expand_template() on dnnl_config.h.in of oneDNN {resolution.onednn}.",
        "# Keep the order: the last two entries turn off whatever is left.",
        *stock.preset_comments(resolution),
        "DNNL_CONFIG_SUBSTITUTIONS = {",
        *(f'    "{old}": "{new}",' for old, new in _substitutions(resolution).items()),
        "}",
    ]
    return "\n".join(lines) + "\n"


def warnings(resolution: Resolution) -> Iterator[str]:
    yield from stock.warnings(resolution)
    switches = (each.spelled for each in catalog.SWITCHES if resolution.is_on(each.spelled))
    if names := ", ".join(sorted({*dict(resolution.selection.options), *switches})):
        yield f"the substitutions do not carry CMake options. Set these in your rules: {names}."
