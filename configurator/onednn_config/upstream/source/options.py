"""The CMake options that a tree declares."""

import re
from collections.abc import Collection
from pathlib import Path

from onednn_config.upstream import cpp
from onednn_config.util.errors import unknown_name

_DECLARATION = re.compile(
    r"^\s*(?:(?:option|set)\s*\(\s*(ONEDNN_|DNNL_)|onednn_option\s*\(\s*)([A-Z]\w*)", re.M
)


def declared(root: Path) -> dict[str, str]:
    """By its ONEDNN_ name, how the tree spells each. From 3.13, onednn_option adds the prefix."""
    found = _DECLARATION.findall(cpp.read(root / "cmake/options.cmake"))
    return {f"ONEDNN_{bare}": f"{prefix or 'ONEDNN_'}{bare}" for prefix, bare in found}


def require_declared(names: Collection[str], root: Path, release: str) -> None:
    known = declared(root) if names else {}
    for name in names:
        if name not in known:
            raise unknown_name(f"option of oneDNN {release}:", name, sorted(known))
