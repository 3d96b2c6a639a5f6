"""References for the primitives that slide a window."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from onednn_config.verify.trials.arrays import Array
from onednn_config.verify.trials.notation import Dims

Values = Mapping[str, Any]
Region = tuple[Any, ...]


def _taps(values: Values, large: Dims, small: Dims) -> Iterator[tuple[Region, Region, Region]]:
    """For each kernel position: itself, what it reads of the large image, and of the small one."""
    for tap in np.ndindex(*values["kernel"]):
        inside, outside = [], []
        steps = zip(tap, values["strides"], values["dilates"], values["padding_l"], strict=True)
        for (k, stride, gap, pad), wide, narrow in zip(steps, large, small, strict=True):
            shift = k * (gap + 1) - pad
            first = max(0, -(shift // stride))
            count = max(0, min(narrow, (wide - 1 - shift) // stride + 1) - first)
            start = first * stride + shift
            inside.append(slice(start, start + count * stride, stride))
            outside.append(slice(first, first + count))
        yield (..., *tap), (..., *inside), (..., *outside)


def convolution(values: Values, src: Array, weights: Array, dims: Dims, transposed: bool) -> Array:
    if weights.ndim == src.ndim:
        weights = weights[np.newaxis]
    groups = len(weights)
    given = src.reshape(len(src), groups, -1, *src.shape[2:])
    result = np.zeros((dims[0], groups, dims[1] // groups, *dims[2:]))
    images = (dims[2:], src.shape[2:]) if transposed else (src.shape[2:], dims[2:])
    for tap, large, small in _taps(values, *images):
        part, into = (given[small], result[large]) if transposed else (given[large], result[small])
        columns = part.reshape(*part.shape[:3], math.prod(part.shape[3:]))
        into += (np.ascontiguousarray(weights[tap]) @ columns).reshape(into.shape)
    return result.reshape(dims)


def pooling(values: Values, src: Array, dims: Dims) -> Array:
    taps = _taps(values, src.shape[2:], dims[2:])
    if values["alg_kind"] == "pooling_max":
        best = np.full(dims, -np.inf)
        for _, large, small in taps:
            # In single precision, so that the nudges of a gradient check break no tie.
            better = src[large].astype(np.float32) > best[small].astype(np.float32)
            best[small] = np.where(better, src[large], best[small])
        return best
    total, count = np.zeros(dims), np.zeros(dims[2:])
    for _, large, small in taps:
        total[small] += src[large]
        count[small] += 1
    return total / (count if "exclude" in values["alg_kind"] else math.prod(values["kernel"]))


def resampling(values: Values, src: Array, dims: Dims) -> Array:
    for axis in range(2, src.ndim):
        size = src.shape[axis]
        centres = (np.arange(dims[axis]) + 0.5) * size / dims[axis]
        if values["alg_kind"] == "resampling_nearest":
            src = src.take(centres.astype(int), axis)
        else:
            places = np.clip(centres - 0.5, 0, size - 1)
            low, high = np.floor(places).astype(int), np.ceil(places).astype(int)
            share = (places - low).reshape(-1, *[1] * (src.ndim - axis - 1))
            src = src.take(low, axis) * (1 - share) + src.take(high, axis) * share
    return src


def lrn(values: Values, src: Array) -> Array:
    size, squares = values["local_size"], src * src
    axes = [1] if values["alg_kind"] == "lrn_across_channels" else range(2, src.ndim)
    for axis in axes:
        places = np.arange(src.shape[axis])
        near = np.abs(places[:, np.newaxis] - places) <= (size - 1) // 2
        squares = np.moveaxis(np.moveaxis(squares, axis, -1) @ (near / size), -1, axis)
    return np.asarray(src / (values["k"] + values["alpha"] * squares) ** values["beta"])
