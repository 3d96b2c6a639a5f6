"""Keep one copy of set-up code that the compiler would put into every class and generator.

None of it runs while a primitive executes.
"""

import re

from onednn_config.catalog import OLDEST
from onednn_config.plan.rewrites.rewrite import Original, Rewrite, has_x86_kernels

_FUNCTIONS = {
    "primitive_attr.hpp": (r"[\w:]*status_t copy_from\(const dnnl_primitive_attr &",),
    "primitive_desc.hpp": (r"virtual ~primitive_desc_t\(",),
    "primitive.hpp": (r"virtual ~primitive_t\(",),
    "jit_generator.hpp": (r"(virtual )?~jit_generator(_t)?\(",),
    "xbyak.h": (
        r"inline void SetError\(",
        r"XBYAK_CONSTEXPR RegExp\(const Reg&",
        r"XBYAK_CONSTEXPR Address\(uint32_t \w+, bool \w+, const RegExp&",
        r"inline RegExp operator\+\(const RegExp& \w+, const RegExp&",
    ),
}
"""How each one's definition starts, by the name of its header."""
_ONE_COPY = "[[gnu::noinline]] "
_SUMS = f"""\
    template <class Base> {_ONE_COPY}static RegExp with_offset(const Base &base, size_t offset) {{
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
"""Most addresses end in a number, for which the general sum takes three slow calls.

A narrower number would make the built-in sums of enums ambiguous.
"""
_ADDED_BEFORE = {
    "namespace Xbyak {\n\nenum {": "#include <type_traits>\n",
    "\tfriend RegExp operator-(": _SUMS,
    "class AddressFrame {": _OPERATORS,
}


def _outlined(file: Original) -> dict[str, str] | None:
    text = file.text
    for start in _FUNCTIONS[file.path.rpartition("/")[2]]:
        text, count = re.subn(rf"^[ \t]*(?={start})", rf"\g<0>{_ONE_COPY}", text, flags=re.M)
        if count != 1:
            return None
    return {file.path: text}


def _addresses(file: Original) -> dict[str, str] | None:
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
        is_fixed=True,
    ),
    Rewrite(
        name="shared generator code",
        saves="code to free the assembler in every generator",
        places={OLDEST: ("src/cpu/x64/jit_generator.hpp",)},
        change=_outlined,
        is_wanted=has_x86_kernels,
        is_fixed=True,
    ),
    Rewrite(
        name="shared addresses",
        saves="code to work out an address at every instruction",
        places={
            OLDEST: ("src/cpu/x64/xbyak/xbyak.h",),
            (3, 8): ("third_party/xbyak/xbyak.h",),
            (3, 13): ("third_party/xbyak/xbyak/xbyak.h",),
        },
        change=_addresses,
        is_wanted=has_x86_kernels,
        is_fixed=True,
    ),
)
