"""Boil a log of any size down to the few kinds of line that it holds.

Python sees no single line. One regular expression cuts from each the part that has no time
stamp or shape in it, a Counter folds the repeats, and only what is left is parsed.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from onednn_config import catalog
from onednn_config.errors import InputError
from onednn_config.importers.verbose import lines
from onednn_config.importers.verbose.partitions import Partition, partition_of

MAX_KINDS = 20_000
_MAX_HEAD = 8192

# A partition's line has its id, kind and operations where a primitive's has its kind,
# implementation and direction. The last comma is kept, to tell a whole field from a cut one.
# Fields end at a comma alone, which is twice as fast; `_add` cuts off what runs past a newline.
_HEAD = rb"(?:primitive,|graph,|ukernel,|)(%s,%s,\w{1,64},[^,]*,?[^,]*,?|info,.{0,400})" % (
    lines.OPERATION,
    lines.ENGINE,
)
_HEADS = lines.pattern(_HEAD)
_HEADS_AND_TYPES = lines.pattern(_HEAD + rb"([^,]*,?[^,]*)")
"""Also the two fields with data types: memory and attributes, or a partition's tensors."""

_DEVICE = re.compile(r"gpu,engine,(\d+),(?:backend:[^,]*,)?name:([^,]*)")
_RUNTIME = re.compile(r"cpu,runtime:(\w+)")


class Use(NamedTuple):
    engine: str
    kind: str
    implementation: str
    """Empty if the line is cut before the field's end."""
    backward: bool
    executed: bool
    nested: bool


@dataclass
class Tally:
    uses: Counter[Use] = field(default_factory=Counter)
    partitions: Counter[Partition] = field(default_factory=Counter)
    devices: set[tuple[str, str]] = field(default_factory=set)
    """The index and name of each GPU in the header, used or not."""
    runtimes: set[str] = field(default_factory=set)
    dtypes: set[str] = field(default_factory=set)


def scan(chunks: Iterable[bytes], *, with_dtypes: bool) -> Tally:
    tally = Tally()
    for block in lines.blocks(chunks):
        if with_dtypes:
            pairs = _HEADS_AND_TYPES.findall(block)
            heads = Counter(map(itemgetter(0), pairs))
            _add_dtypes(tally.dtypes, b" ".join(set(map(itemgetter(1), pairs))))
        else:
            heads = Counter(_HEADS.findall(block))
        for head, count in heads.items():
            _add(tally, head.decode(errors="replace"), count)
        if len(tally.uses) + len(tally.partitions) + len(tally.devices) > MAX_KINDS:
            raise InputError(
                f"over {MAX_KINDS} different implementations and devices, far more than exist",
                f"The log is damaged. {lines.RECORDING}",
            )
    return tally


def _add(tally: Tally, head: str, count: int) -> None:
    operation, _, rest = head[:_MAX_HEAD].partition("\n")[0].partition(",")
    if operation == "info":
        lines.check_template(rest)
        if device := _DEVICE.match(rest):
            tally.devices.add((device[1], device[2].strip()))
        elif (named := _RUNTIME.match(rest)) and (
            runtime := catalog.find(named[1], catalog.THREADING)
        ):
            tally.runtimes.add(runtime.name)
        return
    engine, kind, implementation, *after = rest.split(",")
    direction = after[0] if after else ""
    if kind.isdigit():
        tally.partitions[partition_of(engine, implementation, direction)] += count
        return
    whole = after and len(implementation) < 512 and not implementation.endswith("_verbose")
    use = Use(
        engine,
        kind,
        implementation if whole else "",
        backward=direction.startswith("backward"),
        executed=operation == "exec",
        nested=operation.startswith("create_nested"),
    )
    tally.uses[use] += count


@lru_cache(maxsize=64)
def _dtype_pattern(known: frozenset[str]) -> re.Pattern[bytes]:
    # A type stands as in src:f32:, src_f32: or attr-fpmath:bf16.
    names = "|".join(dtype.name for dtype in catalog.DTYPES if dtype.name not in known)
    return re.compile(f":({names.replace('_', ':') or '(?!)'})(?![a-z0-9])".encode())


def _add_dtypes(known: set[str], text: bytes) -> None:
    # With one separator the pattern starts with a literal, which is searched for much faster.
    found = _dtype_pattern(frozenset(known)).findall(text.replace(b"_", b":"))
    known.update(name.decode().replace(":", "_") for name in set(found))
