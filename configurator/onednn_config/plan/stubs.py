"""Functions that only say `unimplemented`, for programs that bind every symbol at load."""

import re
from pathlib import Path

from onednn_config import cpp, optional_apis
from onednn_config.model import Resolution
from onednn_config.plan import misses

SOURCE = "stubs.cpp"
_FUNCTION = re.compile(r"\bDNNL_API\s+(dnnl_\w+)\s*\(")


def text(root: Path, resolution: Resolution) -> str:
    """A source with every function of the APIs that are to be stubbed, and are not built."""
    apis = {api.header_word: api for api in optional_apis.STUBBABLE}
    built = {word for word in apis if apis[word].name in resolution.optional_apis}
    stubbed = {word for word in apis if apis[word].name in resolution.selection.stubs} - built
    bodies: dict[str, str] = {}
    for header in sorted((root / "include/oneapi/dnnl").glob("*.h")):
        # dnnl_graph_ocl.h belongs to two APIs, and a library has it only with both.
        own = apis.keys() & header.stem.split("_")
        if own == {"graph", "sycl"}:  # The Graph API defines these even without SYCL.
            own = {"graph"}
        if own & stubbed and own <= stubbed | built:
            api = apis[max(own & stubbed)]
            names = _FUNCTION.findall(cpp.without_comments(cpp.read(header)))
            bodies |= dict.fromkeys(names, misses.refusal(api.summary, api.flag))
    lines = (f'extern "C" DNNL_API int {name}() {bodies[name]}\n' for name in sorted(bodies))
    return misses.declaring(misses.LEFT_OUT, "".join(lines)) if bodies else ""
