"""The rewrites that shrink a library whatever primitives are selected, and remove no feature."""

import re

from onednn_config.plan.rewrites import gemm_tables, packed_data
from onednn_config.plan.rewrites.rewrite import Original, Rewrite, edited, has_x86_kernels
from onednn_config.upstream import cpp, spans
from onednn_config.upstream.catalog import OLDEST

_SAME_ZERO = {"f16": "bf16", "s32": "f32"} | dict.fromkeys(
    ("s8", "f8_e5m2", "f8_e4m3", "e8m0", "f4_e2m1", "f4_e3m0"), "u8"
)
"""For each data type, another whose zero has the same bytes, and whose loops can pad it."""
_PADS_BLOCKS = re.compile(r"dt, blk_kind_t blk_kind, int blksize>(\s*void \w+\([^)]*)\)")
_FIRST_BLOCK = r"if \(Bk == 0\) "
_LAYOUT = re.compile(r"\bC\((\w+)" + r",\s*\{((?:\s*(?:0|[1-9]\d*)\b\s*,?)*)\}" * 3 + r"\);")
_COUNTED_LIST = """\
struct counted_list_t {
    const unsigned char *count;
    size_t size() const { return *count; }
    const unsigned char *begin() const { return count + 1; }
    const unsigned char *end() const { return begin() + size(); }
};
"""
"""A list inside `layout_table`, a length and then the numbers, in place of an initializer list."""
_FILLS_LAYOUT = (
    "    if (start >= 0) { const counted_list_t order {layout_table + start}, blocks {order.end()};"
    " return fill_blocked(memory_desc, order, blocks, {blocks.end()}); }\n"
)


def _zero_pad(file: Original) -> dict[str, str] | None:
    """Share the loops that fill a tensor's padding with zeros between data types and block sizes.

    Upstream instantiates them for every type and every block, though a zero is only bytes. Every
    type keeps its `case` whatever `--dtypes` says, because a primitive may pad a type that the user
    never named: an f32 pooling pads a u8 workspace.

    Before:  case s8: return pad<s8>(tensor);
             pad_blocks<type, kind, 16>(data);
    After:   case s8: return pad<u8>(tensor);
             pad_blocks<type>(data, kind, 16);
    """

    def case(match: re.Match[str]) -> str:
        stand_in = _SAME_ZERO.get(match[2], match[2])
        return f"case {match[1]}: return typed_zero_pad<{stand_in}>{match[3]}"

    text, count = re.subn(r"case (\w+): return typed_zero_pad<(\w+)>(.*;)", case, file.text)
    text, heads = _PADS_BLOCKS.subn(r"dt>\1, blk_kind_t blk_kind, int blksize)", text)
    call = r"typed_zero_pad_blk<dt>(\2, \1)"
    text, calls = re.subn(r"typed_zero_pad_blk<dt, (\w+, \w+)>\(([^)]*)\)", call, text)
    return {file.path: text} if count and heads and calls else None


def _layout_table(file: Original) -> dict[str, str] | None:
    """Describe each named memory layout by a few bytes in a table, in place of code.

    Upstream has a call for each of some 800 layouts, and each call builds three lists: the order of
    the dimensions, the sizes of the blocks, and the dimensions that are blocked. The table holds
    each list as its length and then its numbers.

    Before:  case blocks_of_8: return describe(tensor, {0, 1}, {8}, {1});
    After:   static const unsigned char layout_table[] = {..., 2,0,1, 1,8, 1,1, ...};
             case blocks_of_8: start = 40; break;
             if (start >= 0) return describe(tensor, /* the three lists at `start` */);
    """
    table = bytearray()

    def case(layout: re.Match[str]) -> str:
        start = len(table)
        for listed in layout.groups()[1:]:
            numbers = [int(number) for number in re.findall(r"\d+", listed)]
            table.extend([len(numbers), *numbers])
        return f"case {layout[1]}: start = {start}; break;" + "\n" * layout[0].count("\n")

    try:
        text, count = _LAYOUT.subn(case, file.text)
    except ValueError:  # A block does not fit in a byte.
        return None
    if len(re.findall(r"\bC\s*\(", cpp.bare(text))) != 1:  # A row is left, beside the `#define`.
        return None
    before, head, after = text.partition("status_t fill_blocked(")
    after = after.replace("std::initializer_list<int>", "counted_list_t")
    after, switches = re.subn(r"switch \(tag\) \{(?=\s*case a:)", r"int start = -1; \g<0>", after)
    after, ends = re.subn(r"(?<=#undef C\n)\n", _FILLS_LAYOUT, after)
    line = before.count("\n") + 1
    own = f"{packed_data.byte_array('layout_table', bytes(table))}{_COUNTED_LIST}#line {line}\n"
    return {file.path: before + own + head + after} if count and switches == ends == 1 else None


def _one_block_call(file: Original) -> dict[str, str] | None:
    """Make one call of the reference GEMM's two, each of which would inline all of its loops.

    The first block along K scales the result by beta, and the later ones add to it.

    Before:  if (k == 0) { multiply(beta); } else { multiply(1); }
    After:   { multiply(k == 0 ? beta : 1); }
    """
    both = rf"{_FIRST_BLOCK}(\{{[^;]*)beta(, ws, do_copy\);\s*\}}) else \{{[^;]*;\s*\}}"
    text = edited(file.text, {both: r"\1Bk == 0 ? beta : 1\2"})
    return {file.path: text} if text else None


GEMM_TABLES = Rewrite(
    name="GEMM generators as data",
    saves="code for every call of the machine-written GEMM generators",
    places={OLDEST: ("src/cpu/x64/gemm/gemm_info.cpp",)},
    change=gemm_tables.change,
    relies_on=gemm_tables.relies_on,
    is_wanted=has_x86_kernels,
    is_fixed=True,
)
REWRITES = (
    GEMM_TABLES,
    Rewrite(
        name="zero padding",
        saves="padding loops for every data type",
        places={OLDEST: ("src/common/memory_zero_pad.cpp",)},
        change=_zero_pad,
        relies_on=lambda file: spans.functions_with(file.text, "typed_zero_pad"),
        is_fixed=True,
    ),
    Rewrite(
        name="one block call of the reference GEMM",
        saves="a second copy of the reference GEMM's loops",
        places={
            OLDEST: ("src/cpu/gemm/f32/ref_gemm_f32.cpp", "src/cpu/gemm/bf16/ref_gemm_bf16.cpp")
        },
        change=_one_block_call,
        relies_on=lambda file: spans.functions_with(file.text, _FIRST_BLOCK),
        is_wanted=lambda resolution: resolution.has_cpu,
        is_fixed=True,
    ),
    Rewrite(
        name="layout table",
        saves="code for every named layout",
        places={OLDEST: ("src/common/memory_desc_wrapper.cpp",)},
        change=_layout_table,
        relies_on=lambda file: (
            *spans.statements(file.text, r"status_t fill_blocked\("),
            *spans.macros(file.text, "C"),
            *re.findall(r"#undef C\n(.*?)^\}", file.text, re.M | re.S),
        ),
        is_fixed=True,
    ),
)
