"""Share the code of the C++ reorders between their data types and layouts.

Upstream registers a template for each pair of types and layouts, over a hundred times on x86-64.
Every entry stays in its list here, takes the same problems, and gives the same bytes.
"""

import re
from collections.abc import Iterator

from onednn_config.plan.rewrites.rewrite import ONE_COPY, Original, Rewrite, as_arguments, edited
from onednn_config.upstream import spans
from onednn_config.upstream.catalog import OLDEST

_HEADER = "src/cpu/reorder/simple_reorder.hpp"
_CLASS = r"^template <SIMPLE_REORDER_TEMPL_DECL, typename spec = void>\s*struct simple_reorder_t\b"
_CASE = r"^template <SIMPLE_REORDER_TEMPL_DECL>\s*struct simple_reorder_impl"
"""The start of each special case of the template that holds the checks and the loops."""
_OF_ITS_CASE = r"(simple_reorder_impl\w*)<\s*SIMPLE_REORDER_TEMPL_CALL,\s*spec>::\s*"
_PARTS = """\
struct reorder_parts_t {{
    data_type_t type_i, type_o;
    {verdict} (*is_applicable)(
            const memory_desc_wrapper &, const memory_desc_wrapper &, const primitive_attr_t *);
    size_t (*get_scratchpad_size)(const memory_desc_wrapper &, const memory_desc_wrapper &);
    status_t (*execute)(const cpu_reorder_pd_t *, const exec_ctx_t &);
}};
struct shared_reorder_t"""
_GIVEN_PARTS = "const reorder_parts_t &parts, "
_ENTRY = """;
template <SIMPLE_REORDER_TEMPL_DECL, typename spec = void>
struct simple_reorder_t {{
    struct pd_t : cpu_reorder_pd_t {{
        static status_t create({parameters}) {{
            using own = {case}<SIMPLE_REORDER_TEMPL_CALL, spec>;
            reorder_parts_t parts;
            parts.type_i = type_i;
            parts.type_o = type_o;
            parts.is_applicable = own::is_applicable;
            parts.get_scratchpad_size = own::get_scratchpad_size;
            parts.execute = own::execute;
            return shared_reorder_t::pd_t::create(parts, {arguments});
        }}
    }};
}}"""
"""What a list registers. Its `pd_t` is never made, and so has no virtual table.

The parts are set one by one. On AArch64, gcc would put every entry's initializer into one section
of data, and the size estimates could then not tell which entry reaches what.
"""

_ELEMENTS = """\
struct reorder_elements_t {
    data_type_t type_i, type_o;
    float (*read_input)(const void *, dim_t, int);
    float (*read_output)(const void *, dim_t, int);
    void (*write_output)(void *, dim_t, float);
    template <data_type_t type> static float read(const void *data, dim_t at, int zero_point) {
        return static_cast<const data_t<type> *>(data)[at] - zero_point;
    }
    template <data_type_t type> static void write(void *data, dim_t at, float value) {
        static_cast<data_t<type> *>(data)[at] = _qz_a1b0<data_type::f32, type>()(value);
    }
    template <data_type_t from, data_type_t to> static reorder_elements_t of() {
        return {from, to, read<from>, read<to>, write<to>};
    }
};
"""
"""`read` takes the zero point, since upstream subtracts it from an s32 before it rounds to f32."""
_POSITION = (
    "dims_t position; utils::l_dims_by_l_offset(position, idx, input_d.dims(), ndims); "
    "const auto i_off = input_d.off_v(position);"
)
"""What `off_l` does, with the position kept for the output, which has the same shape."""
_BLOCKS_OF_WEIGHTS = r"^ *: .*\bib::_16a\d\db4a\b.*\? .*"
"""The rows of upstream's table of places in a block, which `_PLACE` imitates."""
_PLACE = "(d0 / 4 * 4 * width + d1 * 4 + d0 % 4)"


def _cases(file: Original, word: str) -> list[str]:
    """The special cases whose text has the pattern `word`."""
    return [case for case in spans.statements(file.text, _CASE) if re.search(word, case)]


