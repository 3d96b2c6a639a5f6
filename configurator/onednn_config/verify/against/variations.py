"""Problems like those of a log, but of other sizes: what the same program asks on other inputs."""

import re
from collections.abc import Sequence
from dataclasses import replace

from onednn_config.selection.model import Problem
from onednn_config.verify.against.draws import Draws

_SIZES = (1, 2, 3, 5, 8, 13, 17)
_WINDOW = re.compile(r"i([dhw])(\d+)o\1(\d+)(k\1\d+s\1(\d+))?")
_GAPS = re.compile(r":[0-9]+(?:x[0-9]+)+(?=:f[0-9])")
"""The strides of a tensor that has gaps. They fit only the logged sizes."""


def variation_of(logged: Sequence[Problem], draws: Draws) -> Problem:
    """Its channels stay, as a model's weights do. Its batch, lengths and image sizes change."""
    problem = draws.pick("logged", logged)
    if re.match("[0-9]", problem.problem):
        sizes = _other_dims(problem, draws)
    else:
        sizes = re.sub(r"mb\d+", f"mb{draws.between('batch', 1, 3)}", problem.problem)
        sizes = re.sub(r"(?<=\d)t\d+(?=mb)", f"t{draws.between('steps', 1, 5)}", sizes)
        if _WINDOW.search(sizes):
            sizes = _WINDOW.sub(lambda found: _other_window(problem, found, draws), sizes)
        elif problem.primitive != "inner_product":  # Its weights have the image's sizes.
            sizes = re.sub(
                r"i([dhw])\d+", lambda m: f"i{m[1]}{draws.pick(m[1], _SIZES[1:])}", sizes
            )
    return replace(problem, problem=sizes, memory=_GAPS.sub(":", problem.memory), implementation="")


def _other_window(problem: Problem, found: re.Match[str], draws: Draws) -> str:
    axis, large, small, rest = found[1], int(found[2]), int(found[3]), found[4] or ""
    if is_transposed := problem.primitive == "deconvolution" or (not rest and small > large):
        large, small = small, large
    step = int(found[5]) if rest else max(large // max(small, 1), 1)
    wanted = draws.pick(axis, _SIZES)
    if (moved := large + (wanted - small) * step) > 0:
        large, small = moved, wanted
    first, second = (small, large) if is_transposed else (large, small)
    return f"i{axis}{first}o{axis}{second}{rest}"


def _other_dims(problem: Problem, draws: Draws) -> str:
    """Change one axis in each tensor that has the first one's size there: 2x8:2x1 to 5x8:5x1."""
    shapes = [shape.split("x") for shape in problem.problem.split(":")]
    axes = range(len(shapes[0]) - (problem.primitive == "matmul"))
    axis, size = draws.pick("axis", axes or [0]), str(draws.pick("size", _SIZES))
    if problem.primitive == "matmul" and axis == len(shapes[0]) - 2:
        changing = shapes[:1]
    else:
        changing = [shape for shape in shapes if shape[axis : axis + 1] == [shapes[0][axis]]]
    for shape in changing:
        shape[axis] = size
    return ":".join("x".join(shape) for shape in shapes)
