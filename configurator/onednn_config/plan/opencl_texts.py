"""Keep only the OpenCL kernels that the library's code can ask for.

oneDNN carries its OpenCL kernels and their headers as text, and compiles them at run time.
Upstream's build generates a C++ source for each text, and a table that finds a text by name. The
table refers to every text, so the linker can drop none. Here a text stays only if a string literal
in the compiled code, or in another kept text, names it.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from onednn_config.plan.commands import Command
from onednn_config.upstream import cpp

_LIST = "_kernel_list.cpp"
_ROW = re.compile(r'^.*?(\{ ?"([^"]+)", (\w+_(?:kernel|header)) ?\},)', re.M)
_DEFINES = re.compile(r"^const char \*(\w+) = ", re.M)
_LITERAL = re.compile(r'"([\w./]{4,})\\?"')
_NOTICE = re.compile(r'(?<=R"==\()/\*{20,}.*?\*{20,}/', re.S)
_LINE_BREAK = ')==""\\n"\nR"==('
"""What stands between two lines of a text, each of which upstream makes a raw string."""
_SHORTEST_STEM = 8
"""A literal at least this long may be the start of a name that is put together at run time."""


def literals(texts: Iterable[str]) -> set[str]:
    """The string literals in the C++ `texts` that could name an OpenCL kernel or header.

    The file name in a C++ `#include` names no OpenCL text, and is skipped. But a file with a raw
    string keeps its includes, since the string may be OpenCL code that includes a header.
    """
    code = (text if 'R"' in text else cpp.INCLUDE.sub("", text) for text in texts)
    return {word for text in code for word in _LITERAL.findall(text)}


def _mentions(known: set[str], name: str) -> bool:
    return name in known or any(name[:end] in known for end in range(_SHORTEST_STEM, len(name)))


def _without_notice(text: str) -> str:
    """Move the licence notice out of the string: it stays in the file, and out of the library.

    Before:  const char *pool_kernel = R"==(/* The licence. */ kernel void pool() {})==";
    After:   /* The licence. */
             const char *pool_kernel = R"==( kernel void pool() {})==";
    """
    if not (notice := _NOTICE.search(text)):
        return text
    comment = notice[0].replace(_LINE_BREAK, "\n")
    return f"{comment}\n{text[: notice.start()]}{text[notice.end() :]}"


def size(text: str) -> int:
    """The bytes that a generated source puts into the library."""
    return len(text.partition('R"==(')[2].replace(_LINE_BREAK, "\n"))


def is_text(command: Command) -> bool:
    """Whether `command` compiles one OpenCL kernel or header as a string."""
    return command.is_generated and command.source.endswith(("_kernel.cpp", "_header.cpp"))


def trimmed(commands: Iterable[Command], reached: set[str]) -> Mapping[str, Command | None] | None:
    """New commands for the generated sources, by path, with None for each text that is dropped.

    `reached` holds the string literals of the code that is compiled. The whole result is None if
    the sources are not as expected, and the caller then keeps them all.

    Before:  table = { {"pool_fwd", pool_kernel}, {"rnn_cell", rnn_kernel}, };
    After:   table = { {"pool_fwd", pool_kernel}, };  // No compiled code says "rnn_cell".
    """
    generated = [command for command in commands if command.is_generated]
    tables = [command for command in generated if command.source.endswith(_LIST)]
    texts = {
        name[1]: command
        for command in filter(is_text, generated)
        if (name := _DEFINES.search(command.text or ""))
    }
    rows = [row[1:] for table in tables for row in _ROW.findall(table.text or "")]
    if not rows or not texts.keys() >= {variable for _, variable in rows}:
        return None
    kept: set[str] = set()
    known = set(reached)
    while more := {variable for name, variable in rows if _mentions(known, name)} - kept:
        kept |= more
        known |= literals(texts[variable].text or "" for variable in more)
    changed: dict[str, Command | None] = {
        each.source: replace(each, text=_without_notice(each.text or "")) if name in kept else None
        for name, each in texts.items()
    }
    for table in tables:
        text = _ROW.sub(lambda row: row[0] * (row[3] in kept), table.text or "")
        changed[table.source] = replace(table, text=text)
    return changed
