"""Make the Graph API's C functions return a status where a primitive is missing.

The backend creates primitives through the C++ API, which throws when there is no implementation.
Nothing upstream catches that exception, because upstream's Graph API always has every primitive.
"""

import re

from onednn_config.plan import misses
from onednn_config.upstream import cpp

# Guard the inner `compile()`, and not the C function. An exception that crossed the partition cache
# would leave a broken promise in the cache, and the next compile of that partition would throw too.
_COMPILE = re.compile(
    r"^status_t dnnl_graph_partition::compile\(\s*compiled_partition_t \*[^{;]*\{", re.MULTILINE
)
_EXECUTE = re.compile(
    r"^[\w:]*status_t dnnl_graph_compiled_partition::execute\w*\([^{;]*\{", re.MULTILINE
)
# For a tensor with an opaque layout, oneDNN asks only the real backend for partitions, and expects
# one. With its pattern dropped, that backend may no longer know the operation, and gives none.
_ONLY_PARTITION = re.compile(r"auto &(\w+) = \w+\.get_partitions\(\);")
_IS_SUPPORTED = re.compile(
    r"^\w+ DNNL_API dnnl_graph_partition_is_supported\([^{;]*\{", re.MULTILINE
)

_HELPER = """\
#include <new>

#include "oneapi/dnnl/dnnl_common.hpp"

#if DNNL_CPU_RUNTIME == DNNL_RUNTIME_OMP
#include <omp.h>
#endif

template <typename body_t>
static dnnl_status_t status_of(const body_t &body) {
#if DNNL_CPU_RUNTIME == DNNL_RUNTIME_OMP
    const int threads = omp_get_max_threads();
#endif
    dnnl_status_t failure = dnnl_runtime_error;
    try {
        return body();
    } catch (const dnnl::error &error) {
        failure = error.status;
    } catch (const std::bad_alloc &) {
        failure = dnnl_out_of_memory;
    } catch (const std::exception &) {}
#if DNNL_CPU_RUNTIME == DNNL_RUNTIME_OMP
    // The attention kernels drop to one thread while they create their primitives.
    omp_set_num_threads(threads);
#endif
    return failure;
}

#line 1
"""


def places(text: str) -> list[str]:
    """Where code is put in. Of a function, any parameters and any body will do."""
    heads = (head for each in (_COMPILE, _EXECUTE, _IS_SUPPORTED) for head in each.findall(text))
    statements = (match[0] for match in _ONLY_PARTITION.finditer(text))
    return [*(head.partition("(")[0] for head in heads), *statements]


def guarded(text: str) -> str | None:
    """interface/partition.cpp with the guards in, or None if their places are not found.

    The functions that compile and execute a partition run their bodies through `status_of`, which
    turns an exception into a status. The function that makes a partition of one operation gets a
    check that a backend took the operation.

    Before:  status_t compile(...) { BODY }
             auto &found = graph.get_partitions();
    After:   status_t compile(...) { return status_of([&] { BODY }); }
             auto &found = graph.get_partitions(); if (found.empty()) return dnnl_unimplemented;
    """
    code = cpp.masked(text)
    compiles, executes = list(_COMPILE.finditer(code)), list(_EXECUTE.finditer(code))
    if not (compiles and executes):
        return None
    insertions = [
        (match.end(), f" if ({match[1]}.empty()) return dnnl_unimplemented;")
        for match in _ONLY_PARTITION.finditer(code)
    ]
    for function in (*compiles, *executes):
        end = cpp.closing(code, function.end() - 1)
        if end is None:
            return None
        insertions += [
            (function.end(), " return status_of([&]() -> dnnl_status_t {"),
            (end, "}); "),
        ]
    for offset, addition in sorted(insertions, reverse=True):
        text = text[:offset] + addition + text[offset:]
    return _HELPER + text


def saying_that_it_has_no_patterns(text: str) -> str | None:
    """interface/partition.cpp, with a miss reported when a caller asks about a partition.

    Before:  status_t is_supported(...) { BODY }
    After:   status_t is_supported(...) { onednn_config_no_patterns(); BODY }
    """
    text, count = _IS_SUPPORTED.subn(r"\g<0> onednn_config_no_patterns();", text)
    return f"{misses.NO_PATTERNS}\n{text}" if count else None
