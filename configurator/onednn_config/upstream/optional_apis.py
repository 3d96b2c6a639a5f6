"""The parts of oneDNN's C API that a library may be built without."""

import re
from dataclasses import dataclass

from onednn_config.upstream.catalog import GROUPED, Choice


@dataclass(frozen=True, kw_only=True)
class OptionalApi(Choice):
    header_word: str
    """Its headers have this word in their names."""
    prefixes: tuple[str, ...]
    """How its functions' names begin."""
    flag: str
    """What builds it."""


# fmt: off
STUBBABLE = (
    OptionalApi(name="graph", header_word="graph", prefixes=("dnnl_graph_",),
                summary="the Graph API", flag="--with graph"),
    OptionalApi(name="ukernel", header_word="ukernel", prefixes=("dnnl_brgemm_", "dnnl_transform_"),
                summary="the microkernel API", flag="--with ukernel"),
    OptionalApi(name="opencl", header_word="ocl", prefixes=("dnnl_ocl_interop_",), aliases=("ocl",),
                summary="the OpenCL interop functions", flag="--gpu-isa all"),
    OptionalApi(name="sycl", header_word="sycl", prefixes=("dnnl_sycl_interop_",),
                summary="the SYCL interop functions", flag="--gpu-runtime sycl"),
    OptionalApi(name="level_zero", header_word="ze", prefixes=("dnnl_ze_interop_",),
                summary="the Level Zero interop functions", flag="--gpu-runtime level-zero"),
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
_GROUPED_FUNCTION = "dnnl_memory_desc_create_with_grouped_encoding"


def among(functions: frozenset[str]) -> list[str]:
    """The APIs that some of `functions` belong to."""
    return [api.name for api in STUBBABLE if any(f.startswith(api.prefixes) for f in functions)]


def options_for(functions: frozenset[str], release: tuple[int, int]) -> dict[str, bool]:
    """The options that some of `functions` need. They change types too, so no stub will do."""
    is_needed = {
        SPARSE: release < SPARSE_UNTIL and any(map(_SPARSE_FUNCTION.fullmatch, functions)),
        GROUPED.spelled: _GROUPED_FUNCTION in functions,
    }
    return {name: True for name in is_needed if is_needed[name]}
