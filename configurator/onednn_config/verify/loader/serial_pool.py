"""A thread pool of one, for threadpool builds: newer releases run no rnn without a pool."""

import ctypes
import re

from onednn_config.verify.loader.capi import Api

_ANSWERS = {
    "get_num_threads": 1,
    # A library that is already inside a parallel region does all the work in the calling thread.
    "get_in_parallel": 1,
    "get_flags": 0,
    "wait": 0,
}
"""No other method is ever called."""


def serial_pool(api: Api) -> int:
    """A pointer to a C++ threadpool_iface, whose methods are in its header's order."""
    header = (api.include / "oneapi/dnnl/dnnl_threadpool_iface.hpp").read_text(errors="replace")
    names = re.findall(r"^\s*virtual\b[^(]*?(\w+)\(", header, re.MULTILINE)
    methods = (api.loaded.returning(_ANSWERS.get(name)) for name in names)
    table = api.loaded.keep((ctypes.c_void_p * len(names))(*methods))
    return api.loaded.keep(ctypes.c_void_p(table))
