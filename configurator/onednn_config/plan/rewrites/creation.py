"""Shrink the code that creates a primitive, of which each implementation class gets its own copy.

A library has hundreds of such classes. None of this code runs while a primitive executes.
"""

import re
from collections.abc import Iterator

from onednn_config.plan.rewrites.rewrite import ONE_COPY, Original, Rewrite, edited, has_x86_kernels
from onednn_config.upstream import spans
from onednn_config.upstream.catalog import OLDEST

_CREATES = (
    r"^ *template <typename impl_type, typename pd_t>\s*static status_t create_primitive_common\("
)
_SHARED_CREATION = f"""\
    using maker_t = primitive_t *(*)(const primitive_desc_t *);
    template <typename impl_type, typename pd_t, typename Result, typename... Rest>
    static status_t create_primitive_common(Result &result, const pd_t *pd, const Rest &...rest) {{
        const maker_t make = [](const primitive_desc_t *given) -> primitive_t * {{
            return new impl_type(static_cast<const pd_t *>(given));
        }};
        return create_primitive_by(make, result, pd, rest...);
    }}
    {ONE_COPY}static status_t create_primitive_by(maker_t make,"""

_MAKES_PD = r"^ *template <typename pd_t, typename\.\.\. Args>\s*static [\w:<>]+ make_unique_pd\("
_DIRECT_PD = """\
    template <typename pd_t, typename... Args>
    static std::unique_ptr<pd_t> make_unique_pd(Args &&...args) {
        using is_direct = std::is_constructible<pd_t, exactly_t<pd_t>, Args...>;
        return new_descriptor<pd_t>(is_direct(), std::forward<Args>(args)...);
    }
    template <typename pd_t, typename... Args>
    static std::unique_ptr<pd_t> new_descriptor(std::true_type, Args &&...args) {
        return utils::make_unique<pd_t>(exactly_t<pd_t>(), std::forward<Args>(args)...);
    }
    template <typename pd_t, typename... Args>
    static std::unique_ptr<pd_t> new_descriptor(std::false_type, """
_PUBLIC_CONSTRUCTOR = r"""
    template <typename... Given> \
    pd_t(dnnl::impl::exactly_t<pd_t>, Given &&...given) : pd_t(std::forward<Given>(given)...) {} \
"""
"""The first argument names the class, so a derived class that inherits this constructor is not
made through the inherited constructor, which would skip the derived class's own."""

_SETS_UP = r"^(?=\w+ \w+<[\w,\s]+>::(pd_t::)?(init|init_brgemm_desc|add_(brg|po)_\w+)\()"
"""The start of each set-up function. `init_batch` is left out: it runs before every kernel call."""
_BRGEMM_DRIVERS = ("matmul/brgemm_matmul", "jit_brgemm_conv", "jit_brgemm_1x1_conv")
"""Their classes are instantiated for some nine ISAs, and their files are compiled for speed."""


def _shared_creation(file: Original) -> dict[str, str] | None:
    """Look a primitive up in the cache, and set it up, in one function for all classes.

    Only the call of the constructor depends on the class. With a plain `new`, the classes also
    share the type of their `shared_ptr`'s counter, and so its virtual table and type name.

    Before:  template <class Impl> status create(desc *pd) { ... make_shared<Impl>(pd) ... }
    After:   template <class Impl> status create(desc *pd) { return create_by(new_of<Impl>, pd); }
             status create_by(maker_t make, desc *pd) { ... shared_ptr<base>(make(pd)) ... }
    """
    (old,) = spans.statements(file.text, _CREATES)
    new = edited(
        old,
        {
            r"\bconst pd_t \*pd, ": "const primitive_desc_t *pd, ",
            r"\bconst pd_t \*pd;": "const primitive_desc_t *pd;",
            r"struct create_context_t \{": r"\g<0> maker_t make;",
            r"create_context_t context \{": r"\g<0>make,",
            r"std::make_shared<impl_type>\(c\.pd\)": "std::shared_ptr<primitive_t>(c.make(c.pd))",
            _CREATES: _SHARED_CREATION,
        },
    )
    return {file.path: file.text.replace(old, new)} if new else None


def _direct_descriptors(file: Original) -> dict[str, str] | None:
    """Make each descriptor as its own class, and not as a class derived from it.

    Most descriptors inherit a protected constructor. To reach it, upstream derives a helper class
    from each, which costs a second virtual table with its relocations, and a long type name. A
    descriptor that does not get our public constructor is still made through the helper.

    Before:  struct helper : pool_desc { helper(args a) : pool_desc(a) {} };  return new helper(a);
    After:   struct pool_desc { pool_desc(exactly_t<pool_desc>, args a) : pool_desc(a) {} };
             return new pool_desc(exactly_t<pool_desc>(), a);
    """
    edits = {
        r"^(?=struct primitive_desc_t\b[^;]*\{)": "template <typename> struct exactly_t {};\n",
        _MAKES_PD: _DIRECT_PD,
        r"^(#define DECLARE_COMMON_PD_t\(.*)\n": r"\1" + _PUBLIC_CONSTRUCTOR.replace("\\", r"\\"),
    }
    new = edited(file.text, edits)
    return {file.path: new} if new else None


def _set_up_for_size(file: Original) -> dict[str, str] | None:
    """Have a driver's set-up compiled for size. Its time goes into the generators that it calls.

    Before:  template <isa_t isa> status conv_t<isa>::init(engine *) { ... }
    After:   template <isa_t isa> [[gnu::cold]] status conv_t<isa>::init(engine *) { ... }
    """
    text, count = re.subn(_SETS_UP, "[[gnu::cold]] ", file.text, flags=re.M)
    return {file.path: text} if count else None


def _making_of_descriptors(file: Original) -> Iterator[str]:
    yield from spans.statements(file.text, _MAKES_PD)
    yield from spans.macros(file.text, "DECLARE_COMMON_PD_t")


REWRITES = (
    Rewrite(
        name="shared creation",
        saves="code to create and cache a primitive in every class",
        places={OLDEST: ("src/common/primitive.hpp",)},
        change=_shared_creation,
        relies_on=lambda file: spans.statements(file.text, _CREATES),
        is_fixed=True,
    ),
    Rewrite(
        name="direct descriptors",
        saves="a second virtual table for every descriptor",
        places={OLDEST: ("src/common/primitive_desc.hpp",)},
        change=_direct_descriptors,
        relies_on=_making_of_descriptors,
        is_fixed=True,
    ),
    Rewrite(
        name="set-up for size",
        saves="the set-up of brgemm's drivers as code for speed",
        places={OLDEST: tuple(f"src/cpu/x64/{name}.cpp" for name in _BRGEMM_DRIVERS)},
        change=_set_up_for_size,
        relies_on=lambda file: spans.heads(file.text, _SETS_UP),
        is_wanted=has_x86_kernels,
        is_fixed=True,
    ),
)
