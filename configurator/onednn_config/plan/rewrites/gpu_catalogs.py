"""Store the GPU's catalogs of GEMM strategies compactly, with only the rows that can match.

A catalog is a `.db` file that a source includes: one C++ initializer, with a row of nested numbers
and strings for each tuned strategy. `gpu_catalog_rows` says which rows stay. Here those rows become
compressed bytes, from which the library fills the catalog when it is loaded.
"""

import json
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import zip_longest
from pathlib import Path

from onednn_config.plan.rewrites import compression, gpu_catalog_rows, packed_data
from onednn_config.plan.rewrites.gpu_catalog_rows import Reach, reach_of
from onednn_config.plan.rewrites.rewrite import Original
from onednn_config.upstream import cpp

_CATALOG = re.compile(r'#define _CATALOG_ (\w+)\n#include "([^"]+\.db)"\n(;\n)?')
_ROW = re.compile(r"^\{\{'.*\}", re.M)
_LISTED_ROW = re.compile(rf"{_ROW.pattern},?", re.M)
_MEMBER = re.compile(r"^    (?!return)\w[\w: *]+(?:\[\w+\])?\s*(?:DEFAULT\d?\(.*\))?;", re.M)
_REVISION = re.compile(r"^\{(\d+, \d+), \d+, \{$", re.M)
_TOKEN = re.compile(r"""("[^"]*")|'(.)'|\(\w+\) ?|[{}]""")
_MOST_PLACES = 22
"""A higher power of ten is not an exact double."""
_READER = """\
namespace {
struct NAME_number {
    double value;
    template <typename T> operator T() const { return static_cast<T>((long long)value); }
    operator double() const { return value; }
    operator float() const { return float(value); }
};
}
static NAME_number NAME_next_number(const unsigned char *&at) {
    const auto form = NAME_varint(at);
    double value = double(NAME_varint(at)), scale = 1;
    for (auto places = form / 2; places; --places) scale *= 10;
    return {(form % 2 ? -value : value) / scale};
}
static kcatalog::Entry NAME_next_row() {
    static const unsigned char *at = NAME_cells;
    auto n = [] { return NAME_next_number(at); };
    auto s = [] {
        const char *text = reinterpret_cast<const char *>(at);
        while (*at++) {}
        return text;
    };
    // Between braces, the calls are made in order.
    return SHAPE;
}
template <typename Rows> static bool NAME_fill(Rows &rows) {
    NAME(NAME_packed).copy(reinterpret_cast<char *>(NAME_cells), sizeof NAME_cells);
    for (auto &row : rows) row = NAME_next_row();
    return true;
}
"""
"""The C++ that fills a catalog. `NAME` becomes its prefix, and `SHAPE` a row's initializer."""

Cell = float | str | list["Cell"]
"""A row, or any part of one. A leaf is a cell that is a number or a string."""


def _parsed(row: str) -> Cell:
    """Read a row as JSON, which it is but for its braces, casts and characters.

    Raises `ValueError` if the row holds anything else.
    """

    def as_json(token: re.Match[str]) -> str:
        return token[1] or (
            str(ord(token[2])) if token[2] else {"{": "[", "}": "]"}.get(token[0], "")
        )

    cell: Cell = json.loads(_TOKEN.sub(as_json, row))
    return cell


def _columns(cells: Sequence[Cell | None]) -> tuple[str, list[Sequence[Cell | None]]]:
    """The C++ initializer that reads one row, and for each leaf in it, that leaf of every row.

    The rows `{1, {"a"}}` and `{2, {"b"}}` give `{n(), {s()}}`, where `n()` reads the next number
    and `s()` the next string. A list that is shorter in some rows is padded with None.
    """
    kinds = {type(cell) for cell in cells if cell is not None}
    if kinds == {list}:
        inner = zip_longest(*(cell if isinstance(cell, list) else () for cell in cells))
        parts = [_columns(each) for each in inner]
        return f"{{{', '.join(code for code, _ in parts)}}}", [c for _, own in parts for c in own]
    if list in kinds or (str in kinds and not all(isinstance(cell, str) for cell in cells)):
        raise ValueError("the rows differ in shape")
    return "s()" if str in kinds else "n()", [cells]


