"""The types, flags, attributes, algorithms and kinds of memory that a verbose line can name.

`words_of` reads them from one entry of a line. From `attr-post-ops:eltwise_relu+binary_add:s64:2`
it gives the attribute `post-ops`, two algorithms and the type `s64`.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from onednn_config.upstream import catalog

TYPE, FLAG, ATTRIBUTE, MODE = "type", "flag", "attribute", "mode"
ALGORITHM, POST_OP, MEMORY = "algorithm", "post-op", "kind of memory"


class Word(NamedTuple):
    kind: str
    name: str

    def __str__(self) -> str:
        return f"the {self.kind} {self.name}"


def _words(kind: str, names: str, prefix: str = "") -> set[Word]:
    return {Word(kind, prefix + name) for name in names.split()}


_FROM_THE_RESULT = ("relu", "tanh", "elu", "sqrt", "logistic", "exp", "clip_v2")
_ELTWISE = " ".join(f"{name} {name}_use_dst_for_bwd" for name in _FROM_THE_RESULT) + (
    " square abs linear soft_relu hardsigmoid gelu_tanh swish log clip pow gelu_erf round mish"
    " hardswish"
)
_BINARY = "add mul max min div sub ge gt le lt eq ne"
_FORMER_ELTWISE = "bounded_relu gelu logsigmoid soft_relu_v2"

SPARSE, GROUPED = Word(MEMORY, "sparse"), Word(MEMORY, "grouped")
BACKWARD_ATTENTION = Word("pass", "backward of sdpa")

OF_THE_DEFAULT = frozenset(
    _words(TYPE, "undef boolean f64 f32 f16 bf16 s32 s8 u8 s4 u4")
    | _words(TYPE, "f8_e5m2 f8_e4m3 f4_e2m1 f4_e3m0 e8m0")
    | _words(FLAG, "G C H R A O")
    | _words(ATTRIBUTE, "scratchpad fpmath acc-mode rounding-mode deterministic dropout")
    | _words(ATTRIBUTE, "scales zero-points post-ops")
    | _words(MODE, "library user strict relaxed any tf32 f32 f16 bf16 s32 environment stochastic")
    | _words(MEMORY, "undef any blocked opaque sparse csr coo packed")
    | _words(POST_OP, "sum dw prelu")
    | _words(POST_OP, _ELTWISE, "eltwise_")
    | _words(POST_OP, _BINARY, "binary_")
    | _words(ALGORITHM, _ELTWISE, "eltwise_")
    | _words(ALGORITHM, f"{_BINARY} select", "binary_")
    | _words(ALGORITHM, "direct winograd auto", "convolution_")
    | _words(ALGORITHM, "direct winograd", "deconvolution_")
    | _words(ALGORITHM, "max avg_include_padding avg_exclude_padding", "pooling_")
    | _words(ALGORITHM, "max min sum mul mean norm_lp_max norm_lp_sum", "reduction_")
    | _words(ALGORITHM, "max sum", "reduction_norm_lp_power_p_")
    | _words(ALGORITHM, "rnn lstm gru augru", "vanilla_")
    | _words(ALGORITHM, "undef lbr_gru lbr_augru lrn_across_channels lrn_within_channel")
    | _words(ALGORITHM, "resampling_nearest resampling_linear softmax_accurate softmax_log")
)
"""What the default release can print. A test holds this to its source."""

FORMER = frozenset(
    _words(ALGORITHM, _FORMER_ELTWISE, "eltwise_")
    | _words(POST_OP, _FORMER_ELTWISE, "eltwise_")
    | _words(ALGORITHM, "pooling_avg")
    | _words(FLAG, "S")
    | _words(ATTRIBUTE, "oscale acc")
    | _words(MODE, "scratchpad_mode_library scratchpad_mode_user")
    | _words(MEMORY, "wino rnn_packed")
)
"""Older releases' names for what the default one does under another name."""

