"""Steps that hold a library's layout table and zero padding to what the layouts' names say."""

import ctypes
import itertools
import random
import re
from functools import partial
from pathlib import Path

from onednn_config.verify.loader.capi import Api
from onednn_config.verify.loader.child import Step
from onednn_config.verify.loader.primitives import Engine
from onednn_config.verify.trials import descriptors
from onednn_config.verify.trials.notation import Spec

WIDTHS = {"s8": 1, "f16": 2, "s32": 4}


def steps(job):
    engine = Engine(Api(Path(job["library"]), Path(job["include"])), "cpu")
    names = (name.removeprefix("dnnl_") for name in engine.api.headers.constants)
    tags = [name for name in names if axes(name)]
    small = [tag for tag in tags if not tag.islower() and axes(tag) <= 4]
    found = [Step(tag, partial(_named, engine, tag)) for tag in tags]
    return found + [Step(f"pad {tag}", partial(_padded, engine, tag)) for tag in small]


def axes(tag):
    letters = re.fullmatch(r"([a-lA-L]+)(\d+[a-l])*", tag)
    is_tag = letters and sorted(letters[1].lower()) == [*"abcdefghijkl"[: len(letters[1])]]
    return len(letters[1]) if is_tag else 0


def _named(engine, tag):
    """Upstream has a second reader of layouts, which goes by their spelling."""
    spec = Spec(dims=(3, 5, 2, 7, *[2] * 8)[: axes(tag)], tag=tag)
    tagged, spelled = engine.tagged(spec.dims, "f32", tag), descriptors._spelled(engine, spec)
    return "ok" if tagged.layout == spelled.layout else "failed", "", ""


def _padded(engine, tag):
    rng = random.Random(tag)
    dims, dtype = [rng.randint(1, 9) for _ in range(axes(tag))], rng.choice(sorted(WIDTHS))
    memory, width = engine.memory(engine.tagged(dims, dtype, tag)), WIDTHS[dtype]
    wanted = bytearray(memory.descriptor.size)
    along = (memory.descriptor.layout.offsets(axis, size) for axis, size in enumerate(dims))
    for at in map(sum, itertools.product(*along)):
        wanted[at * width : (at + 1) * width] = b"\xff" * width
    pad = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    with memory.mapped() as view:
        view[:] = b"\xff" * len(view)
        pad(engine.api.address("dnnl_impl_zero_pad"))(memory.handle, engine.stream)
        return "ok" if view == wanted else "failed", "", ""
