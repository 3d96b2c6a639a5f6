"""The C++ reorders that never run on AArch64, because the JIT reorder takes their problems first.

x86-64 has the same JIT reorder, and there upstream leaves these C++ versions out. On AArch64 it
lists them behind the JIT reorder, where they can make up half of a library.
"""

import re
from collections.abc import Sequence

from onednn_config.check import Entry

_GENERATOR = "aarch64::jit_uni_reorder_t"
_ITS_TYPES = {"f32", "s32", "s8", "u8"}
"""The types that the JIT reorder takes on every CPU. It takes bf16 on some CPUs only."""
_MATMUL_WEIGHTS = ("BA16a", "aCB16b")
"""Layouts whose C++ reorders stay, since the JIT reorder cannot compute their compensation."""
_PLAIN = re.compile(r"simple_reorder_t<(.*)>")


def arguments(entry: Entry) -> list[str]:
    """The template arguments of a `simple_reorder_t`, or nothing for another class.

    They are the source's type and layout, the destination's type and layout, the direction, and any
    variant.
    """
    plain = _PLAIN.fullmatch(entry.cls)
    return [word.rpartition("::")[2].strip() for word in plain[1].split(",")] if plain else []


def among(entries: Sequence[Entry]) -> set[Entry]:
    """Those of `entries` that stand behind the JIT reorder under their key, and that it covers."""
    generated, found = set(), set()
    for entry in entries:
        if entry.cls == _GENERATOR:
            generated.add(entry.key)
        elif entry.key in generated and (words := arguments(entry)):
            types, layouts = {words[0], words[2]}, {words[1], words[3]}
            is_special = layouts == {"any"} or words[3].startswith(_MATMUL_WEIGHTS)
            if types <= _ITS_TYPES and not is_special:
                found.add(entry)
    return found
