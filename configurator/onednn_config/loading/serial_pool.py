"""A thread pool of one, for threadpool builds: newer releases run no rnn without a pool."""

import ctypes
import os
import re
from functools import cache
from pathlib import Path

_Method = ctypes.CFUNCTYPE(ctypes.c_uint64)
_METHODS = {
    "get_num_threads": _Method(lambda: 1),
    # A library that is already inside a parallel region does all the work in the calling thread.
    "get_in_parallel": _Method(lambda: 1),
    "get_flags": _Method(lambda: 0),
    "wait": _Method(lambda: 0),
}
_NEVER_CALLED = _Method(os.abort)


@cache
def serial_pool(include: Path) -> object:
    """A pointer to a C++ threadpool_iface, whose methods are in its header's order.

    The cache keeps it alive.
    """
    header = (include / "oneapi/dnnl/dnnl_threadpool_iface.hpp").read_text(errors="replace")
    names = re.findall(r"^\s*virtual\b[^(]*?(\w+)\(", header, re.MULTILINE)
    table = (_Method * len(names))(*(_METHODS.get(name, _NEVER_CALLED) for name in names))
    return ctypes.pointer(ctypes.pointer(table))