LATER: dict[Word, catalog.Version] = {
    Word(ALGORITHM, "softmax_accurate_inf_as_zero"): (3, 8),
    Word(MODE, "bottom_right"): (3, 8),
    Word(FLAG, "M"): (3, 9),
    Word(POST_OP, "binary_select"): (3, 9),
    Word(ATTRIBUTE, "precomputed-reductions"): (3, 10),
    Word(MEMORY, "host_scalar"): (3, 10),
    Word(TYPE, "s64"): (3, 11),
    Word(MODE, "dynamic_mx"): (3, 11),
    Word(MODE, "dynamic_fp"): (3, 11),
    Word(MODE, "dropout_offset"): (3, 11),
    GROUPED: (3, 12),
    BACKWARD_ATTENTION: (3, 12),
    Word(TYPE, "u2"): (3, 14),
}
"""What later releases add, each with the first that has it."""
OF_ANY_RELEASE = OF_THE_DEFAULT | FORMER | frozenset(LATER)

_NAME = re.compile(r"[a-z][\w-]{0,63}", re.ASCII)
_FILLERS = {"inf", "nan", "true", "common", "undef"}
"""Values that name nothing: numbers, a switch, a mask, and what is left unset."""
_HOST_SCALAR = Word(MEMORY, "host_scalar")
# Before 3.6 an underscore joins a tensor's name and its type, as it still does in a partition.
_TENSOR = re.compile(
    r"(?:\w+:(\w{1,64})|\w+?_(f\d_e\dm\d|[a-z0-9]{1,64})):[apo0]*:([a-z_]{1,64}):(\w{0,64})",
    re.ASCII,
)
_LOGICAL_TENSOR = re.compile(r"(?:in|out)\d+_(\w{1,64}):\d+:\w+:(\w+):", re.ASCII)
_ENTRIES = re.compile(r"\+(?=[a-z])")
"""Not the plus in a number such as 1e+06."""
_PLACE_OF_THE_TYPE = {"sum": 3, "dw": 2}


@lru_cache(maxsize=4096)
def words_of(entry: str) -> frozenset[Word]:
    """The words in one blank-separated entry of the memory, attribute or auxiliary field."""
    key, _, value = entry.partition(":")
    if key.startswith("attr-"):
        found = [Word(ATTRIBUTE, key.removeprefix("attr-")), *_of_attribute(key, value)]
    elif key == "flags":
        return frozenset(Word(FLAG, letter) for letter in re.findall("[A-Z]", value))
    else:
        found = list(_of_other(entry, key, value))
    return frozenset(word for word in found if _NAME.fullmatch(word.name))


def _of_other(entry: str, key: str, value: str) -> Iterator[Word]:
    if key in ("alg", "activation"):
        yield Word(ALGORITHM, value)
    elif entry == "msk:causal:bottom_right":
        yield Word(MODE, "bottom_right")
    elif key == "scl" and value.endswith(":host"):
        yield _HOST_SCALAR
    elif logical := _LOGICAL_TENSOR.match(entry):
        yield Word(TYPE, logical[1])
        if logical[2] == _HOST_SCALAR.name:
            yield _HOST_SCALAR
    elif tensor := _TENSOR.match(entry):
        yield Word(TYPE, tensor[1] or tensor[2])
        yield Word(MEMORY, tensor[3])
        if tensor[3] == SPARSE.name:
            yield Word(MEMORY, tensor[4])


def _of_attribute(key: str, value: str) -> Iterator[Word]:
    for entry in _ENTRIES.split(value):
        parts = entry.split(":")
        if key == "attr-post-ops":
            yield Word(POST_OP, parts[0])
            place = _PLACE_OF_THE_TYPE.get(parts[0], 1)
            yield from (Word(TYPE, name) for name in {*parts[place : place + 1]} - _FILLERS)
            if GROUPED.name in parts:
                yield GROUPED
        elif key == "attr-dropout":
            # Later releases end it with the seed's type and two switches.
            if len(parts) >= 3:
                seed, has_offset, is_on_host = parts[-3:]
                yield Word(TYPE, seed)
                yield from [Word(MODE, "dropout_offset")] * (has_offset == "1")
                yield from [_HOST_SCALAR] * (is_on_host == "1")
        else:
            yield from _of_settings(parts)


def _of_settings(parts: list[str]) -> Iterator[Word]:
    """`MODE`, `ARGUMENT:MODE`, or `ARGUMENT:MASK:TYPE` with groups and modes after it."""
    has_argument = len(parts) > 1 and parts[1] != "true"
    for place, name in enumerate(parts):
        if name not in _FILLERS and (place or not has_argument):
            is_on_host = name == _HOST_SCALAR.name
            yield _HOST_SCALAR if is_on_host else Word(TYPE if place == 2 else MODE, name)
