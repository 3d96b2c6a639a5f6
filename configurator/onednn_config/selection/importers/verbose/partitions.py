"""Which primitives a Graph API partition runs on."""

import re
from functools import lru_cache
from typing import NamedTuple

_ATTENTION = ("sdp", "mha")

_BY_KIND = {
    "convolution": ("convolution",),
    "convolution_backward": ("convolution",),
    "residual_conv_blocks": ("convolution",),
    "convtranspose": ("deconvolution",),
    "interpolate": ("resampling",),
    "matmul": ("matmul",),
    "mlp": ("matmul", "eltwise", "binary"),
    "reduction": ("reduction",),
    "unary": ("eltwise",),
    "binary": ("binary",),
    "pooling": ("pooling",),
    "batch_norm": ("batch_normalization",),
    "concat_fusion_memory_optim": ("concat",),
}

# Programs name their own operations, so these match words such as "aten::layer_norm" or "conv1".
# Earlier rows win: "conv transpose" is no convolution, and "reduce sum" no sum.
_BY_WORD = {
    "deconvolution": "deconv(?:olution)?|conv(?: d)? ?transpose",
    "convolution": "conv(?:olution)?",
    "matmul": "mat ?mul|bmm|linear|fc|gemm|dense",
    "batch_normalization": "batch ?norm(?:alization)?|bnorm|bn",
    "layer_normalization": "(?:layer|rms) ?norm(?:alization)?|lnorm",
    "group_normalization": "group ?norm(?:alization)?|gnorm",
    "softmax": "(?:log ?)?soft ?max",
    "pooling": "(?:max|avg)? ?pool(?:ing)?",
    "reduction": "reduce ?[a-z]*|reduction",
    "resampling": "interpolate|resize|upsample",
    "prelu": "prelu(?:backward)?",
    "concat": "concat|cat",
    "eltwise": "relu(?:backward)?|g?elu(?:backward)?|silu|(?:hard ?)?(?:sigmoid|swish|tanh)"
    "|mish|abs|exp|log|pow|sqrt|square|clamp|round|soft ?plus|reciprocal",
    "binary": "add|sub(?:tract)?|mul(?:tiply)?|div(?:ide)?|maximum|minimum|select|greater|squared",
    "reorder": "reorder|(?:de)?quant(?:ize)?|type ?cast|transpose|reshape",
}
_WORDS = re.compile("|".join(rf"\b(?P<{name}>{words})\b" for name, words in _BY_WORD.items()))
_BACKWARD = re.compile("backward|backprop|bwd")
_NO_DIGITS = str.maketrans("0123456789", " " * 10)


class Partition(NamedTuple):
    engine: str
    primitives: frozenset[str]
    """Empty if neither its kind nor its operations' names tell."""
    backward: bool


def partition_of(engine: str, kind: str, operations: str) -> Partition:
    """The partition of a `graph,exec` line, from its kind and its operations' names."""
    # Layers are numbered, and without the digits their names repeat.
    return _read(engine, kind, operations.translate(_NO_DIGITS))


@lru_cache(maxsize=1024)
def _read(engine: str, kind: str, operations: str) -> Partition:
    family = kind.removeprefix("quantized_").removesuffix("_post_ops")
    words = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|[^A-Za-z;]+", " ", operations).lower()
    backward = "backward" in kind or bool(_BACKWARD.search(words))
    if family in _ATTENTION:
        return Partition(engine, frozenset({"sdpa"}), backward)
    named = {match.lastgroup for match in _WORDS.finditer(words) if match.lastgroup}
    return Partition(engine, frozenset({*_BY_KIND.get(family, ()), *named}), backward)
