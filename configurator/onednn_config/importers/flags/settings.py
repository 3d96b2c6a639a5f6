"""Find oneDNN's options in shell commands, CMake code, caches and CMake presets.

These come as fragments, and inside scripts, Dockerfiles and CI logs that no one parser reads. So a
lenient scan picks out the words and commands that matter, and skips the rest.
"""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from onednn_config.errors import InputError

MAX_VALUE = 16_000
MAX_QUOTING = 8

OPTION = re.compile(r"(?i:(?:ONEDNN|DNNL)_[A-Z]\w*|BUILD_GROUP_NORMALIZATION)", re.ASCII)

_BRACKETS = r"\[(?P<level>={0,9})\[.*?(?:\](?P=level)\]|\Z)"
# Groups are atomic, not possessive: Python before 3.11.5 matches possessive groups wrongly.
_STRING = r'"(?>(?:\\.|[^"\\]++)*)"'
_TOKEN = re.compile(
    rf"""
      \#{_BRACKETS} | \#[^\n]*+ | ^[ \t]*+//[^\n]*+
    | ^[ \t]*+(?P<entry>\w++):(?:BOOL|STRING|PATH|FILEPATH|INTERNAL|STATIC|UNINITIALIZED)
        =(?P<cached>[^\n]*+)
    | (?P<command>set|option|list)[ \t]*+\(
        (?P<arguments>(?>(?:{_STRING} | \#[^\n]*+ | \\. | [^()"\\\#]++)*))(?P<closed>\)?)
    | "(?P<key>\w++)"[ \t]*+:[ \t]*+(?:"(?P<json>[^"\n]*+)"|(?P<switch>true|false))
    | \{{  # JSON's, which is no part of the word after it
    | (?P<word>(?>(?:"(?>(?:\\.|[^"\\\n]++)*)" | '[^'\n]*+' | \\. | [^\s"'\\()\[\]&|`^,;]++
        | (?<!["']), | ;(?=\S))+))
    """,
    re.VERBOSE | re.MULTILINE | re.DOTALL | re.IGNORECASE,
)
_ARGUMENT = re.compile(rf'#[^\n]*+|({_STRING})|((?:\\.|{_STRING}|[^\s"#\\]++)+)', re.DOTALL)
_ASSIGNMENT = re.compile(r"(-D)?\s*+(\w++)(?::\w++)?=(.*)", re.DOTALL)
_CMAKE_REFERENCE = re.compile(r"\\([^;])|\$(?:ENV)?\{(\w*+)\}", re.DOTALL)
_SHELL_REFERENCE = re.compile(r"()\$\{?(\w++)\}?")
_ANOTHER_FLAG = re.compile(r"[\s;]-D\s*+(?:ONEDNN|DNNL|CMAKE)_", re.IGNORECASE)


@dataclass(frozen=True)
class Setting:
    name: str
    """As it is spelled, in upper case."""
    value: str
    unknown: str = ""
    """A variable in the value that the file does not set."""
    cached: bool = False
    """From a CMakeCache.txt, which also lists what nobody chose."""


def find(text: str) -> list[Setting]:
    """The oneDNN options that `text` sets, in order."""
    scanner = _Scanner()
    return [each for each in scanner.scan(text, 0) if OPTION.fullmatch(each.name)]


class _Scanner:
    def __init__(self) -> None:
        self.variables: dict[str, Setting] = {}

    def scan(self, text: str, depth: int) -> Iterator[Setting]:
        after_d = False
        for token in _TOKEN.finditer(text):
            word = (token["word"] or "").replace("\\\n", "")
            if token["entry"]:
                yield Setting(token["entry"].upper(), token["cached"].strip(), cached=True)
            elif token["command"]:
                yield from self._command(token, depth)
            elif token["key"]:
                value = token["json"] if token["switch"] is None else token["switch"]
                yield Setting(token["key"].upper(), value)
                yield from self._within(value, depth)
            elif "=" in word and len(word) > MAX_VALUE:
                if OPTION.search(word):
                    raise InputError(
                        f"a flag is over {MAX_VALUE} characters long", "Check its quotes."
                    )
            elif "=" in word:
                yield from self._word(f"-D{word}" if after_d else word, depth)
            if word or not token["word"]:
                after_d = word.strip("\"'") == "-D"

    def _within(self, text: str, depth: int) -> Iterator[Setting]:
        """Flags inside a string, as in CMAKE_ARGS="-D... -D..." or sh -c '...'."""
        if "-D" in text and depth < MAX_QUOTING:
            yield from self.scan(text, depth + 1)

    def _word(self, word: str, depth: int) -> Iterator[Setting]:
        plain = " ".join(shlex.split(word))
        assignment = _ASSIGNMENT.fullmatch(plain)
        if plain != word and (not assignment or (assignment[1] and _ANOTHER_FLAG.search(plain))):
            yield from self._within(plain, depth)
        elif assignment:
            flag, name, value = assignment.groups()
            if flag:
                # CMake trims trailing blanks, and then one pair of single quotes.
                value = re.sub(r"\A'(.*)'\Z", r"\1", value.rstrip(" "))
            if "'" in word:
                setting = Setting(name.upper(), value)
            else:
                setting = self._expanded(name, value, _SHELL_REFERENCE)
            if flag:
                yield setting
                return
            self.variables[name] = setting
            yield from self._within(value, depth)
            # ONEDNN_VERBOSE=1 and its like are for the run, but these are only ever for the build.
            if re.fullmatch(r"\w+_ENABLE_(WORKLOAD|PRIMITIVE(_.PU_ISA)?|GEMM_\w+)", setting.name):
                yield setting

    def _command(self, token: re.Match[str], depth: int) -> Iterator[Setting]:
        command = token["command"].lower()
        words = [
            match[2] or match[1][1:-1]
            for match in _ARGUMENT.finditer(token["arguments"])
            if match.lastindex
        ]
        appending = command == "list" and bool(words) and words.pop(0).upper() == "APPEND"
        if not words or (command == "list" and not appending):
            return
        name, *values = words
        if any(_ANOTHER_FLAG.match(f" {value}") for value in values):
            yield from self._within(token["arguments"], depth)
            return
        if OPTION.fullmatch(name) and not token["closed"]:
            raise InputError(
                f"{command}({name[:80]} ... is not closed", "Add the missing quote or parenthesis."
            )
        if command == "option":
            values = values[1:2] or ["OFF"]
        elif appending and name in self.variables:
            values.insert(0, f"${{{name}}}")
        ends = [i for i, value in enumerate(values) if value.upper() in ("CACHE", "PARENT_SCOPE")]
        joined = ";".join(values[: min(ends, default=None)])
        self.variables[name] = self._expanded(name, joined, _CMAKE_REFERENCE)
        yield self.variables[name]

    def _expanded(self, name: str, value: str, reference: re.Pattern[str]) -> Setting:
        unknown = ""
        length = len(value)

        def expand(match: re.Match[str]) -> str:
            nonlocal unknown, length
            escaped, variable = match.groups()
            if escaped:
                return "" if escaped == "\n" else escaped
            known = self.variables.get(variable)
            length += len(known.value) if known else 0
            if known is None or known.unknown or length > MAX_VALUE:
                unknown = variable or "?"
                return ""
            return known.value

        text = reference.sub(expand, value)
        return Setting(name.upper(), text, unknown)
