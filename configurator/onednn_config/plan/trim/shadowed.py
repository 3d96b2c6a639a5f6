"""The plain C++ reorders that AArch64's generated one always comes before.

x86-64 has the same generator, and there upstream leaves these out. On AArch64 it lists them
behind it, where they are half of a library.
"""

import re
from collections.abc import Sequence

from onednn_config.check import Entry

_GENERATOR = "aarch64::jit_uni_reorder_t"
_ITS_TYPES = {"f32", "s32", "s8", "u8"}
"""It takes bf16 on some CPUs only."""
_MATMUL_WEIGHTS = ("BA16a", "aCB16b")
"""It cannot compute their compensation."""
_PLAIN = re.compile(r"simple_reorder_t<(.*)>")


def arguments(entry: Entry) -> list[str]:
    """Of a plain reorder: a type and a layout for each side, the direction, and any variant."""
    plain = _PLAIN.fullmatch(entry.cls)
    return [word.rpartition("::")[2].strip() for word in plain[1].split(",")] if plain else []


def among(entries: Sequence[Entry]) -> set[Entry]:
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
