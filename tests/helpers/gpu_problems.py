"""Seeded problems that spread over the GPU's catalogs and cost models, and a probe for them."""

import random
from functools import partial
from pathlib import Path

from onednn_config.selection.model import Problem
from onednn_config.verify import attention
from onednn_config.verify.loader import gpus
from onednn_config.verify.loader.capi import Api, RefusedError
from onednn_config.verify.loader.child import Step
from onednn_config.verify.loader.primitives import Engine
from onednn_config.verify.trials import descriptors
from onednn_config.verify.trials.recipes import recipe_of
from replay_lines import line, md, seeded

_MATMUL_TYPES = (
    *[("f32", "f32", "f32", "")] * 2,
    *[("f16", "f16", "f16", ""), ("bf16", "bf16", "bf16", "")] * 3,
    *(("f32", "f32", "f32", f"attr-fpmath:{mode}") for mode in ("tf32", "bf16", "f16")),
    *(("u8", "s8", "s32", ""), ("s8", "s8", "f32", ""), ("u8", "s8", "f16", "")),
    *(("f16", weights, "f16", "attr-fpmath:f16:true") for weights in ("s8", "u4", "s4")),
    ("bf16", "u8", "bf16", "attr-fpmath:bf16:true"),
    ("s8", "u4", "f16", ""),
    ("f64", "f64", "f64", ""),
    ("f8_e5m2", "f8_e5m2", "f16", ""),
    ("f8_e4m3", "f8_e4m3", "bf16", ""),
)
_CONVOLUTION_TYPES = (("f32",) * 3, ("f16",) * 3, ("bf16",) * 3, ("u8", "s8", "u8"))
_SIZES = (1, 3, 8, 16, 33, 64, 100, 128, 384, 768, 1024, 2048, 4096, 11008)
_OTHERS = ("softmax", "eltwise", "binary", "pooling", "reduction", "reorder", "concat")


def _matmul(pick):
    *types, attributes = pick(_MATMUL_TYPES)
    m, k, n, batch = pick(_SIZES), pick(_SIZES[2:]), pick(_SIZES[2:]), pick([0, 0, 0, 2])
    plain, turned = ("abc", "acb") if batch else ("ab", "ba")
    tags = pick([plain, plain, turned, "any"]), pick([plain, turned, "any"]), plain
    tensors = map(md, ("src", "wei", "dst"), tags, types)
    lead = f"{batch}x" * bool(batch)
    return line("matmul", tensors, f"{lead}{m}x{k}:{lead}{k}x{n}", attributes=attributes)


def _convolution(pick):
    kind = pick(["convolution"] * 4 + ["deconvolution"])
    ic, oc, size, k = (
        pick([3, 32, 64, 96, 256]),
        pick([16, 64, 512]),
        pick([7, 28, 56]),
        pick([1, 3]),
    )
    groups, tag = pick([""] * 3 + [f"g{oc}"]), pick(["any", "acdb"])
    tensors = map(md, ("src", "wei", "dst"), (tag, "any", tag), pick(_CONVOLUTION_TYPES))
    window = "_".join(f"i{x}{size}o{x}{size}k{x}{k}s{x}1d{x}0p{x}{k // 2}" for x in "hw")
    shape = f"mb{pick([1, 8, 32])}_{groups}ic{oc if groups else ic}oc{oc}_{window}"
    return line(kind, tensors, shape, prop="forward_inference", aux=f"alg:{kind}_direct")


def log(seed):
    """300 lines."""
    pick = random.Random(seed).choice
    lines = [_matmul(pick) for _ in range(210)] + [_convolution(pick) for _ in range(76)]
    lines += seeded(seed, 2, *_OTHERS)
    return "".join(lines).replace(",exec,cpu,", ",exec,gpu,")


ATTENTION = [(1, 2, 128, 64), (2, 4, 384, 32), (1, 8, 1024, 128), (1, 2, 77, 80)]


def steps(job):
    """Each finding has an implementation's name, and the checksums of its kernels as its detail."""
    api = Api(Path(job["library"]), Path(job["include"]))
    api.call("set_primitive_cache_capacity", 0)
    made = {str(each): partial(_primitive, Problem(**each)) for each in job["problems"]}
    made |= {f"attention {shape}": partial(_attention, shape) for shape in job["attention"]}
    engine = Engine(api, "gpu")
    gpus.takes_generated_kernels(api)  # So that no problem is charged with the trial kernel.
    return [Step(name, partial(_kernels, engine, make)) for name, make in made.items()]


def _primitive(problem, engine):
    primitive = descriptors.either(engine, recipe_of(problem))
    primitive.create()
    return primitive.implementation


def _attention(shape, engine):
    tensors = attention._logical_tensors(engine.api, attention._shapes(*shape), "f16")
    attention._compile(engine, tensors)
    return "graph"


def _kernels(engine, make):
    with gpus.kernels_made(engine.api) as kernels:
        try:
            implementation = make(engine)
        except RefusedError as error:
            return error.status, "", ""
    return "ok", " ".join(f"{name}:{digest[:16]}" for name, digest in kernels), implementation
