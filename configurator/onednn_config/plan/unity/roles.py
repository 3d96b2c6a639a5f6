"""Give each source a role, which says how hard to optimise it, by what its code does at run time.

Much of oneDNN is generators: C++ that runs once, to write a kernel's machine code. Optimising a
generator for speed makes the library larger, and the kernel no faster. A driver is the code that
calls kernels while a primitive executes, and there speed does count.

    FAST    drivers, reference loops and conversions; upstream's own flags
    MIXED   a generator in one file with a busy driver; searches for a blocking
    SMALL   generators, descriptors and the GPU's host code; optimised for size
    TABLE   machine-written sources and catalogs, which are long and slow to compile

The role is guessed from the path and from the words in the file. A CPU source that no rule
recognises is `FAST`, since a wrong guess then costs only size. `export.flag_table` has the flags.
"""

import re
from collections.abc import Iterable

from onednn_config.machine.target import Target
from onednn_config.plan.scan.index import Index
from onednn_config.plan.scan.scanner import Facts

FAST, MIXED, SMALL, TABLE = ROLES = "fast", "mixed", "small", "table"
"""Fastest first."""

_RUNS_ON_DATA = re.compile(r"parallel(_nd\w*)?|for_nd\w*|PRAGMA_OMP\w*")
_RUNS_PER_CALL = re.compile(r"\w*execute\w*|(?!.*desc)\w*cvt_\w+_to_\w+|operator (float|float16_t)")
_LOOPS_OVER_KERNELS = re.compile(r"(parallel|for)_nd\w*|nd_iterator_step|blk_off|PRAGMA_OMP\w*")
_CHOOSES_KERNELS = re.compile(r"jit_generator(_t)?|\w*init_\w*conf\w*|prb_init")
_SEARCHES_BLOCKINGS = re.compile("est_eff|brgemm_blocking")
"""Words of the code that rates thousands of blockings for each convolution that is created."""


def _any(pattern: re.Pattern[str], words: Iterable[str]) -> bool:
    return any(map(pattern.fullmatch, words))


def _functions(facts: Facts) -> list[str]:
    """The names of the file's free functions and operators."""
    # Leave out other members. A generator has members with names like `execute` too, which emit the
    # code and do not run it.
    return [i.path[-1] for i in facts.items if len(i.path) == 1 or "operator" in i.path[-1]]


def _is_hot(facts: Facts) -> bool:
    """Whether some of the file's code runs each time that a primitive executes."""
    return (
        "exec_ctx_t" in facts.words
        or _any(_RUNS_ON_DATA, facts.words)
        or _any(_RUNS_PER_CALL, _functions(facts))
    )


def _calls_kernels_often(facts: Facts) -> bool:
    """Whether the file's driver calls its kernel in a loop.

    If not, each thread makes a few long calls, and the code around them takes no time.
    """
    return _any(_LOOPS_OVER_KERNELS, facts.words) or any("execute" in f for f in _functions(facts))


def role_of(index: Index, source: str, target: Target, *, has_cpu: bool) -> str:
    facts = index.facts(source)
    if source.endswith("_autogen.cpp") or any(name.endswith(".db") for name in facts.includes):
        return TABLE
    if source.startswith(
        ("src/gpu/", "src/xpu/", f"{target.architecture.kernel_folder}injectors/")
    ):
        return SMALL
    if source.startswith("src/graph/"):
        # The Graph API's own loops over data serve only the CPU engine.
        return FAST if has_cpu and _any(_RUNS_ON_DATA, facts.words) else SMALL
    is_native = source.startswith(target.architecture.kernel_folder)
    makes_kernels = is_native and _any(re.compile(target.architecture.generator_words), facts.words)
    is_hot = _is_hot(facts)
    if is_hot and not makes_kernels:
        return FAST
    if is_hot and _calls_kernels_often(facts):
        # A driver may name a register's type only to choose a kernel. With no `generate`, it holds
        # no generator after all.
        return FAST if "exec_ctx_t" in facts.words and "generate" not in facts.words else MIXED
    if is_native and _any(_SEARCHES_BLOCKINGS, facts.words):
        return MIXED
    if makes_kernels or source.startswith("src/common/") or "reorder_impl_key_t" in facts.words:
        return SMALL
    return SMALL if is_native and _any(_CHOOSES_KERNELS, facts.words) else FAST


def role_of_list(index: Index, path: str, classes: Iterable[str]) -> str:
    """The role of an implementation list that keeps `classes`.

    A list only creates descriptors, so it is `SMALL`. The exception is a list of reorders whose
    classes have their loops in a header, since those loops are compiled as part of the list.
    """
    headers = {header for header, _ in index.visible(classes, path)}
    loops = any(_any(_RUNS_ON_DATA, index.facts(header).words) for header in headers)
    return FAST if loops and "/reorder/" in path else SMALL
