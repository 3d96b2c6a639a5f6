"""Functions that only say `unimplemented`, for programs that bind every symbol at load."""

import re
from pathlib import Path

from onednn_config import cpp, optional_apis
from onednn_config.model import Resolution

SOURCE = "stubs.cpp"
_FUNCTION = re.compile(r"\bDNNL_API\s+(dnnl_\w+)\s*\(")


def text(root: Path, resolution: Resolution) -> str:
    """A source with every function of the APIs that are to be stubbed, and are not built."""
    words = {api.name: api.header_word for api in optional_apis.STUBBABLE}
    built = {words[name] for name in resolution.optional_apis}
    stubbed = {words[name] for name in resolution.selection.stubs} - built
    names: set[str] = set()
    for header in (root / "include/oneapi/dnnl").glob("*.h"):
        # dnnl_graph_ocl.h belongs to two APIs, and a library has it only with both.
        apis = set(header.stem.split("_")).intersection(words.values())
        if apis & stubbed and apis <= stubbed | built:
            names.update(_FUNCTION.findall(cpp.without_comments(cpp.read(header))))
    lines = (
        f'extern "C" DNNL_API int {name}() {{ return dnnl_unimplemented; }}\n'
        for name in sorted(names)
    )
    return '#include "oneapi/dnnl/dnnl_common_types.h"\n' + "".join(lines) if names else ""
