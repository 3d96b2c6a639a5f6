"""Find settings in text that no one parser reads: scripts, Dockerfiles, CI logs and fragments.

A lenient scan picks out the words and commands that matter, and hands each to its parser.
"""

import re
import shlex

from onednn_config.selection.importers.flags import cmake_code, defines, names
from onednn_config.selection.importers.flags.found import MAX_VALUE, UNKNOWN, Found, unknown
from onednn_config.util.errors import InputError

MAX_QUOTING = 8

_BRACKETS = r"\[(?P<level>={0,9})\[.*?(?:\](?P=level)\]|\Z)"
# Groups are atomic, not possessive: Python before 3.11.5 matches possessive groups wrongly.
# Each repetition of a group takes memory until the group ends, so their number is bounded.
_MANY = f"{{0,{4 * MAX_VALUE}}}"
_SOME = f"{{1,{4 * MAX_VALUE}}}"
_STRING = rf'"(?>(?:\\.|[^"\\]++){_MANY})"'
_NAME = rf"{names.PREFIX}\w++"
_VALUE = r"""(?:"[^"\n]*+"|'[^'\n]*+'|[^\s"',)}][^\s,)}]*+)"""
_TOKEN = re.compile(
    rf"""
      \#{_BRACKETS} | \#[^\n]*+ | (?<!\S)//[ \t][^\n]*+
    | ^[ \t]*+(?: (?://|::|@?rem\b)[^\n]*+ | /\*.*?(?:\*/|\Z) )
    | ^[ \t]*+(?P<entry>\w++):(?:BOOL|STRING|PATH|FILEPATH|INTERNAL|STATIC|UNINITIALIZED)
        =(?P<cached>[^\n]*+)
    | (?: (?<![^\s(,{{])["']?(?P<key>{_NAME})["']?[ \t]*+(?::(?=[\s"'{{])|:(?<=["']:)|=>)[ \t]*+
          (?:\{{[^{{}}]{{0,200}}?"value"\s*+:\s*+)?
        | \.?(?:\w{{1,40}}\.){{0,3}}(?:define|set|option)\w{{0,40}}\(\s*+
          ["'](?P<first>{_NAME})["']\s*+,\s*+ )
      (?P<value>{_VALUE})
    | (?:\w{{1,40}}\.){{0,3}}cmake(?:Feature|Bool|OptionType\s++"\w++")\s++  # Nix's helpers
        "(?P<helped>{_NAME})"\s++(?P<operand>"[^"\n]*+"|[\w.'-]++|(?=\S))
    | (?P<command>(?:set|unset|option|list|string)[ \t]*+\(
        (?>(?:{_STRING} | \#[^\n]*+ | \\. | [^()"\\\#]++){_MANY})\)?)
    | \{{  # JSON's, which is no part of the word after it
    | (?P<word>(?>(?:"(?>(?:\\.|[^"\\\n]++){_MANY})" | '[^'\n]*+' | \\. | [^\s"'\\()\[\]{{&|`^,;]++
        | \{{(?!") | (?<!["']), | ;(?=\S) | (?<=[=;])` | (?-i:(?<=[A-Z0-9])\|(?=[A-Z]))){_SOME}))
    """,
    re.VERBOSE | re.MULTILINE | re.DOTALL | re.IGNORECASE,
)
_ASSIGNMENT = re.compile(r"(-D)?\s*+(\w++)(?::\w++)?=(.*)", re.DOTALL)
_REFERENCE = re.compile(r"\$\{(\w++)\}|\$(\w++)(?!:)|%(\w++)%|\$(?!<SEMICOLON>)|`|\{\{")
_ANOTHER_FLAG = re.compile(rf"[\s;]-D\s*+(?:{names.PREFIX}|CMAKE_)", re.IGNORECASE)
_ANOTHER_WORD = re.compile(rf"\s[-./&|{UNKNOWN}]")
_JOINED = re.compile(r"\s{0,80}(?:\+|\.\.?[ \t]*+[$a-z])")
_ARGUMENT_END = re.compile(r"\s{0,80}[,)]")
_TYPESET_DASH = re.compile(f"[\u2010-\u2015\u2212](?=D ?{names.PREFIX})", re.IGNORECASE)


