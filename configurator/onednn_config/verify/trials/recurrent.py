"""The reference for recurrent layers."""

from collections.abc import Callable, Mapping

import numpy as np

from onednn_config.verify.trials import pointwise, quantized_rnn
from onednn_config.verify.trials.arrays import Array
from onednn_config.verify.trials.notation import UnreadableError
from onednn_config.verify.trials.pointwise import logistic
from onednn_config.verify.trials.recipes import Recipe

Rounding = Callable[[Array], Array]
"""What storing a state does to it, before it is multiplied by weights."""


def _gates(x: Array, weights: Array) -> Array:
    """The products for each gate, with the gate as the first axis."""
    return np.tensordot(x, weights, 1).swapaxes(0, 1)


def _lstm(
    own: Mapping[str, Array], sums: Array, cell: Array, held: Rounding
) -> tuple[Array, Array]:
    peephole = own.get("weights_peephole", np.zeros((3, 1)))
    enter, keep = (logistic(sums[gate] + peephole[gate] * cell) for gate in (0, 1))
    cell = keep * cell + enter * np.tanh(sums[2])
    state = held(logistic(sums[3] + peephole[2] * cell) * np.tanh(cell))
    return state @ own["weights_projection"] if "weights_projection" in own else state, cell


def _layer(
    recipe: Recipe, own: Mapping[str, Array], sequence: Array, attention: Array, held: Rounding
) -> tuple[Array, Array]:
    """Every step's state, and the last cell, for one layer in one direction."""
    kind, recurrent = recipe.values["cell"], own["weights_iter"]
    width, gates, units = recurrent.shape
    bias = own.get("bias", np.zeros((gates + 1, units)))[:, np.newaxis]
    state = held(own.get("src_iter", np.zeros((sequence.shape[1], width))))
    cell = own.get("src_iter_c", np.zeros((sequence.shape[1], units)))
    states = []
    for given, heed in zip(sequence, attention, strict=True):
        new, old = _gates(given, own["weights_layer"]) + bias[:gates], _gates(state, recurrent)
        if kind == "rnn":
            state = pointwise.eltwise(recipe.values["activation"], new[0] + old[0])
        elif kind == "lstm":
            state, cell = _lstm(own, new + old, cell, held)
        else:
            keep, reset = logistic(new[0] + old[0]) * (1 - heed), logistic(new[1] + old[1])
            if kind.startswith("lbr"):
                carried = reset * (old[2] + bias[3])
            else:
                carried = held(reset * state) @ recurrent[:, 2]
            state = keep * state + (1 - keep) * np.tanh(new[2] + carried)
        states.append(state := held(state))
    return np.stack(states), cell


def rnn(recipe: Recipe, given: Mapping[str, Array]) -> dict[str, Array]:
    if not (quantized := quantized_rnn.of(recipe)):
        return _stack(recipe, given, lambda state: state)
    if recipe.values["direction"].endswith("sum"):
        raise UnreadableError("it ran, but oneDNN adds the two directions as 8-bit integers")
    real = {name: quantized.real(name, values) for name, values in given.items()}
    found = _stack(recipe, real, quantized.held)
    return {name: quantized.stored(name, found[name]) for name in recipe.outputs}


def _stack(recipe: Recipe, given: Mapping[str, Array], held: Rounding) -> dict[str, Array]:
    direction = recipe.values["direction"]
    layers, directions = given["weights_layer"].shape[:2]
    attention = given.get("augru_attention", np.zeros((len(given["src_layer"]), 1, 1)))
    stacked = given.keys() - {"src_layer", "augru_attention"}
    results, states, cells = [], [], []
    for side in range(directions):
        step = -1 if side or direction.endswith("right2left") else 1
        sequence = given["src_layer"][::step]
        for layer in range(layers):
            own = {name: given[name][layer, side] for name in stacked}
            sequence, cell = _layer(recipe, own, sequence, attention[::step], held)
            states.append(sequence[-1])
            cells.append(cell)
        results.append(sequence[::step])

    def by_layer(finals: list[Array]) -> Array:
        return np.stack(finals).reshape(directions, layers, *finals[0].shape).swapaxes(0, 1)

    joined = np.concatenate(results, 2) if direction.endswith("concat") else np.sum(results, 0)
    return {"dst_layer": joined, "dst_iter": by_layer(states), "dst_iter_c": by_layer(cells)}
