"""The table of output formats."""

import importlib

from onednn_config.selection.model import Resolution
from onednn_config.util.errors import unknown_name

FORMATS = {
    "text": "a summary to read",
    "json": "the whole resolution",
    "header": "the BUILD_* defines",
    "toml": "a minimal preset",
    "cmake": "an initial-cache file for stock oneDNN",
    "args": "-D flags for stock oneDNN",
    "bazel": "substitutions for dnnl_config.h.in",
}
"""Each is a module `<name>_format` with `render(resolution)`, and `warnings(resolution)` if it
cannot carry everything. It is imported when it is used."""


def _module_name(format: str) -> str:
    if format not in FORMATS:
        raise unknown_name("format", format, FORMATS)
    return f"{__package__}.{format}_format"


def render(resolution: Resolution, format: str) -> str:
    text: str = importlib.import_module(_module_name(format)).render(resolution)
    return text


def warnings(resolution: Resolution, format: str) -> list[str]:
    """What the selection holds that `format` does not carry."""
    find = getattr(importlib.import_module(_module_name(format)), "warnings", None)
    return list(find(resolution)) if find else []
