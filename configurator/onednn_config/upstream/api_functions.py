"""What the name of a function of oneDNN's C API says about the program that imports it."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from onednn_config.upstream import catalog

_CREATES = re.compile(r"dnnl_(\w+?)(?:_forward|_(backward\w*?))?_primitive_desc_create(?:_v\d)?")
_RECURRENT = ("vanilla_rnn", "lbr_gru", "augru", "lbr_augru")
_BLAS = re.compile(r"dnnl_(threadpool_interop_)?(sgemm|gemm_\w+)")


class Creation(NamedTuple):
    primitive: str
    backward: str
    """As a log names the pass, such as 'backward_data'. Empty for a forward one."""


def created_by(function: str) -> Creation | None:
    if not (match := _CREATES.fullmatch(function)):
        return None
    primitive = catalog.find("rnn" if match[1] in _RECURRENT else match[1], catalog.PRIMITIVES)
    return Creation(primitive.name, match[2] or "") if primitive else None


def is_blas(function: str) -> bool:
    return bool(_BLAS.fullmatch(function))


def any_internal(functions: Iterable[str]) -> bool:
    """Whether some have C++ names, which no function of the public API has."""
    return any(name.startswith("_Z") for name in functions)
