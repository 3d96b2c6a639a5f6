"""The post-ops that `--post-ops` can leave out, and how oneDNN spells them.

A post-op is an operation that a primitive applies to its result. The eltwise primitive runs on the
same code as the eltwise post-ops, so a name here stands for both. The sum post-op and the fused
depthwise convolution are not among them, and always stay.
"""

import re

from onednn_config.upstream.catalog import Choice

RELU, BINARY = "relu", "binary"
_ELTWISE = (
    *("abs", "clip", "clip_v2", "elu", "exp", "gelu_erf", "gelu_tanh", "hardsigmoid", "hardswish"),
    *("linear", "log", "logistic", "mish", "pow", "round", "soft_relu", "sqrt", "square", "swish"),
    "tanh",
)
CUTTABLE = (
    Choice(name=BINARY, aliases=("prelu",), summary="every binary post-op, and prelu"),
    *(Choice(name=n, aliases=(f"eltwise_{n}",), summary=f"eltwise_{n}") for n in _ELTWISE),
)
EVERY = (Choice(name=RELU, aliases=("eltwise_relu",), summary="it always stays"), *CUTTABLE)
_SPELLED = re.compile(r"eltwise_(\w+?)(?:_use_dst_for_bwd)?|binary_\w+|prelu")


def name_of(spelled: str) -> str:
    """`eltwise_tanh` gives `tanh`, and `binary_add` gives `binary`. Any other word gives ""."""
    found = _SPELLED.fullmatch(spelled)
    return (found[1] or BINARY) if found else ""


def cut_by(kept: tuple[str, ...] | None) -> list[str]:
    """What goes when only `kept` are asked for. An algorithm that is not known here stays."""
    return [] if kept is None else [each.name for each in CUTTABLE if each.name not in kept]
