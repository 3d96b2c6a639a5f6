"""How the integers of an 8-bit rnn stand for real numbers."""

import math
from dataclasses import dataclass

import numpy as np

from onednn_config.verify.trials import arrays
from onednn_config.verify.trials.arrays import Array
from onednn_config.verify.trials.recipes import Recipe

_STEPS_OF_ERROR = 2
"""A state that lies near a tie may round either way, and later states are computed from it."""


@dataclass(frozen=True)
class QuantizedRnn:
    """Data is stored as `real * scale + shift`, and weights as `real * weights_scale`."""

    recipe: Recipe
    dtype: str
    scale: float
    shift: float

    @property
    def weights_scale(self) -> float:
        """A log omits this scale. The value gives the sample weights the size of f32 ones."""
        return 3 * math.sqrt(self.recipe.inputs["weights_layer"].dims[2])

    def integers(self, real: Array) -> Array:
        return np.asarray(np.rint(real * self.scale + self.shift).clip(*arrays.limits(self.dtype)))

    def held(self, real: Array) -> Array:
        """What is left of a state once it is stored in 8 bits."""
        return (self.integers(real) - self.shift) / self.scale

    def real(self, name: str, values: Array) -> Array:
        if not arrays.is_integer(self.recipe.inputs[name].dtype):
            return values
        if name.startswith("weights"):
            return values / self.weights_scale
        return (values - self.shift) / self.scale

    def stored(self, name: str, real: Array) -> Array:
        return self.integers(real) if arrays.is_integer(self.recipe.outputs[name].dtype) else real

    def allowed_error(self, name: str) -> float:
        is_integer = arrays.is_integer(self.recipe.outputs[name].dtype)
        return _STEPS_OF_ERROR / (1 if is_integer else self.scale)


def of(recipe: Recipe) -> QuantizedRnn | None:
    """The quantization of an 8-bit rnn, or None for any other problem."""
    if recipe.primitive != "rnn" or not arrays.is_integer(
        dtype := recipe.inputs["src_layer"].dtype
    ):
        return None
    return QuantizedRnn(recipe, dtype, *recipe.attributes.rnn_data)
