"""Shorten the calls with which the Graph API describes each of its operations.

A schema is a chain of some twenty calls, and there are over a hundred. Most arguments are literals
that become a string, a set or a vector at the call, with code to free each, on an exception too.
"""

import re
from collections.abc import Iterator

from onednn_config.plan.rewrites.rewrite import ONE_COPY, Original, Rewrite, edited
from onednn_config.upstream import spans
from onednn_config.upstream.catalog import OLDEST

_SETTERS = r"op_schema_t &set_(input|output|type_constraints|attr)\("
_NO_CANDIDATES = r"(std::vector<([\w *]+)> &candidates = )\{\}\)"
_OVERLOADS = (
    "".join(
        f"""\
    {ONE_COPY}op_schema_t &set_{end}(size_t at, const char *name, const char *type = "any") {{
        return set_{end}(at, std::string(name), std::string(type));
    }}
"""
        for end in ("input", "output")
    )
    + f"""\
    {ONE_COPY}op_schema_t &set_type_constraints(
            const char *name, std::initializer_list<data_type_t> types) {{
        return set_type_constraints(std::string(name), std::set<data_type_t>(types));
    }}
    {ONE_COPY}op_schema_t &set_attr(op_attr_t name, bool is_required, attribute_kind_t kind,
            const char *usual, std::initializer_list<const char *> others) {{
        return set_attr(name, is_required, kind, usual, std::vector<const char *>(others));
    }}
    template <typename T> {ONE_COPY}static const std::vector<T> &none() {{
        static const std::vector<T> empty;
        return empty;
    }}
"""
)


def _setters(file: Original) -> Iterator[str]:
    return spans.heads(file.text, _SETTERS)


def _from_literals(file: Original) -> dict[str, str] | None:
    """Add overloads that take the literals as they are, and share one empty vector as a default.

    Before:  schema &input(std::string &&name);
             schema &attribute(const std::vector<int> &allowed = {});
    After:   [[gnu::noinline]] schema &input(const char *name) { return input(std::string(name)); }
             schema &attribute(const std::vector<int> &allowed = none<int>());
    """
    text = edited(file.text, {r"^class op_schema_t \{\npublic:\n": rf"\g<0>{_OVERLOADS}"})
    for head in _setters(file):
        text = text.replace(head, re.sub(_NO_CANDIDATES, r"\1none<\2>())", head))
    return {file.path: text} if text else None


REWRITE = Rewrite(
    name="short schema calls",
    saves="code to make and free the arguments in every schema of the Graph API",
    places={OLDEST: ("src/graph/interface/op_schema.hpp",)},
    change=_from_literals,
    relies_on=_setters,
    is_wanted=lambda resolution: resolution.graph is not None,
    is_fixed=True,
)
