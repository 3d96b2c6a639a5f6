"""The dnnl_config.h that CMake will generate for a resolution, made without CMake."""

import re

from onednn_config.selection.model import Resolution

TEMPLATE = "include/oneapi/dnnl/dnnl_config.h.in"
_FALSE = {"", "0", "OFF", "NO", "N", "FALSE"}


def _variables(resolution: Resolution) -> dict[str, str]:
    """CMake's variables, under both of the prefixes that oneDNN accepts."""
    cpu = resolution.cmake["ONEDNN_CPU_RUNTIME"]
    options = {
        "ONEDNN_CPU_THREADING_RUNTIME": "SEQ" if cpu == "NONE" else cpu,
        "ONEDNN_GPU_VENDOR": "INTEL" if resolution.has_gpu else "NONE",
        "ONEDNN_WITH_SYCL": str(int(resolution.cmake["ONEDNN_GPU_RUNTIME"] == "SYCL")),
        **resolution.cmake,
        "ONEDNN_BUILD_GRAPH": "ON" if resolution.graph else "OFF",
    }
    return {
        **options,
        **{name.replace("ONEDNN_", "DNNL_"): value for name, value in options.items()},
        **{name: str(value) for name, value in resolution.defines.items()},
    }


def render(template: str, resolution: Resolution) -> str:
    variables = _variables(resolution)

    def configure(match: re.Match[str]) -> str:
        as_digit, name, rest = match.groups()
        is_on = variables.get(name, "").upper() not in _FALSE
        if as_digit:
            return f"#define {name} {int(is_on)}"
        value = re.sub(r"\$\{(\w+)\}", lambda use: variables.get(use[1], ""), rest)
        return f"#define {name}{value}" if is_on else ""

    return re.sub(r"^#cmakedefine(01)? +(\w+)(.*)", configure, template, flags=re.MULTILINE)


def compiler_defines(resolution: Resolution) -> dict[str, str]:
    """The macros from outside the header that the lists read, as gcc has them."""
    defines = dict.fromkeys(resolution.target.macros, "1") | {"__GNUC__": "12"}
    if resolution.selection.compute_library == "acl":
        defines["DNNL_AARCH64_USE_ACL"] = "1"
    if _variables(resolution).get("DNNL_DEV_MODE", "").upper() not in _FALSE:
        defines["DNNL_DEV_MODE"] = "1"
    return defines
