"""The CMake options that a tree declares."""

import re
from pathlib import Path

from onednn_config.upstream import cpp

_DECLARATION = re.compile(
    r"^\s*(?:(?:option|set)\s*\(\s*(ONEDNN_|DNNL_)|onednn_option\s*\(\s*)([A-Z]\w*)", re.M
)


def declared(root: Path) -> dict[str, str]:
    """By its ONEDNN_ name, how the tree spells each. From 3.13, onednn_option adds the prefix."""
    file = root / "cmake/options.cmake"
    found = _DECLARATION.findall(cpp.read(file)) if file.is_file() else []
    return {f"ONEDNN_{bare}": f"{prefix or 'ONEDNN_'}{bare}" for prefix, bare in found}
