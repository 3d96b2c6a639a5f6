"""Keep one copy of the set-up code that the compiler would inline into every class and generator.

The functions here are defined in headers, and used in a great many places. None of them runs for
each element or for each call of a kernel, so calling them does not slow a primitive down.
"""

from collections.abc import Iterator

from onednn_config.plan.rewrites.rewrite import ONE_COPY, Original, Rewrite, edited, has_x86_kernels
from onednn_config.upstream import spans
from onednn_config.upstream.catalog import OLDEST

XBYAK = {
    OLDEST: "src/cpu/x64/xbyak/xbyak.h",
    (3, 8): "third_party/xbyak/xbyak.h",
    (3, 13): "third_party/xbyak/xbyak/xbyak.h",
}
"""The assembler's header, by the first release that has it there."""
_TENSORS = "src/common/memory_desc_wrapper.hpp"
_FUNCTIONS = {
    "primitive_attr.hpp": (r"[\w:]*status_t copy_from\(const dnnl_primitive_attr &",),
    "primitive_desc.hpp": (
        r"virtual ~primitive_desc_t\(",
        r"primitive_desc_t\(const primitive_attr_t \*",
        r"const char \*info\(",
    ),
    "primitive.hpp": (r"virtual ~primitive_t\(", r"primitive_t\(const primitive_desc_t \*"),
    "memory_desc_wrapper.hpp": (r"bool has_zero_dim\(", r"bool has_runtime_dims_or_strides\("),
    "primitive_attr_quant.hpp": (r"const \w+ &get\(int arg\)",),
    "jit_generator.hpp": (r"(virtual )?~jit_generator(_t)?\(",),
    "xbyak.h": (
        r"inline void SetError\(",
        r"XBYAK_CONSTEXPR RegExp\(const Reg&",
        r"XBYAK_CONSTEXPR Address\(uint32_t \w+, bool \w+, const RegExp&",
        r"inline RegExp operator\+\(const RegExp& \w+, const RegExp&",
    ),
}
"""By a header's name, a pattern for the start of each definition that is not to be inlined."""
_SUMS = f"""\
    template <class Base> {ONE_COPY}static RegExp with_offset(const Base &base, size_t offset) {{
        RegExp sum(base);
        if (!sum.index_.getBit()) sum.scale_ = 0;
        sum.disp_ += offset;
        return sum;
    }}
"""
_OPERATORS = "".join(
    f"""\
template <class Number, class = typename std::enable_if<
        std::is_integral<Number>::value && sizeof(Number) >= sizeof(int)>::type>
inline RegExp operator+(const {base} &base, Number offset) {{
    return RegExp::with_offset(base, size_t(offset));
}}
"""
    for base in ("Reg", "RegExp")
)
"""Overloads of `+` that add a number to a register or an address in one call.

Most addresses end in a number, for which Xbyak's general sum takes three slow calls. The overloads
take only numbers at least as wide as `int`: with narrower ones, the built-in sums of enums would
become ambiguous.
"""
_ADDED_BEFORE = {
    "namespace Xbyak {\n\nenum {": "#include <type_traits>\n",
    "\tfriend RegExp operator-(": _SUMS,
    "class AddressFrame {": _OPERATORS,
}
"""The C++ to add to xbyak.h, by the text that it goes in front of."""


def _heads(file: Original) -> Iterator[str]:
    for start in _FUNCTIONS[file.path.rpartition("/")[2]]:
        yield from spans.heads(file.text, rf"^[ \t]*{start}")


def sums_of_addresses(xbyak: str) -> Iterator[str]:
    """How the assembler adds up an address, which `_SUMS` imitates."""
    return spans.statements(xbyak, r"^class RegExp \{|^inline RegExp operator[-+*]\(")


def _outlined(file: Original) -> dict[str, str] | None:
    """Forbid the inlining of the header's functions in `_FUNCTIONS`. Each must match exactly once.

    Before:  virtual ~base_t() { release(members); }
    After:   [[gnu::noinline]] virtual ~base_t() { release(members); }
    """
    starts = _FUNCTIONS[file.path.rpartition("/")[2]]
    text = edited(file.text, {rf"^[ \t]*(?={start})": rf"\g<0>{ONE_COPY}" for start in starts})
    return {file.path: text} if text else None


def _addresses(file: Original) -> dict[str, str] | None:
    """Share the code that works out an operand such as `ptr[rax + 64]` in Xbyak, the assembler.

    Inlined, that code stands at every instruction of every generator that touches memory. This
    forbids the inlining, and adds `_OPERATORS` so that the commonest sum stays quick.

    Before:  inline sum_t operator+(const sum_t &left, const sum_t &right) { ... }
    After:   [[gnu::noinline]] inline sum_t operator+(const sum_t &left, const sum_t &right) { ... }
             inline sum_t operator+(const sum_t &base, int n) { return with_offset(base, n); }
    """
    if not (texts := _outlined(file)) or any(file.text.count(at) != 1 for at in _ADDED_BEFORE):
        return None
    for place, added in _ADDED_BEFORE.items():
        texts[file.path] = texts[file.path].replace(place, added + place)
    return texts


REWRITES = (
    Rewrite(
        name="shared descriptor code",
        saves="code to copy and free attributes in every descriptor",
        places={OLDEST: tuple(f"src/common/primitive{end}.hpp" for end in ("", "_attr", "_desc"))},
        change=_outlined,
        relies_on=_heads,
        is_fixed=True,
    ),
    Rewrite(
        name="shared queries",
        saves="code to examine a tensor and its scales at every check",
        places={OLDEST: (_TENSORS,), (3, 7): (_TENSORS, "src/common/primitive_attr_quant.hpp")},
        change=_outlined,
        relies_on=_heads,
        is_fixed=True,
    ),
    Rewrite(
        name="shared generator code",
        saves="code to free the assembler in every generator",
        places={OLDEST: ("src/cpu/x64/jit_generator.hpp",)},
        change=_outlined,
        relies_on=_heads,
        is_wanted=has_x86_kernels,
        is_fixed=True,
    ),
    Rewrite(
        name="shared addresses",
        saves="code to work out an address at every instruction",
        places={since: (path,) for since, path in XBYAK.items()},
        change=_addresses,
        relies_on=lambda file: (*_heads(file), *sums_of_addresses(file.text)),
        is_wanted=has_x86_kernels,
        is_fixed=True,
    ),
)
