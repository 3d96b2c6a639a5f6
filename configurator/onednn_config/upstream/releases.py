"""What each release of oneDNN offers, so that a selection resolves without a source tree.

The facts of the pinned releases are in third_party/onednn/facts.json, which
scripts/record-release writes. `source.facts` reads the same from any tree.
"""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields, replace
from functools import cache

from onednn_config.upstream import catalog
from onednn_config.upstream.catalog import Choice, parse_version, show_version
from onednn_config.util import paths
from onednn_config.util.errors import InputError

FILE = "third_party/onednn/facts.json"
Words = tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Release:
    version: str
    primitives: Words
    unlisted_primitives: Words
    """Those that CMake rejects in ONEDNN_ENABLE_PRIMITIVE, though they have a define."""
    gpu_primitives: Words
    """Those with a list of implementations for the GPU."""
    cpu_isas: Words
    """The ladder of x86-64, lowest step first. So is `gemm_isas`."""
    gemm_isas: Words
    gpu_isas: Words
    gpu_cores: Words
    """The names of the values of `ngen::Core`, with which kernel generators are instantiated."""
    cpu_runtimes: Words
    gpu_runtimes: Words
    dtypes: Words
    options: Words
    """CMake options, by their ONEDNN_ names."""
    macros: Words
    """Each define with the registration macro that it controls, as in BUILD_SUM=REG_SUM_P."""
    borrowed: Words = ()
    """The facts that a tree did not give, and that are those of the nearest pinned release."""

    @classmethod
    def from_texts(cls, texts: Mapping[str, object]) -> "Release":
        """The inverse of `texts`. A manifest or a lock may be anyone's, so it is checked."""
        facts = {}
        for name in (each.name for each in fields(cls)):
            text = texts.get(name, "")
            if not isinstance(text, str) or not re.fullmatch(r"[\w=. ]{0,20000}", text, re.ASCII):
                raise InputError(f"the source's {name} are not a list of names")
            facts[name] = tuple(text.split())
        return cls(version=" ".join(facts.pop("version")), **facts)

    @property
    def texts(self) -> dict[str, str]:
        """Each fact as its words with spaces between, which is how files store it."""
        return {k: v if isinstance(v, str) else " ".join(v) for k, v in vars(self).items() if v}

    def has(self, choice: Choice) -> bool:
        return not choice.fact or (choice.spelled or choice.name) in getattr(self, choice.fact)

    def undescribed(self, fact: str) -> tuple[Choice, ...]:
        """What it has of this kind that the catalog has never heard of."""
        described = catalog.BY_FACT[fact]
        return tuple(described[name] for name in getattr(self, fact) if name not in described)

    def in_order(self, fact: str) -> list[str]:
        """Its names of this kind, in the catalog's order and then in its own."""
        own = getattr(self, fact)
        return [name for name in dict.fromkeys((*catalog.BY_FACT[fact], *own)) if name in own]

    def macro(self, choice: catalog.Primitive | catalog.Isa) -> str:
        """The registration macro of `choice`, here or else in a pinned release, or ""."""
        return _macros(self.macros).get(choice.define) or _ANY_MACRO.get(choice.define, "")

    def isa_of_core(self, number: int) -> str:
        """One ISA may have several cores, such as XE3P_35_10 and XE3P_35_11."""
        core = self.gpu_cores[number] if 0 <= number < len(self.gpu_cores) else f"core{number}"
        return core.lower().partition("_")[0]


@cache
def _macros(pairs: Words) -> dict[str, str]:
    return {define: macro for define, _, macro in (pair.partition("=") for pair in pairs)}


_RECORDED = {
    version: Release.from_texts(texts | {"version": version})
    for version, texts in json.loads((paths.data_dir() / FILE).read_bytes()).items()
}
_ANY_MACRO = _macros(tuple(pair for each in _RECORDED.values() for pair in each.macros))
PINNED: tuple[str, ...] = tuple(_RECORDED)
"""Oldest first. `--source` takes any release from `catalog.OLDEST` on."""
NEWEST = PINNED[-1]
PREFERRED = (catalog.DEFAULT_RELEASE, *reversed(PINNED))
"""The order in which to look for a release that has something."""


@cache
def named(version: str) -> Release:
    """The facts of a pinned release. Another gets those of the last series up to its own."""
    series = parse_version(version)
    nearest = next((pin for pin in reversed(PINNED) if parse_version(pin) <= series), PINNED[0])
    return _RECORDED.get(version) or replace(_RECORDED[nearest], version=version)


def having(choice: Choice) -> list[str]:
    """The pinned releases that have `choice`, oldest first."""
    return [version for version in PINNED if _RECORDED[version].has(choice)]


def best_for(choices: Collection[Choice]) -> str | None:
    """The default release if it has all of `choices`, or else the newest pinned one that has."""
    return next((pin for pin in PREFERRED if all(map(_RECORDED[pin].has, choices))), None)


def dropped_in(choice: Choice, version: str) -> str | None:
    """The series that dropped `choice`, if that is no later than `version`."""
    pins = having(choice)
    if not pins or pins[-1] == NEWEST:
        return None
    series = parse_version(PINNED[PINNED.index(pins[-1]) + 1])
    return show_version(series) if series <= parse_version(version) else None


def arrives_in(choice: Choice, version: str) -> str | None:
    """The first series with `choice`, if that is later than `version`."""
    series = min(map(parse_version, having(choice)), default=catalog.OLDEST)
    return show_version(series) if series > parse_version(version) else None


def absence(choice: Choice, version: str) -> str:
    """Say that `version` lacks `choice`, and when it came or went."""
    if series := dropped_in(choice, version):
        return f"oneDNN {version} has no {choice.label}: it was dropped in {series}"
    if series := arrives_in(choice, version):
        return f"oneDNN {version} has no {choice.label}: it arrives in {series}"
    which = "this source of " if choice.fact and having(choice) else ""
    return f"{which}oneDNN {version} has no {choice.label}"
