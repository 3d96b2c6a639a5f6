"""Verbose lines, written by hand or seeded."""

import random
from functools import partial

from onednn_config.verify.against import generator
from onednn_config.verify.against.draws import drawn
from onednn_config.verify.against.parts import Space
from onednn_config.verify.against.report import log_line

PREFIX = "onednn_verbose,v1,primitive,exec,cpu"


def md(name, tag, dtype="f32"):
    return (
        f"{name}:{dtype}:a:blocked:ab::f0" if tag == "any" else f"{name}:{dtype}::blocked:{tag}::f0"
    )


def line(kind, tensors, problem, *, prop="undef", attributes="", aux="", implementation="ref:any"):
    fields = (kind, implementation, prop, " ".join(tensors), attributes, aux, problem)
    return f"{PREFIX},{','.join(fields)},0.1\n"


def seeded(seed, count, *primitives, **space):
    """`count` lines for each primitive, as `verify --against` makes them."""
    chance = random.Random(seed)
    makers = [partial(generator.problem_in, Space((name,), **space)) for name in primitives]
    return [f"{log_line(drawn(each, chance).problem)}\n" for each in makers for _ in range(count)]