def _function(case: str, name: str) -> str:
    (found,) = spans.statements(case, rf"^ *static \w+ {name}\(")
    return found


def _delegating(function: str, callee: str, parameters: str = "", arguments: str = "") -> str:
    """`function` as a call to the class `callee`, and then its body under the name `shared_*`.

    Only the body of `callee` is ever instantiated. It gets `parameters` too, from `arguments`.
    """
    start, own, body = re.split(r"[()]", function, maxsplit=2)
    result, _, name = start.strip().rpartition(" ")
    return (
        f"{start}({own}) {{ return {callee}::shared_{name}({as_arguments(own)}{arguments}); }}\n"
        f"    {ONE_COPY}{result} shared_{name}({own}{parameters}){body}"
    )


def _one_class(file: Original) -> dict[str, str] | None:
    """Make all entries create one class, which holds pointers to the entry's checks and loops.

    Before:  template <type from, type to> struct reorder_t : primitive_t {
                 status execute() { return loops<from, to>::run(); } };
    After:   struct shared_reorder_t : primitive_t { status execute() { return parts.run(); } };
             template <type from, type to> struct reorder_t {
                 static status create() { return create_shared({from, to, loops<from, to>::run}); }
             };
    """
    (old,) = spans.statements(file.text, _CLASS)
    case = re.search(_OF_ITS_CASE, old)
    verdicts = set(re.findall(r"static (\w+) is_applicable\(", file.text))
    creates = re.search(r"status_t create\(([^)]*)\)", old)
    if not (case and creates and len(verdicts) == 1):
        return None
    entry = _ENTRY.format(case=case[1], parameters=creates[1], arguments=as_arguments(creates[1]))
    new = edited(
        re.sub(r"\btype_[io]\b", r"parts.\g<0>", old),
        {
            _CLASS: _PARTS.format(verdict=verdicts.pop()),
            r", simple_reorder_t\);": ", shared_reorder_t); reorder_parts_t parts_;",
            r"private:(\s*)(static status_t create\()": rf"\1{ONE_COPY}\2{_GIVEN_PARTS}",
            rf"{_OF_ITS_CASE}(?=is_applicable)": "parts.",
            rf"{_OF_ITS_CASE}(?=get_scratchpad_size)": "parts.",
            rf"{_OF_ITS_CASE}(?=execute)": "pd()->parts_.",
            r"if \(_pd == nullptr\) return [\w:]+;": r"\g<0> _pd->parts_ = parts;",
            r"simple_reorder_t(?=\(const pd_t)": "shared_reorder_t",
        },
    )
    return {file.path: file.text.replace(old, new + entry)} if new else None


def _reference_cases(file: Original) -> list[str]:
    return _cases(file, r"!utils::one_of\(type_i,[^{]*spec::reference")


def _one_reference_loop(file: Original) -> dict[str, str] | None:
    """Run the reorder of any two layouts on one loop, which calls out to read or write an element.

    To pay for those calls, the element's position is worked out once, and not for each tensor.

    Before:  template <type from, type to> void run() { for (...) out[o] = to(scale * in[i]); }
    After:   void run(elements e) { for (...) e.write(out, o, scale * e.read(in, i)); }
    """
    (old,) = _reference_cases(file)
    name = re.findall(r"simple_reorder_impl\w*", old)[0]
    f32 = "data_type::f32, format_tag::any"
    callee = f"{name}<{f32}, {f32}, fmt_order::any, spec::reference>"
    checks, loop = (_function(old, each) for each in ("is_applicable", "execute"))
    shared = edited(
        loop,
        {
            r"const auto i_off = input_d\.off_l\(idx\);": _POSITION,
            r"output_d\.off_l\(idx\)": "output_d.off_v(position)",
            r"\(input\[i_off\] - src_zp_val\)": "elements.read_input(input, i_off, src_zp_val)",
            r"beta \* output\[o_off\]": "beta * elements.read_output(output, o_off, 0)",
            r"output\[o_off\] = _qz_a1b0<[^;]*\(d\);": "elements.write_output(output, o_off, d);",
        },
    )
    if not shared:
        return None
    shared = re.sub(r"\btype_[io]\b", r"elements.\g<0>", shared)
    given = ", reorder_elements_t::of<type_i, type_o>()"
    shared = _delegating(shared, callee, ", const reorder_elements_t elements", given)
    new = old.replace(checks, _delegating(checks, callee)).replace(loop, shared)
    return {file.path: file.text.replace(old, _ELEMENTS + new)}


