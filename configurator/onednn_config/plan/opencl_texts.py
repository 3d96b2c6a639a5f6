"""Keep only the OpenCL kernels that the library's code can ask for, and compress those.

oneDNN carries its OpenCL kernels and their headers as text, and compiles them at run time.
Upstream's build generates a C++ source for each text, and a table that finds a text by name. The
table refers to every text, so the linker can drop none. Here a text stays only if a string literal
in the compiled code, or in another kept text, names it.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from onednn_config.plan.commands import Command
from onednn_config.plan.rewrites import compression, packed_data
from onednn_config.upstream import cpp

_LIST = "_kernel_list.cpp"
_ROW = re.compile(r'^.*?(\{ ?"([^"]+)", (\w+_(?:kernel|header)) ?\},)', re.M)
_DEFINES = re.compile(r"^const char \*(\w+) = ", re.M)
_LITERAL = re.compile(r'"([\w./]{4,})\\?"')
_DECLARES = re.compile(r"^extern const char \*(\w+);", re.M)
_TEXT = re.compile(r'^const char \*(\w+) = R"==\((.*)\)==";', re.M | re.S)
_NOTICE = re.compile(r"\A/\*{20,}.*?\*{20,}/", re.S)
_LINE_BREAK = ')==""\\n"\nR"==('
"""What stands between two lines of a text, each of which upstream makes a raw string."""
_SHORTEST_STEM = 8
"""A literal at least this long may be the start of a name that is put together at run time."""
_UNPACKING = f"""\
#include <string>
#include <vector>
{compression.decompressor("unpacked")}\
template <const unsigned char *packed> static const char *text_of() {{
    static const std::string text = unpacked(packed);
    return text.c_str();
}}
"""


def literals(texts: Iterable[str]) -> set[str]:
    """The string literals in the C++ `texts` that could name an OpenCL kernel or header.

    The file name in a C++ `#include` names no OpenCL text, and is skipped. But a file with a raw
    string keeps its includes, since the string may be OpenCL code that includes a header.
    """
    code = (text if 'R"' in text else cpp.INCLUDE.sub("", text) for text in texts)
    return {word for text in code for word in _LITERAL.findall(text)}


def _mentions(known: set[str], name: str) -> bool:
    return name in known or any(name[:end] in known for end in range(_SHORTEST_STEM, len(name)))


def _compressed(source: str) -> str | None:
    """A text's source with the text compressed, or None if it is not one row of raw strings.

    The licence notice stays in the file, and out of the library.

    Before:  const char *pool_kernel = R"==(/* The licence. */ kernel void pool() {})==";
    After:   /* The licence. */
             extern const unsigned char pool_kernel_packed[] = {22, 32, 107, ...};
    """
    found = _TEXT.search(source)
    if not found or ')=="' in (text := found[2].replace(_LINE_BREAK, "\n")):
        return None
    notice = "".join(_NOTICE.findall(text))
    data = compression.compressed(text.removeprefix(notice).encode())
    array = packed_data.byte_array(f"{found[1]}_packed", data).replace("static", "extern", 1)
    return f"{notice}\n{source[: found.start()]}{array}{source[found.end() :]}"


def _table(text: str, kept: set[str], packed: set[str]) -> str:
    """The table with rows for the `kept` texts alone. Its first use unpacks the `packed` ones."""

    def row(found: re.Match[str]) -> str:
        if found[3] in packed:
            return found[0].replace(f", {found[3]}", f", text_of<{found[3]}_packed>()")
        return found[0] * (found[3] in kept)

    declared = _DECLARES.sub(
        lambda found: (
            f"extern const unsigned char {found[1]}_packed[];" if found[1] in packed else found[0]
        ),
        _ROW.sub(row, text),
    )
    return _UNPACKING + declared if packed else declared


def size(text: str) -> int:
    """The bytes that the source of a compressed text puts into the library."""
    return len(re.findall(r"\d+", text.partition("_packed[] =")[2]))


def is_text(command: Command) -> bool:
    """Whether `command` compiles one OpenCL kernel or header as a string."""
    return command.is_generated and command.source.endswith(("_kernel.cpp", "_header.cpp"))


def is_plain(command: Command) -> bool:
    """Whether `command` compiles a text that is not compressed."""
    return is_text(command) and bool(_DEFINES.search(command.text or ""))


def trimmed(commands: Iterable[Command], reached: set[str]) -> Mapping[str, Command | None] | None:
    """New commands for the generated sources, by path, with None for each text that is dropped.

    `reached` holds the string literals of the code that is compiled. The whole result is None if
    the sources are not as expected, and the caller then keeps them all.

    Before:  table = { {"pool_fwd", pool_kernel}, {"rnn_cell", rnn_kernel}, };
    After:   // No compiled code says "rnn_cell".
             table = { {"pool_fwd", text_of<pool_kernel_packed>()}, };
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
    packed = {name: new for name in kept if (new := _compressed(texts[name].text or ""))}
    changed: dict[str, Command | None] = {
        each.source: replace(each, text=packed.get(name, each.text)) if name in kept else None
        for name, each in texts.items()
    }
    for table in tables:
        changed[table.source] = replace(table, text=_table(table.text or "", kept, {*packed}))
    return changed
