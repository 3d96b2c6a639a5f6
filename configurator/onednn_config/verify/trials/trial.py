"""Set a recipe up on a library with sample data, run it, and judge its numbers."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from onednn_config.verify.loader.primitives import Engine, Memory, Primitive
from onednn_config.verify.trials import (
    arrays,
    descriptors,
    pointwise,
    quantized_rnn,
    references,
    samples,
)
from onednn_config.verify.trials.arrays import Array
from onednn_config.verify.trials.notation import UnreadableError
from onednn_config.verify.trials.recipes import Recipe

MAX_BYTES = 1 << 32
_MOMENTS = ("mean", "variance")
_IN_PLACE = ("eltwise", "softmax", "binary", "sum", "_normalization")
"""How the names end of the primitives whose result may take the place of their first source."""
_NUDGE = 1e-8
"""Relative, and below single precision's rounding, so that it crosses no kink and breaks no tie."""


def disagreement(
    got: Array, wanted: Array, dtype: str, tolerance: float, spare: float = 0, floor: float = 0
) -> str:
    """What is wrong with `got`, if more than a `spare` share of it is off by over `floor`."""
    defined = np.isfinite(wanted)
    wanted = np.clip(np.where(defined, wanted, 0), *arrays.limits(dtype))
    typical = math.sqrt(np.mean(wanted * wanted))
    allowed = np.maximum((tolerance + arrays.precision(dtype)) * (np.abs(wanted) + typical), floor)
    wrong = defined & ~(np.abs(got - wanted) <= allowed + 0.5 * arrays.is_integer(dtype))
    if wrong.sum() <= spare * wrong.size:
        return ""
    first = int(wrong.argmax())
    return (
        f"{wrong.sum()} of {wrong.size} numbers differ; "
        f"element {first} is {got.flat[first]:.6g}, not {wanted.flat[first]:.6g}"
    )


def _excuse(recipe: Recipe, name: str) -> str:
    """Why even stock oneDNN misses the exact gradient of this input, or ''."""
    own_statistics = "use_global_stats" not in recipe.flags
    if recipe.primitive == "group_normalization" and name == "src" and own_statistics:
        return "it ran, but oneDNN's group normalization does not give the exact gradient of src"
    return ""