def _weights_cases(file: Original) -> list[str]:
    return _cases(file, r"format_tag::BA16a64b4a")


def _one_loop_for_weights(file: Original) -> dict[str, str] | None:
    """Pack a matmul's s8 weights with one loop for each source type, and not one for each layout.

    The 16 pairs of layouts differ only in the width of a block, and in the strides.

    Before:  template <type from, layout plain, layout blocked> void pack() {
                 constexpr int width = width_of(blocked); ... out[place<blocked>(row, column)] ...
    After:   template <type from> void pack(int width) { ... out[place(row, column, width)] ...
    """
    (old,) = _weights_cases(file)
    name = re.findall(r"simple_reorder_impl\w*", old)[0]
    layouts = "format_tag::ab, type_o, format_tag::BA16a16b4a"
    callee = f"{name}<type_i, {layouts}, order_keep, spec::conv_req_comp>"
    checks, loop = (_function(old, each) for each in ("is_applicable", "execute"))
    if not (width := re.search(r"constexpr dim_t D1_blksize\s*=([^;]*);", loop)):
        return None
    (block,) = spans.statements(loop, r"auto ker = ")
    # Each byte that is stored may alias a captured variable, which would then be loaded again.
    own = block.replace("D1_blksize", "width").replace("{", "{ const int width = D1_blksize;", 1)
    own = re.sub(r"AB_or_BC_blk_off<[^(]*\(\s*d0, d1\)", _PLACE, own)
    shared_loop = loop.replace(width[0], "").replace(block, own)
    if re.search(r"\btag_[io]\b", shared_loop):
        return None
    new = old.replace(
        loop, _delegating(shared_loop, callee, ", const dim_t D1_blksize", f",{width[1]}")
    )
    shared_checks = re.sub(r"\btag_[io]\b", r"given_\g<0>", checks)
    tags = ", format_tag_t given_tag_i, format_tag_t given_tag_o", ", tag_i, tag_o"
    new = new.replace(checks, _delegating(shared_checks, callee, *tags))
    return {file.path: file.text.replace(old, new)}


def _with_set_up(file: Original, cases: list[str]) -> Iterator[str]:
    """`cases`, and the macro with which each loop starts. It too may read the template's types."""
    yield from cases
    yield from spans.macros(file.text, "DECLARE_COMMON_PARAMS")


def _reference_loop(file: Original) -> Iterator[str]:
    yield from _with_set_up(file, _reference_cases(file))
    yield from spans.statements(file.read("src/common/memory_desc_wrapper.hpp"), r"dim_t off_l\(")


def _packing_of_weights(file: Original) -> Iterator[str]:
    yield from _with_set_up(file, _weights_cases(file))
    yield from re.findall(_BLOCKS_OF_WEIGHTS, file.read("src/common/tag_traits.hpp"), re.M)


REWRITES = (
    Rewrite(
        name="one reorder class",
        saves="a class for every pair of types and layouts",
        places={OLDEST: (_HEADER,)},
        change=_one_class,
        relies_on=lambda file: spans.statements(file.text, _CLASS),
        is_fixed=True,
    ),
    Rewrite(
        name="one reference reorder",
        saves="a loop for every pair of types",
        places={(3, 7): (_HEADER,)},
        change=_one_reference_loop,
        relies_on=_reference_loop,
        is_fixed=True,
    ),
    Rewrite(
        name="one reorder of s8 weights",
        saves="a loop for every layout of a matmul's weights",
        places={OLDEST: (_HEADER,)},
        change=_one_loop_for_weights,
        relies_on=_packing_of_weights,
        is_fixed=True,
    ),
)
