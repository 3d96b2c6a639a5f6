"""References for the activations and the binary operations."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from onednn_config.verify.trials.arrays import Array
from onednn_config.verify.trials.notation import UnreadableError


def logistic(x: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(x / 2))


def _erf(x: Array) -> Array:
    return np.fromiter(map(math.erf, x.flat), np.float64, x.size).reshape(x.shape)


_ELTWISE: dict[str, Callable[[Array, float, float], Any]] = {
    "relu": lambda x, a, b: np.where(x > 0, x, a * x),
    "tanh": lambda x, a, b: np.tanh(x),
    "elu": lambda x, a, b: np.where(x > 0, x, a * np.expm1(x)),
    "square": lambda x, a, b: x * x,
    "abs": lambda x, a, b: np.abs(x),
    "sqrt": lambda x, a, b: np.sqrt(x),
    "linear": lambda x, a, b: a * x + b,
    "soft_relu": lambda x, a, b: np.logaddexp(0, a * x) / a,
    "hardsigmoid": lambda x, a, b: np.clip(a * x + b, 0, 1),
    "hardswish": lambda x, a, b: x * np.clip(a * x + b, 0, 1),
    "logistic": lambda x, a, b: logistic(x),
    "exp": lambda x, a, b: np.exp(x),
    "gelu_tanh": lambda x, a, b: x * logistic(math.sqrt(8 / math.pi) * (x + 0.044715 * x * x * x)),
    "gelu_erf": lambda x, a, b: x * (1 + _erf(x / math.sqrt(2))) / 2,
    "swish": lambda x, a, b: x * logistic(a * x),
    "log": lambda x, a, b: np.log(x),
    "clip": lambda x, a, b: np.clip(x, a, b),
    "clip_v2": lambda x, a, b: np.clip(x, a, b),
    "pow": lambda x, a, b: a * x**b,
    "round": lambda x, a, b: np.rint(x),
    "mish": lambda x, a, b: x * np.tanh(np.logaddexp(0, x)),
}
_BINARY: dict[str, np.ufunc] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "max": np.maximum,
    "min": np.minimum,
    "ge": np.greater_equal,
    "gt": np.greater,
    "le": np.less_equal,
    "lt": np.less,
    "eq": np.equal,
    "ne": np.not_equal,
}
STEPPED = {"eltwise_round", *(f"binary_{name}" for name in ("ge", "gt", "le", "lt", "eq", "ne"))}
"""These turn a rounding error into a whole step."""
ACTIVATION_ERROR = 4e-6
"""How far an activation may be off, however small its result. Kernels compute such terms as
1 + erf(x) in single precision, so a result near zero carries the rounding of numbers near 1."""


def eltwise(algorithm: str, x: Array, alpha: float = 0, beta: float = 0) -> Array:
    name = algorithm.removeprefix("eltwise_").removesuffix("_use_dst_for_bwd")
    if name not in _ELTWISE:
        raise UnreadableError(f"there is no reference for {algorithm[:40]}")
    return np.asarray(_ELTWISE[name](x, alpha, beta))


def binary(algorithm: str, left: Array, right: Array) -> Array:
    name = algorithm.removeprefix("binary_")
    if name not in _BINARY:
        raise UnreadableError(f"there is no reference for {algorithm[:40]}")
    return np.asarray(_BINARY[name](left, right), np.float64)


def prelu(x: Array, slopes: Array) -> Array:
    return np.where(x > 0, x, x * slopes)
