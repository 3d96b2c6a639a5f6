"""Which data types a CPU list entry needs, read from its map key and its class.

An entry under the key (forward, bf16, bf16, f32) needs both bf16 and f32. A class with `int8` in
its name needs s8 or u8. An entry that names no type is kept for any selection.
"""

import re
from collections.abc import Collection, Iterator
from functools import cache

from onednn_config.check import Entry
from onednn_config.plan.trim.classes import base_name, template_words
from onednn_config.upstream import catalog

_TYPES = {dtype.name for dtype in catalog.DTYPES}
_NOT_F32 = _TYPES - {"f32"}
_BYTES = {"s8", "u8"}
_WORDS = {
    **{name: {name} for name in _TYPES},
    **dict.fromkeys(("int8", "xi8", "x8s8s32x", "s8s8", "u8s8"), _BYTES),
    **dict.fromkeys(("int", "i8i8"), _BYTES | {"s32"}),
    "xf16": {"bf16", "f16"},
    "xf8": {"f8_e5m2", "f8_e4m3"},
}
"""The words of keys, class names and template arguments, with the types that each can mean."""

_BRGEMM_ISAS = {
    "avx2_vnni": _BYTES,
    "avx512_core_vnni": _BYTES,
    "avx512_core_bf16": _BYTES | {"bf16"},
    "avx2_vnni_2": _NOT_F32,
    "avx512_core_fp16": _NOT_F32,
    "avx512_core_amx_fp16": _NOT_F32,
}
"""The ISAs on which brgemm refuses f32, each with the types that it may be there for.

`avx512_core_amx` is absent on purpose: it runs f32 problems in the bf16 math mode.
"""


def serves(entry: Entry, kept: Collection[str]) -> bool:
    """Whether `entry` can run some problem whose types are all in `kept`."""
    return all(not choices.isdisjoint(kept) for choices in _all_needs(entry))


@cache
def _all_needs(entry: Entry) -> tuple[set[str], ...]:
    return tuple(_needs(entry))


def _needs(entry: Entry) -> Iterator[set[str]]:
    """Sets of data types. The entry can run only if at least one type of each set is kept."""
    name = base_name(entry.cls)
    arguments = template_words(entry.cls)
    # The "bf16" in `avx512_core_bf16` is part of an ISA's name, and no data type.
    name_words = re.sub(r"avx512_core_bf16", "", name).split("_")
    for word in (*entry.key, *arguments, *name_words):
        if word in _WORDS:
            yield _WORDS[word]
    if name.startswith("brgemm_"):
        yield from (_BRGEMM_ISAS[word] for word in arguments if word in _BRGEMM_ISAS)
    elif "amx" in name_words:
        yield _NOT_F32
