"""What the readers of all formats collect: settings, and the variables that they are made of.

Values are plain text. A part that cannot be known, or that comes from a variable with several
values, is marked inside the text, so that the doubt survives joining, quoting and splitting.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from onednn_config.selection.importers.flags import names
from onednn_config.util.errors import InputError

MAX_VALUE = 16_000
MAX_EXPANDED = 8_000_000

UNKNOWN, _VARYING, _END = "\ufdd0", "\ufdd1", "\ufdd2"  # Unicode keeps these for internal use.
_MARK = re.compile(f"([{UNKNOWN}{_VARYING}])(\\w*+){_END}")
_COMPUTED = re.compile(r"[$%{}`@<!]")
_SWITCH_WORDS = ("ON", "OFF", "TRUE", "FALSE")


def unknown(name: str = "") -> str:
    """Stands for a value that the file does not give."""
    return UNKNOWN + (name[:80] if re.fullmatch(r"\w+", name) else "") + _END


def plain(value: str) -> str:
    return _MARK.sub("", value)


@dataclass(frozen=True, slots=True)
class Setting:
    name: str
    """As it is spelled, in upper case."""
    value: str
    unknown: str | None = None
    """The variable that hides the value, or '' for some other computation."""
    varying: str | None = None
    """A variable in the value that is set more than once."""
    generated: bool = False
    """From a cache, a header or CMake's output, which also list what nobody chose."""
    conditional: bool = False


class Found:
    def __init__(self) -> None:
        self.settings: list[Setting] = []
        self.macros: dict[str, list[str]] = {}
        """Each BUILD_* macro's values, in order."""
        self.notes: list[str] = []
        self.conditions = 0
        self._variables: dict[str, str] = {}
        self._expanded = 0

    @property
    def has_options(self) -> bool:
        return bool(self.macros) or any(names.is_option(each.name) for each in self.settings)

    @contextmanager
    def under_a_condition(self) -> Iterator[None]:
        self.conditions += 1
        yield
        self.conditions -= 1

    def knows(self, name: str) -> bool:
        return name in self._variables

    def value_of(self, name: str) -> str:
        return self.counted(self._variables.get(name, unknown(name)))

    def counted(self, value: str) -> str:
        """`value`, about to be copied into another. The total is bounded."""
        self._expanded += len(value)
        if self._expanded > MAX_EXPANDED:
            raise InputError(
                f"its variables expand to over {MAX_EXPANDED:,} characters",
                "Import only the part that configures oneDNN.",
            )
        return value

    def assign(self, name: str, value: str) -> None:
        # A value that only grows or changes its case is one value, not a choice between two.
        before = self._variables.get(name, "")
        if len(value) > MAX_VALUE:
            value = unknown(name)
        elif _items(before) - _items(value):
            value += _VARYING + re.sub(r"\W", "", name)[:80] + _END
        self._variables[name] = value

    def set(self, name: str, value: str, *, generated: bool = False) -> None:
        """Record a CMake setting, if its name has one of oneDNN's prefixes."""
        if not names.PREFIXED.fullmatch(name):
            return
        if len(value) > MAX_VALUE and names.is_option(name):
            raise InputError(f"{name} is over {MAX_VALUE} characters long", "Check its quotes.")
        marks = dict(_MARK.findall(value))
        value = plain(value).replace("$<SEMICOLON>", ";")
        hidden = marks.get(UNKNOWN)
        is_word = names.canonical(name) in (*names.SELECTING, *names.PLATFORM)
        if hidden is None and is_word and _COMPUTED.search(value):
            hidden = ""
        varying = marks.get(_VARYING)
        self.settings.append(
            Setting(name.upper(), value, hidden, varying, generated, self.conditions > 0)
        )

    def set_by_key(self, name: str, value: str) -> None:
        """For a key and its value, where the table might be an environment as well."""
        if names.canonical(name) != names.VERBOSE or value.upper() in _SWITCH_WORDS:
            self.set(name, value)

    def set_variable(self, name: str, value: str) -> None:
        """For NAME=value in a script. Only a build reads these options from its environment."""
        self.assign(name, value)
        if names.canonical(name) in (*names.SELECTING, *names.PLATFORM):
            self.set(name, self._variables[name])


def _items(value: str) -> set[str]:
    return set(re.findall(f"[\\w{UNKNOWN}]+", value.upper()))