def read(text: str, found: Found) -> None:
    defines.read(text, found)
    _scan(text, found, 0)


def argument(text: str, found: Found) -> None:
    """One string of a program or a table: a flag, a whole command, or a header's lines."""
    if not names.PREFIXED.search(text) and "BUILD_" not in text:
        return
    flag = _ASSIGNMENT.fullmatch(_TYPESET_DASH.sub("-", text.strip()))
    if flag and flag[1] and names.PREFIXED.fullmatch(flag[2]):
        selecting = names.canonical(flag[2]) in names.SELECTING
        if not _ANOTHER_FLAG.search(text) and not (selecting and _ANOTHER_WORD.search(text)):
            found.set(flag[2], flag[3])
            return
    read(text, found)


def _scan(text: str, found: Found, depth: int) -> None:
    after_d = False
    text = _TYPESET_DASH.sub("-", text)
    for token in _TOKEN.finditer(text):
        word = (token["word"] or "").replace("\\\n", "")
        if token["entry"]:
            found.set(token["entry"], token["cached"].strip(), generated=True)
        elif token["value"]:
            joined = _JOINED.match(text, token.end())
            _pair(token, unknown() if joined else "", found, depth)
        elif token["helped"]:
            found.set(token["helped"], _operand(token["operand"], found))
        elif token["command"]:
            cmake_code.read_command(token["command"], found, argument)
        elif "=" in word and len(word) > MAX_VALUE:
            if names.PREFIXED.search(word):
                raise InputError(f"a flag is over {MAX_VALUE} characters long", "Check its quotes.")
        elif "=" in word:
            if (
                word.endswith(('"', "'"))
                and word[0] == word[-1]
                and _JOINED.match(text, token.end())
            ):
                word += unknown()
            _word(f"-D{word}" if after_d else word, found, depth)
        if word or not token["word"]:
            after_d = word.strip("\"'") == "-D"


def _pair(token: re.Match[str], rest: str, found: Found, depth: int) -> None:
    """A key with its value, or a call such as define("NAME", "value")."""
    value = token["value"]
    if value[0] in "\"'":
        value = value[1:-1]
    elif token["first"] and value.lower() not in ("true", "false"):
        # Only a name that is the whole argument is a variable. `if` starts an expression.
        value = unknown(value if _ARGUMENT_END.match(token.string, token.end()) else "")
    _within(value, found, depth)
    found.set_by_key(token["key"] or token["first"], _expanded(value, found) + rest)


def _operand(operand: str, found: Found) -> str:
    """The value of a Nix string or switch. `operand` is empty for any longer expression."""
    if operand.startswith('"'):
        return _expanded(operand[1:-1], found)
    return {"true": "ON", "false": "OFF"}.get(operand) or unknown(operand)


def _within(text: str, found: Found, depth: int) -> None:
    """Flags inside a string, as in CMAKE_ARGS="-D... -D..." or sh -c '...'."""
    if "-D" in text and depth < MAX_QUOTING:
        _scan(text, found, depth + 1)


def _word(word: str, found: Found, depth: int) -> None:
    plain = " ".join(shlex.split(word))
    assignment = _ASSIGNMENT.fullmatch(plain)
    if plain != word and (not assignment or (assignment[1] and _ANOTHER_FLAG.search(plain))):
        _within(plain, found, depth)
    elif assignment:
        flag, name, value = assignment.groups()
        if flag:
            # CMake trims trailing blanks, and then one pair of single quotes.
            value = re.sub(r"\A'(.*)'\Z", r"\1", value.rstrip(" "))
        else:
            _within(value, found, depth)
        if "'" not in word:
            value = _expanded(value, found)
        (found.set if flag else found.set_variable)(name, value)


def _expanded(value: str, found: Found) -> str:
    def expand(match: re.Match[str]) -> str:
        return found.value_of(match[match.lastindex]) if match.lastindex else unknown()

    return _REFERENCE.sub(expand, value)
