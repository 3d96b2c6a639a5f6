"""Seeded random selections, made the way a user's flags make them."""

import random

from onednn_config.selection import choices
from onednn_config.selection.model import Selection
from onednn_config.selection.resolver import resolve
from onednn_config.upstream import catalog, releases
from onednn_config.util.errors import InputError

AWKWARD = [
    "plain",
    "",
    'a "quoted" \\ back\\slash\\',
    "${HOME} $(id) `id` @VAR@ $ENV{HOME}",
    "semi;colon # hash ]] [[",
    "'single'",
    " spaces ",
    "café 日本",
]
UNPRINTABLE = ["two\nlines\r\n\ttab", "\x1b[31m\x00\x7f\x85\u2028"]


def names(table):
    return [choice.name for choice in table]


def any_selection(rng):
    """A selection that a preset can hold. It need not resolve."""

    def some(table, most):
        return rng.sample(names(table), rng.randint(1, most))

    said = {
        "description": rng.choice(AWKWARD + UNPRINTABLE),
        "onednn": rng.choice([*releases.PINNED, "3.5.3", "3.12"]),
        "workload": rng.choice(names(catalog.WORKLOADS)),
        "without": some(catalog.PRIMITIVES, 2),
        "cpu_isa": rng.choice([*names(catalog.CPU_ISAS), "none"]),
        "gemm": rng.choice([*names(catalog.GEMM_ISAS), "none"]),
        "gpu_isa": rng.choice([some(catalog.GPU_ISAS, 2), "all"]),
        "threading": rng.choice(names(catalog.THREADING)),
        "dtypes": some(catalog.DTYPES, 3),
        "graph": rng.random() < 0.5,
        "blas": rng.random() < 0.5,
        "exports": "all",
        "soname": "libdnnl.so.3.6",
        "stubs": "graph,ukernel",
        "options": {rng.choice(["VERBOSE", "ARCH_OPT_FLAGS"]): rng.choice(AWKWARD)},
        "implementations": {rng.choice(["matmul", "softmax"]): rng.sample(["jit:avx2", "ref"], 1)},
        "recorded_with": rng.choice(["3.7.2", "unknown"]),
        "recorded_on": rng.choice(["avx2", "unknown"]),
        "picks": {rng.choice(["avx2", "amx"]): rng.sample(["matmul/?", "lrn/jit:avx2"], 1)},
    }
    said = {key: value for key, value in said.items() if rng.random() < 0.3}
    if rng.random() < 0.75:
        said["primitives"] = some(catalog.PRIMITIVES, 9)
    return choices.apply(Selection(), said)


def resolutions(seed, count):
    rng = random.Random(seed)
    found = []
    while len(found) < count:
        try:
            found.append(resolve(any_selection(rng)))
        except InputError:
            continue
    return found


def resolved(**said):
    return resolve(choices.apply(Selection(), said))
