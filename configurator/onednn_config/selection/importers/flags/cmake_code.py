"""Read CMake code: follow its variables, and take what it sets and what it passes as flags."""

import re
from collections.abc import Callable, Iterator

from cmake_parser.ast import Command
from cmake_parser.error import CMakeParseError
from cmake_parser.lexer import Token, tokenize
from cmake_parser.parser import parse_raw

from onednn_config.selection.importers.flags import defines, names, pieces
from onednn_config.selection.importers.flags.found import MAX_VALUE, Found, plain, unknown
from onednn_config.util.errors import InputError

Argument = Callable[[str, Found], None]
"""Reads one argument that may hold flags."""

_REFERENCE = re.compile(
    r"\\([^;])|\$(?:CACHE)?\{(\w++)\}|\$ENV\{(\w*+)\}|\$[{<](?!SEMICOLON>)", re.S
)
_WRITING = re.compile(r"list|string|math|file|foreach|unset|execute_process|get_\w+|cmake_\w+")
"""Commands that may give a new value to a variable that they name."""
_READING_LIST = ("LENGTH", "GET", "FIND", "SUBLIST")


def _commands(text: str) -> Iterator[tuple[Command, str]]:
    """Each command, with the piece of `text` that its spans count in."""
    for piece in pieces.of_cmake(text):
        # The parser would go on past an open bracket, and search for the end of each one.
        if "[" in piece and any(token.kind == "UNMATCHED_BRACKET" for token in tokenize(piece)):
            raise pieces.OtherFormatError
        try:
            commands = list(parse_raw(piece, skip_comments=True))
        except (CMakeParseError, RecursionError):
            raise pieces.OtherFormatError from None
        yield from ((command, piece) for command in commands)


def read(text: str, found: Found, argument: Argument) -> None:
    """Raises OtherFormatError unless `text` is CMake code from end to end."""
    switches: list[tuple[str, str]] = []
    makes_header = False
    for command, piece in _commands(text):
        _run(command, piece, found, argument, switches)
        makes_header |= "dnnl_config" in piece[command.span]
    # Any project may have a BUILD_TRAINING. It is oneDNN's where the code fills in its header.
    if makes_header or any(name.startswith("BUILD_PRIMITIVE_") for name, _ in switches):
        for name, value in switches:
            defines.define(name, value, found)
    elif others := sorted({name for name, _ in switches} - {names.GROUP_NORM}):
        found.notes.append(
            f"Left out, since nothing shows that they are for oneDNN's header: {', '.join(others)}."
        )


def read_command(text: str, found: Found, argument: Argument) -> None:
    """Read one command that stands in other text."""
    try:
        for command, piece in _commands(text):
            _run(command, piece, found, argument, [])
    except pieces.OtherFormatError:
        if (start := re.match(r"(\w+)\s*\(\s*(\w+)", text)) and names.is_option(start[2]):
            raise InputError(
                f"{start[1]}({start[2]} ... is not closed", "Add the missing quote or parenthesis."
            ) from None


def _words(tokens: list[Token], text: str, found: Found) -> Iterator[tuple[str, str]]:
    """Each argument as written and as expanded. Tokens with no blank between them are one."""

    def expand(match: re.Match[str]) -> str:
        return match[1] or (found.value_of(match[2]) if match[2] else unknown(match[3] or ""))

    written: list[str] = []
    expanded: list[str] = []
    end = 0
    for token in tokens:
        if token.kind not in ("RAW", "QUOTED", "BRACKETED"):
            continue
        gap = text[end : token.span.start]
        if written and gap.strip(";"):
            yield "".join(written), "".join(expanded)
            written, expanded = [], []
        value = token.value if token.kind == "BRACKETED" else _REFERENCE.sub(expand, token.value)
        expanded.append(gap + value if written else value)
        written.append(token.value)
        end = token.span.stop
    if written:
        yield "".join(written), "".join(expanded)


def _run(
    command: Command, text: str, found: Found, argument: Argument, switches: list[tuple[str, str]]
) -> None:
    verb = command.identifier.lower()
    if verb in ("if", "endif"):
        found.conditions = max(found.conditions + (1 if verb == "if" else -1), 0)
    if verb in ("if", "elseif", "else", "endif", "message"):
        return
    pairs = list(_words(command.args, text, found))
    words = [word for _, word in pairs]
    if verb in ("set", "option") and words[2:] and (verb == "option" or "CACHE" in words):
        del pairs[1 if verb == "option" else words.index("CACHE") :]  # The help is no setting.
    separator = words[words.index("LIST_SEPARATOR") + 1] if "LIST_SEPARATOR" in words[:-1] else ""
    for index, (written, word) in enumerate(pairs):
        flag = "-D" if index and words[index - 1] == "-D" else ""
        # Flags that come from a variable were read where it was set.
        if flag or re.search(r"[=#]", written):
            argument(flag + (word.replace(separator, ";") if separator else word), found)
    for name, value in _assignments(verb, words, found):
        found.assign(name, value)
        if name in defines.MACROS:
            switches.append((name, value))
        found.set(name, found.value_of(name) if len(value) > MAX_VALUE else value)


def _assignments(verb: str, words: list[str], found: Found) -> Iterator[tuple[str, str]]:
    def extended(name: str, joint: str, parts: list[str]) -> str:
        before = found.value_of(name) if found.knows(name) else ""
        return joint.join([before, *parts] if before else parts)

    match verb, words:
        case "set", [name, *values] if values:
            ends = [i for i, word in enumerate(values) if word.upper() in ("CACHE", "PARENT_SCOPE")]
            yield name, ";".join(values[: min(ends, default=None)])
        case "option", [name, *rest]:
            yield name, rest[1] if rest[1:] else "OFF"
        case "list", ["APPEND" | "PREPEND", name, *values]:
            yield name, extended(name, ";", values)
        case "list", ["JOIN", name, glue, out] if len(glue) < 20:
            yield out, found.value_of(name).replace(";", glue)
        case "list", ["REMOVE_DUPLICATES" | "SORT" | "REVERSE", *_]:
            pass
        case "string", ["APPEND", name, *values]:
            yield name, extended(name, "", values)
        case "string", ["TOUPPER" | "TOLOWER", value, out] if value == plain(value):
            yield out, value.upper() if words[0] == "TOUPPER" else value.lower()
        case "string", ["REPLACE", old, new, out, *values] if old and len(new) < 20:
            yield out, "".join(values).replace(old, new)
        case _ if _WRITING.fullmatch(verb):
            reads_first = verb == "list" and words[:1] and words[0] in _READING_LIST
            for name in dict.fromkeys(words[2:] if reads_first else words):
                if found.knows(name) or names.is_option(name):
                    yield name, unknown()
