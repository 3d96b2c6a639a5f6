"""The text that a trimmed implementation list is compiled from.

Trimming cuts entries, but leaves the `#include` of each cut class, and map keys with nothing under
them. Those would still cost compile time and start-up code.
"""

import re

from onednn_config.check import ImplList
from onednn_config.plan.scan import scanner
from onednn_config.plan.scan.index import Index
from onednn_config.upstream import cpp

_USING = re.compile(r"using\s+namespace\s+(dnnl(?:::\w+)+)\s*;")
_DECLARES_PD = re.compile(r"DECLARE_\w+_PD_[Tt]")
_EMPTY_KEY = re.compile(r"\{\s*\{[^{}()]*\}\s*,\s*\{\s*nullptr\s*,?\s*\}\s*\}\s*,")
_ONE_LOOKUP = ("convolution", "inner_product")
"""The primitives whose maps give an empty list for a missing key, so that empty keys can go.

The map of reorders is not among them: for a missing key, it goes on to try a wider one.
"""
_BORROWED = frozenset({"dnnl_get_max_threads", "mayiuse", "bf16_emulation_t"})
"""Names that some of upstream's headers use without including what declares them.

In a whole list, an earlier header brings the name. tests/plan/test_list_texts.py finds such names.
"""


def class_names(impl_list: ImplList) -> set[str]:
    return {scanner.without_templates(e.cls).split("::")[-1].strip() for e in impl_list.entries}


def _without_empty_keys(impl_list: ImplList) -> str:
    """Drop the map keys that have no entry left, each of which takes 250 bytes of start-up code.

    Before:  { {{forward, f32}, {ENTRY(conv_t) nullptr}}, {{forward, bf16}, {nullptr}}, }
    After:   { {{forward, f32}, {ENTRY(conv_t) nullptr}}, }
    """
    if impl_list.engine == "cpu" and impl_list.primitive in _ONE_LOOKUP and impl_list.entries:
        return _EMPTY_KEY.sub("", impl_list.text)
    return impl_list.text


def _with_lenders(index: Index, headers: list[str], kept: set[str]) -> set[str]:
    """`kept`, and for each name that a kept header borrows, an earlier header with that name."""
    kept = set(kept)
    for place, header in reversed([*enumerate(headers)]):
        for name in sorted(_BORROWED & index.facts(header).words) if header in kept else ():
            lenders = [each for each in headers[: place + 1] if index.visible([name], each)]
            if kept.isdisjoint(lenders):
                kept.update(lenders[:1])
    return kept


def without_unused_includes(index: Index, impl_list: ImplList) -> str:
    """A list's text without the headers of the implementations that it lost.

    A header goes only if it declares an implementation, no kept class comes from it or through
    it, and no kept header leans on it. A dropped header may have been the only one to open a
    namespace that the list is `using`, so each such namespace is declared at the top.

    Before:  #include "kept_pool.hpp"
             #include "cut_pool.hpp"
             using namespace dnnl::wide;
    After:   namespace dnnl { namespace wide { }}
             #include "kept_pool.hpp"
             using namespace dnnl::wide;
    """
    wanted = {header for header, _ in index.visible(class_names(impl_list), impl_list.path)}
    indirect = wanted - index.includes(impl_list.path)

    def is_needed(header: str) -> bool:
        declares_one = any(map(_DECLARES_PD.fullmatch, index.facts(header).words))
        return not declares_one or header in wanted or bool(indirect & index.closure(header))

    located = (index.locate(impl_list.path, name) for name in cpp.INCLUDE.findall(impl_list.text))
    headers = [*filter(None, located)]
    dropped = {*headers} - _with_lenders(index, headers, {*filter(is_needed, headers)})

    def keep(match: re.Match[str]) -> str:
        return "\n" if index.locate(impl_list.path, match[1]) in dropped else match[0]

    namespaces = (
        "".join(f"namespace {name} {{ " for name in path.split("::")) + "}" * (path.count("::") + 1)
        for path in _USING.findall(impl_list.text)
    )
    return " ".join(namespaces) + "\n" + cpp.INCLUDE.sub(keep, _without_empty_keys(impl_list))
