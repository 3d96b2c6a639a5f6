"""Boil a log of any size down to the few kinds of line that it holds.

Python sees no single line. One regular expression cuts from each the part that has no time
stamp or shape in it, a Counter folds the repeats, and only what is left is parsed. The fields that
describe tensors and attributes are folded too, and a second expression drops their usual entries.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from onednn_config.selection.importers.verbose import lines, omissions, recording, vocabulary
from onednn_config.selection.importers.verbose.partitions import Partition, partition_of
from onednn_config.upstream import catalog
from onednn_config.util.errors import InputError

MAX_KINDS = 20_000
_MAX_HEAD = 8192
_HEADS_HELD = 500


def _pattern() -> re.Pattern[str]:
    """Gives a whole line's head, tensors and settings, or else any other's head and details."""
    # A partition's line has its id, kind and operations where a primitive's has its kind,
    # implementation and direction. The last comma is kept, to tell a whole field from a cut one.
    # Fields end at a comma alone, which is twice as fast; `_add` cuts off what runs past a newline.
    use = rf"{lines.OPERATION},{lines.ENGINE},\w{{1,64}}+,"
    time = r"[0-9][0-9.,e+-]*+(?![\w:])"
    whole = rf"({use}[^,]*+,[^,]*+,)([^,]*+),([^,]*+,[^,]*+),[^,]*+,{time}"
    other = rf"({use}[^,]*+,?[^,]*+,?|info,.{{0,400}}|exec,[a-z_]{{1,64}},)([^,]*+,?[^,]*+)"
    # Any other line is not consumed: where processes share a file, the next can start inside it.
    return re.compile(rf"{lines.START}(?:primitive,|graph,|ukernel,|)(?:{whole}|(?={other}))", re.A)


_LINE = _pattern()
_MISS = "onednn-config"
_VERSION = re.compile(r"(?:oneDNN|DNNL) v(\d{1,3}\.\d{1,3}\.\d{1,3})(?!\d)", re.ASCII)
_DEVICE = re.compile(r"gpu,engine,(\d+),(?:backend:[^,]*,)?name:([^,]*)")
_FACT = re.compile(
    r"(cpu,runtime|gpu,runtime|cpu,isa):([\w+]+(?: Zero| AVX[- ]?\d{1,3}| SVE \(\d{3})?)"
)
_EXPERIMENT = re.compile(r"experimental (?:functionality for )?(\w+)")
_DIRECTION = re.compile(
    r"undef|forward(_training|_inference|_scoring)?|backward(_data|_weights|_bias)?"
)
_IMPLEMENTATION = re.compile(r"[\w:+|-]{1,512}", re.ASCII)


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
    words: set[vocabulary.Word] = field(default_factory=set)
    omitted: set[omissions.Omission] = field(default_factory=set)
    misses: set[str] = field(default_factory=set)
    """What a library of this tool said that it lacked."""
    has_header: bool = False
    ends_within_a_line: bool = False
    lacks_engines: bool = False
    """Some line has its primitive where the engine belongs, as before 1.0."""

    def stated(self, topic: str) -> set[str]:
        return {value for key, value in self.facts if key == topic}


def scan(pieces: Iterable[str]) -> Tally:
    tally = Tally()
    whole: Counter[str] = Counter()
    others: Counter[str] = Counter()
    for block, times in recording.weighted(pieces):
        found = _LINE.findall(block)
        # The last block is what follows the last newline.
        tally.ends_within_a_line = bool(found) and not found[-1][0]
        _count(whole, map(itemgetter(0), found), times)
        rest = [groups for groups in found if not groups[0]] if whole.pop("", 0) else []
        _count(others, map(itemgetter(3), rest), times)
        _add_details(tally, {*map(itemgetter(1), found), *map(itemgetter(2), found)}, whole=True)
        _add_details(tally, {*map(itemgetter(4), rest)}, whole=False)
        tally.omitted |= omissions.among(block)
        if len(whole) + len(others) > _HEADS_HELD or len(tally.words) > MAX_KINDS:
            _drain(whole, others, tally)
    _drain(whole, others, tally)
    return tally


def _count(counts: Counter[str], heads: Iterable[str], times: int) -> None:
    counts.update(heads if times == 1 else {h: n * times for h, n in Counter(heads).items()})


def _drain(whole: Counter[str], others: Counter[str], tally: Tally) -> None:
    for heads in (whole, others):
        for head, count in heads.items():
            _add(tally, head, count, whole=heads is whole)
        heads.clear()
    said = len(tally.devices) + len(tally.facts) + len(tally.misses) + len(tally.words)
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
    # A chat or a ticket turns blanks into no-break spaces.
    info = " ".join(info.split())
    if info.lower().startswith(_MISS):
        tally.misses.add(info[len(_MISS) :].lstrip(": "))
        return
    lines.check_template(info)
    tally.has_header = True
    if device := _DEVICE.match(info):
        tally.devices.add((device[1], device[2].strip()))
    elif version := _VERSION.match(info):
        tally.facts.add(("version", version[1]))
    elif fact := _FACT.match(info):
        tally.facts.add((fact[1], fact[2]))
    elif experiment := _EXPERIMENT.match(info):
        tally.facts.add(("experimental", experiment[1]))


@lru_cache(maxsize=64)
def _unusual_entry(seen: frozenset[str]) -> re.Pattern[str]:
    """Skips what can differ on each line: numbers, and dense tensors of the types `seen`."""
    types = "|".join(seen) or "(?!)"
    tensor = rf"(?:[a-z_]++:|[a-z_]+_)(?:{types}):[apo0]*+:blocked:"
    return re.compile(rf" (?!{tensor}|(?:alpha|beta|eps|ld[ab]):)([^ ]++)")


# A type stands as in src:f32:, src_f32: or attr-fpmath:bf16.
_DTYPE = re.compile(rf"[:_]({'|'.join(dtype.name for dtype in catalog.DTYPES)})(?![a-z0-9])")


def _add_details(tally: Tally, details: set[str], *, whole: bool) -> None:
    """Take the types and other words from the memory, attribute and auxiliary fields of lines."""
    text = " ".join(("", *details)).replace(",", " ").replace("\n", " ")
    # oneDNN has no name to print for the layout of a scalar on the host.
    text = text.replace(":unknown fmt_kind:", ":host_scalar:")
    for entry in set(_unusual_entry(frozenset(tally.dtypes)).findall(text)):
        tally.dtypes.update(_DTYPE.findall(entry))
        words = vocabulary.words_of(entry[:_MAX_HEAD])
        # A cut line can end in half a word, which must not pass for one that no release has.
        tally.words |= words if whole else words & vocabulary.OF_ANY_RELEASE
