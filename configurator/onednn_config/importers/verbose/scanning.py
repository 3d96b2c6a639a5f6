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
_HEADS_HELD = 500


def _pattern(capture_types: bool) -> re.Pattern[str]:
    """Gives the head of a whole line, or else that of any other. Types follow each if asked for."""
    # A partition's line has its id, kind and operations where a primitive's has its kind,
    # implementation and direction. The last comma is kept, to tell a whole field from a cut one.
    # Fields end at a comma alone, which is twice as fast; `_add` cuts off what runs past a newline.
    use = rf"{lines.OPERATION},{lines.ENGINE},\w{{1,64}}+,"
    types = "([^,]*+,?[^,]*+)" if capture_types else ""
    time = r"[0-9][0-9.,e+-]*+(?![\w:])"
    whole = rf"({use}[^,]*+,[^,]*+,){types or '[^,]*+,[^,]*+'},[^,]*+,[^,]*+,{time}"
    other = rf"({use}[^,]*+,?[^,]*+,?|info,.{{0,400}}|exec,[a-z_]{{1,64}},){types}"
    # Any other line is not consumed: where processes share a file, the next can start inside it.
    return re.compile(rf"{lines.START}(?:primitive,|graph,|ukernel,|)(?:{whole}|(?={other}))", re.A)


_MISS = "onednn-config: "
_DEVICE = re.compile(r"gpu,engine,(\d+),(?:backend:[^,]*,)?name:([^,]*)")
_FACT = re.compile(r"(cpu,runtime|gpu,runtime|cpu,isa):([\w+]+(?: AVX[- ]?\d{1,3}| SVE \(\d{3})?)")
_EXPERIMENT = re.compile(r"experimental (?:functionality for )?(\w+)")
_DIRECTION = re.compile(
    r"undef|forward(_training|_inference|_scoring)?|backward(_data|_weights|_bias)?"
)
_IMPLEMENTATION = re.compile(r"[\w:+-]{1,512}", re.ASCII)


class Use(NamedTuple):
    engine: str
    kind: str
    implementation: str
    """Empty unless the line is sound up to the end of the direction."""
    backward: bool
    executed: bool
    nested: bool
    torn: bool
    """The line does not have the fields of a primitive's line."""


@dataclass
class Tally:
    uses: Counter[Use] = field(default_factory=Counter)
    partitions: Counter[Partition] = field(default_factory=Counter)
    devices: set[tuple[str, str]] = field(default_factory=set)
    """The index and name of each GPU in the header, used or not."""
    facts: set[tuple[str, str]] = field(default_factory=set)
    """From the header, such as ('cpu,runtime', 'OpenMP') or ('experimental', 'sparse')."""
    dtypes: set[str] = field(default_factory=set)
    misses: set[str] = field(default_factory=set)
    """What a library of this tool said that it lacked."""
    has_header: bool = False
    ends_within_a_line: bool = False
    lacks_engines: bool = False
    """Some line has its primitive where the engine belongs, as before 1.0."""

    def stated(self, topic: str) -> set[str]:
        return {value for key, value in self.facts if key == topic}


def scan(pieces: Iterable[str], *, with_dtypes: bool) -> Tally:
    tally = Tally()
    pattern = _pattern(with_dtypes)
    whole: Counter[str] = Counter()
    others: Counter[str] = Counter()
    for block in lines.blocks(pieces):
        found = pattern.findall(block)
        # The last block is what follows the last newline.
        tally.ends_within_a_line = bool(found) and not found[-1][0]
        whole.update(map(itemgetter(0), found))
        rest = [groups for groups in found if not groups[0]] if whole.pop("", 0) else []
        others.update(groups[2 if with_dtypes else 1] for groups in rest)
        if with_dtypes:
            fields = {*map(itemgetter(1), found), *map(itemgetter(3), rest)}
            _add_dtypes(tally.dtypes, " ".join(fields))
        if len(whole) + len(others) > _HEADS_HELD:
            _drain(whole, others, tally)
    _drain(whole, others, tally)
    return tally


def _drain(whole: Counter[str], others: Counter[str], tally: Tally) -> None:
    for heads in (whole, others):
        for head, count in heads.items():
            _add(tally, head, count, whole=heads is whole)
        heads.clear()
    said = len(tally.devices) + len(tally.facts) + len(tally.misses)
    if len(tally.uses) + len(tally.partitions) + said > MAX_KINDS:
        raise InputError(
            f"over {MAX_KINDS} different implementations and devices, far more than exist",
            f"The log is damaged. {lines.RECORDING}",
        )


def _add(tally: Tally, head: str, count: int, *, whole: bool) -> None:
    operation, _, rest = head[:_MAX_HEAD].partition("\n")[0].partition(",")
    if operation == "info":
        _add_info(tally, rest)
        return
    engine, kind, *after = rest.split(",")
    if not after:
        tally.lacks_engines |= lines.primitive_name(engine) in catalog.PRIMITIVE
        return
    implementation, direction = after[0], after[1] if after[1:] else ""
    if kind.isdigit():
        tally.partitions[partition_of(engine, implementation, direction)] += count
        return
    sound = bool(after[2:] and _DIRECTION.fullmatch(direction))
    use = Use(
        engine,
        kind,
        implementation if sound and _IMPLEMENTATION.fullmatch(implementation) else "",
        backward=direction.startswith("backward"),
        executed=operation == "exec",
        nested=operation.startswith("create_nested"),
        torn=not (whole and sound),
    )
    tally.uses[use] += count


def _add_info(tally: Tally, info: str) -> None:
    if info.startswith(_MISS):
        tally.misses.add(info.removeprefix(_MISS))
        return
    lines.check_template(info)
    tally.has_header = True
    if device := _DEVICE.match(info):
        tally.devices.add((device[1], device[2].strip()))
    elif fact := _FACT.match(info):
        tally.facts.add((fact[1], fact[2]))
    elif experiment := _EXPERIMENT.match(info):
        tally.facts.add(("experimental", experiment[1]))


@lru_cache(maxsize=64)
def _dtype_pattern(known: frozenset[str]) -> re.Pattern[str]:
    # A type stands as in src:f32:, src_f32: or attr-fpmath:bf16.
    names = [dtype.name.replace("_", ":") for dtype in catalog.DTYPES if dtype.name not in known]
    if not names:
        return re.compile("(?!)")
    # Two letters rule out most colons sooner than trying each name does.
    first, second = ("".join({name[place] for name in names}) for place in (0, 1))
    return re.compile(f":(?=[{first}][{second}])({'|'.join(names)})(?![a-z0-9])")


def _add_dtypes(known: set[str], text: str) -> None:
    # With one separator the pattern starts with a literal, which is searched for much faster.
    found = _dtype_pattern(frozenset(known)).findall(text.replace("_", ":"))
    known.update(name.replace(":", "_") for name in set(found))
