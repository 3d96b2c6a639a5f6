"""Stubs: functions that only say `unimplemented`, in place of an API that was left out.

A program that binds every symbol at load, as PyTorch does, would not start on a library that lacks
a function, even one that it never calls.
"""

import re
from pathlib import Path

from onednn_config.plan import misses
from onednn_config.selection.model import Resolution
from onednn_config.upstream import cpp, optional_apis

SOURCE = "stubs.cpp"
_FUNCTION = re.compile(r"\bDNNL_API\s+(dnnl_\w+)\s*\(")


def text(root: Path, resolution: Resolution) -> str:
    """A source with a stub for each function of the APIs that are to be stubbed, or "" if none is.

    A stub ignores its arguments, and C symbols carry no types, so one signature serves for all.

    Before:  dnnl_status_t DNNL_API dnnl_graph_thing(int size);  // In a public header.
    After:   extern "C" DNNL_API int dnnl_graph_thing() { return onednn_config_left_out(...); }
    """
    apis = {api.header_word: api for api in optional_apis.STUBBABLE}
    built = {word for word in apis if apis[word].name in resolution.optional_apis}
    stubbed = {word for word in apis if apis[word].name in resolution.selection.stubs} - built
    bodies: dict[str, str] = {}
    for header in sorted((root / "include/oneapi/dnnl").glob("*.h")):
        # A header's name says which APIs it belongs to. dnnl_graph_ocl.h belongs to two, and a
        # library has its functions only if both are built or stubbed.
        own = apis.keys() & header.stem.split("_")
        # The Graph API defines the functions of dnnl_graph_sycl.h even without SYCL.
        if own == {"graph", "sycl"}:
            own = {"graph"}
        if own & stubbed and own <= stubbed | built:
            api = apis[max(own & stubbed)]
            names = _FUNCTION.findall(cpp.without_comments(cpp.read(header)))
            bodies |= dict.fromkeys(names, misses.refusal(api.summary, api.flag))
    lines = (f'extern "C" DNNL_API int {name}() {bodies[name]}\n' for name in sorted(bodies))
    return misses.declaring(misses.LEFT_OUT, "".join(lines)) if bodies else ""