def _leaf_bytes(leaf: Cell | None) -> bytes:
    """A string and its end, or a number's decimal places, its sign and its digits.

    The library divides the digits by a power of ten. That gives the same double as the compiler
    reads, as long as both are exact. Raises `ValueError` for a number where they are not.
    """
    if isinstance(leaf, str):
        return f"{leaf}\0".encode()
    number = Decimal(repr(float(leaf) if isinstance(leaf, int | float) else 0)).normalize()
    places = max(0, len(number.as_tuple().digits) - number.adjusted() - 1)
    digits = abs(int(number.scaleb(places)))
    if digits / 10.0**places != abs(float(number)) or places > _MOST_PLACES or digits >> 53:
        raise ValueError("a number has too many digits")
    return packed_data.varints([places * 2 + number.is_signed(), digits])


def _packed(name: str, rows: Sequence[str]) -> str:
    """The compressed leaves of `rows`, and the C++ that reads them.

    As a plain array, the rows and the relocations for their pointers would take eight times the
    space.
    """
    shape, columns = _columns([_parsed(row) for row in rows])
    cells = b"".join(_leaf_bytes(leaf) for row in zip(*columns, strict=True) for leaf in row)
    return (
        packed_data.byte_array(f"{name}_packed", compression.compressed(cells))
        + f"static unsigned char {name}_cells[{len(cells)}];\n"
        + compression.decompressor(name)
        + _READER.replace("NAME", name).replace("SHAPE", shape)
    )


def _declared(name: str, table: str, count: int) -> tuple[str, str]:
    """The catalog's declaration, in its release's own type, and an expression for its rows."""
    if "toFlatCatalog" in table:
        rows = f"static kcatalog::Entry {name}_rows[{count}];\n"
        catalog = f"static const kcatalog::Catalog {name} = {{{count}, {name}_rows}};\n"
        return rows + catalog, f"{name}_rows"
    if "toArray" in table:
        return f"static std::array<kcatalog::Entry, {count}> {name};\n", name
    if revision := _REVISION.search(table):
        return (
            f"kcatalog::FlatCatalog<{count}> {name} {{{revision[1]}, {count}, {{}}}};\n",
            f"{name}.entries",
        )
    raise ValueError("the catalog's type is not known")


def _rewritten(name: str, table: str, reach: Reach) -> str:
    if not (rows := _ROW.findall(cpp.without_comments(table))):
        raise ValueError("it has no rows")
    # An array cannot be empty, and a row that cannot match does no harm.
    rows = [row for row in rows if reach.takes_in(row)] or rows[:1]
    declaration, array = _declared(name, table, len(rows))
    own = f"{name}_catalog"
    filling = f"static const bool {own}_is_filled = {own}_fill({array});\n"
    return _packed(own, rows) + declaration + filling


def included(file: Original, name: str) -> str:
    """The text of the file that `file` includes as `name`, or "" if it is not found."""
    beside = Path(file.path).parent
    for folder in (beside, beside.parent, "src", "third_party/ngen"):
        if (found := file.root / folder / name).is_file():
            return found.read_text(encoding="utf-8", errors="replace")
    return ""


def frames(file: Original) -> Iterator[str]:
    """All of each catalog but the rows that `change` packs, and the types of those rows.

    A row that `_ROW` does not find shows up here, and so is never dropped.
    """
    for use in _CATALOG.finditer(file.text):
        yield _LISTED_ROW.sub("", cpp.without_comments(included(file, use[2])))
    types = file.read(*gpu_catalog_rows.beside_selector("kernel_catalog.hpp"))
    yield from _MEMBER.findall(cpp.without_comments(types))


def change(file: Original) -> dict[str, str] | None:
    """Put packed tables in the place of each catalog that the source includes.

    Upstream fills a catalog with code for each row, which is large and takes minutes to compile.

    Before:  auto catalog = make_catalog({{'G', "first", {8, 16}}, {'C', "second", {4, 4}}});
    After:   static const unsigned char packed[] = {/* 'G', "first", 8, 16 */};  // For Xe2.
             static row_t rows[1];
             static const catalog_t catalog = {1, rows};
             static const bool is_filled = fill(rows);
    """
    reach = reach_of(file.root, file.resolution)
    try:
        text, count = _CATALOG.subn(
            lambda use: _rewritten(use[1], included(file, use[2]), reach), file.text
        )
    except ValueError:
        return None
    return {file.path: f"#include <string>\n#include <vector>\n#line 1\n{text}"} if count else None
