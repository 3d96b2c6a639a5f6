"""The parts of oneDNN's C API that a library may be built without."""

import re
from dataclasses import dataclass

from onednn_config.upstream.catalog import Choice


@dataclass(frozen=True, kw_only=True)
class OptionalApi(Choice):
    header_word: str
    """Its headers have this word in their names."""
    prefixes: tuple[str, ...]
    """How its functions' names begin."""
    flag: str = ""
    """What builds it, if this tool can."""


# fmt: off
STUBBABLE = (
    OptionalApi(name="graph", header_word="graph", prefixes=("dnnl_graph_",),
                summary="the Graph API", flag="--with graph"),
    OptionalApi(name="ukernel", header_word="ukernel", prefixes=("dnnl_brgemm_", "dnnl_transform_"),
                summary="the microkernel API", flag="--option EXPERIMENTAL_UKERNEL=ON"),
    OptionalApi(name="opencl", header_word="ocl", prefixes=("dnnl_ocl_interop_",), aliases=("ocl",),
                summary="the OpenCL interop functions", flag="--gpu-isa all"),
    OptionalApi(name="sycl", header_word="sycl", prefixes=("dnnl_sycl_interop_",),
                summary="the SYCL interop functions", flag="--gpu-runtime sycl"),
    OptionalApi(name="level_zero", header_word="ze", prefixes=("dnnl_ze_interop_",),
                summary="the Level Zero interop functions"),
)
"""They add functions and nothing else, so functions that only refuse can stand in for them."""
# fmt: on

SPARSE = "ONEDNN_EXPERIMENTAL_SPARSE"
"""It also changes structures and enums, so it must really be on."""
SPARSE_UNTIL = (3, 9)
"""From this release the sparse API is always there."""
_SPARSE_FUNCTION = re.compile(
    r"dnnl_memory_(desc_create_with_\w+_encoding"
    r"|(create|desc_query|desc_get_size|[gs]et_data_handle|(un)?map_data)_v2)"
)


def among(functions: frozenset[str]) -> list[str]:
    """The APIs that some of `functions` belong to."""
    return [api.name for api in STUBBABLE if any(f.startswith(api.prefixes) for f in functions)]


def options_for(functions: frozenset[str], release: tuple[int, int]) -> dict[str, bool]:
    is_sparse = release < SPARSE_UNTIL and any(map(_SPARSE_FUNCTION.fullmatch, functions))
    return {SPARSE: True} if is_sparse else {}