class Trial:
    """One problem, ready to `run`."""

    def __init__(self, engine: Engine, recipe: Recipe) -> None:
        self.engine, self.recipe = engine, recipe
        self.primitive = forward = descriptors.forward(engine, recipe)
        if recipe.backward:
            self.primitive = descriptors.backward(engine, recipe, forward)
        self._random = np.random.default_rng(0)
        self._specs = samples.specs(recipe) | recipe.outputs
        self.given = {
            name: samples.sample(recipe, name, spec, self._random)
            for name, spec in samples.specs(recipe).items()
        }
        self.memories = self._prepare_backward(forward) if recipe.backward else self._load(forward)
        self.run = self.primitive.bind(self.memories)

    def _load(
        self, primitive: Primitive, known: Mapping[str, Array] = {}, more: Iterable[str] = ()
    ) -> dict[str, Memory]:
        """Memory for each tensor that `primitive` takes, filled where the values are known."""
        memories = {}
        for name in (*self._specs, *more, "workspace", "scratchpad"):
            spec = self._specs.get(name)
            if spec and spec.on_host:
                memories[name] = arrays.host_scalar(
                    self.engine, descriptors.descriptor(self.engine, spec), self.given[name]
                )
                continue
            is_unlisted = name.startswith("attr_") or name.endswith(("|weights", "|src_2"))
            if spec and (spec.runtime or is_unlisted):
                if name.startswith("attr_") and math.prod(spec.dims) == max(spec.dims):
                    spec = replace(spec, dims=(max(spec.dims),))  # binary takes only a vector.
                layout = descriptors.descriptor(self.engine, replace(spec, runtime=0, free=False))
            elif chosen := primitive.descriptor(name):
                layout = chosen
            else:
                continue
            if layout.size > MAX_BYTES:
                raise UnreadableError(f"a tensor takes over {MAX_BYTES:,} bytes")
            memories[name] = self.engine.memory(layout)
            if (values := known.get(name, self.given.get(name))) is None:
                continue
            if name.startswith("weights"):
                arrays.write_weights(self.engine, memories[name], values)
            else:
                arrays.write(memories[name], values)
            if spec and spec.strides and name in self.given:
                self.given[name] = arrays.read(memories[name])  # Its elements may overlap.
        return memories

    def _prepare_backward(self, forward: Primitive) -> dict[str, Memory]:
        recipe = self.recipe
        self._pulls = {
            f"diff_{name}": arrays.rounded(self._random.uniform(-1, 1, spec.dims), layout.dtype)
            for name, spec in recipe.outputs.items()
            if name not in _MOMENTS and (layout := self.primitive.descriptor(f"diff_{name}"))
        }
        unwanted = (*_MOMENTS, *(("scale", "shift") if recipe.prop_kind == "backward_data" else ()))
        gradients = [f"diff_{name}" for name in recipe.inputs if name not in unwanted]
        known = references.results(recipe, self.given) | self._pulls
        memories = self._load(self.primitive, known, (*self._pulls, *gradients))
        if recipe.primitive == "batch_normalization":
            memories.pop("shift", None)  # It describes this argument, yet refuses to take it.
        if "workspace" in memories:
            earlier = self._load(forward)
            forward.bind(earlier)()
            memories["workspace"] = earlier["workspace"]
        return memories

    @property
    def _tolerance(self) -> float:
        """Kernels may round what lies between input and result to their coarsest input type."""
        types = [spec.dtype for spec in self.recipe.inputs.values()]
        if {"fpmath", "acc-mode", "acc"} & self.recipe.attributes.modes.keys():
            types.append("bf16")
        coarsest = min(max(map(arrays.precision, types)), arrays.BF16_PRECISION)
        return max(4 * coarsest, 2e-4)

    def check(self, tolerance: float = 0) -> str:
        """Run it, and again in place where oneDNN allows that. Gives what went wrong, or ''."""
        self.run()
        if fault := self._overrun() or self.fault(tolerance):
            return fault
        source, result = ("diff_dst", "diff_src") if self.recipe.backward else ("src", "dst")
        source = "multiple_src:0" if self.recipe.primitive == "sum" else source
        if not self._can_run_in_place(source, result):
            return ""
        apart = arrays.read(self.memories[result])
        self.memories[result] = self.memories[source]
        self.primitive.bind(self.memories)()
        is_the_same = np.array_equal(apart, arrays.read(self.memories[result]), equal_nan=True)
        fault = self._overrun() or ("" if is_the_same else self.fault(tolerance))
        return fault and f"in place, {fault}"

    def _can_run_in_place(self, source: str, result: str) -> bool:
        # A sum post-op reads what the result held before, and that would now be the source.
        return (
            self.recipe.primitive.endswith(_IN_PLACE)
            and "dst" not in self.given
            and self.memories[source].descriptor.equals(self.memories[result].descriptor)
        )

    def _overrun(self) -> str:
        sides = ((name, memory.overrun_side()) for name, memory in self.memories.items())
        return next((f"it wrote to the bytes {side} {name}" for name, side in sides if side), "")

    def fault(self, tolerance: float = 0) -> str:
        """What is wrong with one run's results, or ''. By default its types set the tolerance."""
        if self.recipe.backward:
            return self._gradient_fault()
        post_ops = {kind for kind, *_ in self.recipe.attributes.post_ops}
        spare = 0.02 if post_ops & pointwise.STEPPED else 0
        has_activation = any(
            each.startswith("eltwise") for each in {self.recipe.primitive, *post_ops}
        )
        floor = pointwise.ACTIVATION_ERROR if has_activation else 0
        for name, wanted in references.results(self.recipe, self.given).items():
            got, dtype = arrays.read(self.memories[name]), self.recipe.outputs[name].dtype
            if rnn := quantized_rnn.of(self.recipe):
                floor = rnn.allowed_error(name)
            wrong = disagreement(
                got.reshape(wanted.shape), wanted, dtype, tolerance or self._tolerance, spare, floor
            )
            if wrong := wrong or self._compensation_fault(name, got):
                return f"{name}: {wrong}"
        return ""

    def _compensation_fault(self, name: str, weights: Array) -> str:
        """Reordered int8 weights may be followed by their sums, for signed or shifted sources."""
        memory, extra = self.memories[name], self.recipe.outputs[name].extra
        sums = []
        for key, factor in (("s8m", -128), ("zpm", -1)):
            if key in extra:
                sizes = zip(memory.descriptor.padded_dims, weights.shape, strict=True)
                padded = np.pad(weights, [(0, full - size) for full, size in sizes])
                axes = (axis for axis in range(weights.ndim) if not int(extra[key]) >> axis & 1)
                sums.append(factor * padded.sum(tuple(axes)).ravel())
        if not sums:
            return ""
        wanted = np.concatenate(sums)
        with memory.mapped() as data:
            got = np.frombuffer(data[-4 * wanted.size :], np.int32).copy()
        return "" if np.array_equal(got, wanted) else "the compensation after the weights is wrong"

    def _gradient_fault(self) -> str:
        """A gradient must predict how the forward reference moves when its input is nudged."""
        if "augru_attention" in self.recipe.inputs:
            raise UnreadableError(
                "it ran, but oneDNN's AUGRU backward pass is not the exact gradient to compare with"
            )
        names = [name for name in self.recipe.inputs if f"diff_{name}" in self.memories]
        if not names:
            raise UnreadableError("the primitive gives no gradient to check")
        for name in sorted(names, key="src".__eq__):  # Last, so that `_excuse` hides no other.
            memory = self.memories[f"diff_{name}"]
            gradient = arrays.read(memory).reshape(self.given[name].shape)
            tolerance = 2 * max(self._tolerance, arrays.precision(memory.descriptor.dtype))
            for _ in range(2):
                way = self.given[name] * self._random.uniform(-1, 1, gradient.shape)
                ahead, behind = (
                    references.results(self.recipe, self.given | {name: self.given[name] + step})
                    for step in (_NUDGE * way, -_NUDGE * way)
                )
                slope = sum(
                    np.sum(pull * (ahead[of := key.removeprefix("diff_")] - behind[of]))
                    for key, pull in self._pulls.items()
                ) / (2 * _NUDGE)
                terms = gradient * way
                if not abs(terms.sum() - slope) <= tolerance * np.linalg.norm(terms) + 1e-6:
                    if excuse := _excuse(self.recipe, name):
                        raise UnreadableError(excuse)
                    return f"diff_{name} gives a slope of {terms.sum():.6g}, not {slope:.6g}"
        return ""
