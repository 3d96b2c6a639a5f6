"""The BUILD_* defines, as dnnl_config.h holds them."""

from onednn_config.selection.model import Resolution


def render(resolution: Resolution) -> str:
    return "".join(f"#define {name} {value}\n" for name, value in resolution.defines.items())
