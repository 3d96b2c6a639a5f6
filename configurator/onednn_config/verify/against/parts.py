"""The choices that the random problems of several primitives have in common."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from onednn_config.selection.model import Problem
from onednn_config.upstream import post_ops
from onednn_config.verify.against.draws import Draws

_CHANNELS = (1, 2, 3, 4, 7, 8, 12, 16, 17, 24, 32, 33, 48, 64, 80)
"""On and beside the widths of the vectors, since a tail takes other code than a full vector."""
_MANY_CHANNELS = (*_CHANNELS, 96, 128, 256, 384, 512, 1000, 1024, 2048)
_LENGTHS, _GREAT_LENGTHS = (1, 2, 3, 4, 5, 7, 9), (1, 2, 3, 5, 7, 14, 17, 28, 56, 112)
LAYOUTS = ("ab{}", "a{}b", "aB{}8b", "aB{}16b")
"""Channels first, channels last, and in blocks. The spatial axes go in place of the braces."""
BYTES = ("s8", "u8")
_FLOATS = (*("bf16", "f16") * 3, "f8_e5m2", "f8_e4m3", "f64")
_POST_OPS = (
    *("eltwise_relu", "eltwise_tanh", "eltwise_swish:1", "eltwise_gelu_erf", "eltwise_gelu_tanh"),
    *("eltwise_linear:0.5:1", "eltwise_clip:-0.5:2", "eltwise_hardswish:0.2:0.5"),
    *("eltwise_logistic", "eltwise_elu:1", "binary_add:f32:0", "binary_mul:f32:2", "prelu:2"),
)


@dataclass(frozen=True)
class Space:
    """The problems that a library is meant to serve."""

    primitives: tuple[str, ...]
    dtypes: tuple[str, ...] = ("f32",)
    cut_post_ops: tuple[str, ...] = ()
    trains: bool = False
    engine: str = "cpu"
    is_large: bool = False
    """With the sizes of real models, for where only picks are compared."""


def tensor(name: str, tag: str, dtype: str = "f32") -> str:
    return f"{name}:{dtype}:a:any:any::f0" if tag == "any" else f"{name}:{dtype}::blocked:{tag}::f0"


def by(*dims: int) -> str:
    return "x".join(map(str, dims))


class Parts:
    """The choices that several primitives have, and the problem that they add up to."""

    def __init__(self, space: Space, draws: Draws, primitive: str) -> None:
        self.space, self.draws, self.primitive = space, draws, primitive
        self.prop_kind = "undef"
        self.attributes: list[str] = []

    def problem(self, tensors: Iterable[str], sizes: str, auxiliary: str = "") -> Problem:
        fields = (self.prop_kind, " ".join(tensors), " ".join(self.attributes), auxiliary, sizes)
        return Problem(self.space.engine, self.primitive, "", *fields, False, 1, None)

    def choose_direction(self, *backward: str) -> None:
        others = (backward or ("backward_data",)) * self.space.trains
        self.prop_kind = self.draws.pick("pass", ("forward_inference", "forward_training", *others))

    @property
    def is_forward(self) -> bool:
        return not self.prop_kind.startswith("backward")

    def kept(self, *dtypes: str) -> list[str]:
        return [name for name in dtypes if name == "f32" or name in self.space.dtypes]

    def served(self, spelled: Iterable[str]) -> list[str]:
        """Those of these post-ops or eltwise algorithms that the library has."""
        cut = self.space.cut_post_ops
        return [each for each in spelled if post_ops.name_of(each.partition(":")[0]) not in cut]

    def dtype(self, name: str = "type", integers: Sequence[str] = BYTES) -> str:
        """f32 is the most common, since every CPU computes it. Gradients are never integers."""
        whole = self.kept(*integers) * 4 * self.is_forward
        return self.draws.pick(name, ["f32"] * 16 + whole + self.kept(*_FLOATS))

    def result_type(self, source: str) -> str:
        return self.dtype("result type") if self.draws.one_in("converts", 4) else source

    def channels(self, name: str) -> int:
        return self.draws.pick(name, _MANY_CHANNELS if self.space.is_large else _CHANNELS)

    def length(self, name: str) -> int:
        return self.draws.pick(name, _GREAT_LENGTHS if self.space.is_large else _LENGTHS)

    def batch(self) -> int:
        return self.draws.pick("batch", (1, 2, 3, 8, 32) if self.space.is_large else (1, 2, 3))

    def axes(self, least: int = 0) -> str:
        return self.draws.pick("axes", ("", "w", "hw", "hw", "hw", "dhw")[least:])

    def lengths(self, axes: str) -> list[int]:
        # Three long axes would pass the limit on a tensor's size.
        return [min(self.length(axis), 4 if axis == "d" else 112) for axis in axes]

    def dims(self) -> list[int]:
        return [self.batch(), self.channels("channels"), *self.lengths(self.axes())]

    def layout(self, rank: int, name: str = "layout", free: int = 0) -> str:
        """`free` says how often, beside each fixed layout, the choice is left to the library."""
        return self.draws.pick(name, (*["any"] * free, *LAYOUTS)).format("cde"[: rank - 2])

    def image(self, dims: Sequence[int]) -> str:
        spatial = zip("dhw"[5 - len(dims) :], dims[2:], strict=True)
        return f"mb{dims[0]}ic{dims[1]}" + "".join(f"i{axis}{size}" for axis, size in spatial)

    def broadcast(self, dims: Sequence[int]) -> list[int]:
        return [self.draws.pick(f"spread {axis}", (size, 1)) for axis, size in enumerate(dims)]

    def window(self, axes: str, *, is_transposed: bool = False, is_dilated: bool = True) -> str:
        draws = self.draws
        kernel = draws.pick("kernel", (1, 1, 2, 3, 3, 3, 5, 7)[: 6 if axes == "dhw" else 8])
        stride = draws.pick("stride", (1, 1, 2))
        gap = int(is_dilated and kernel > 1 and draws.one_in("dilated", 6))
        pad = draws.pick("padding", (0, kernel // 2))
        parts = []
        for axis, small in zip(axes, self.lengths(axes), strict=True):
            reach = (kernel - 1) * (gap + 1) + 1
            small += (small - 1) * stride + reach <= 2 * pad
            large = (small - 1) * stride + reach - 2 * pad
            sizes = (small, large) if is_transposed else (large, small)
            named = zip("ioksdp", (*sizes, kernel, stride, gap, pad), strict=True)
            parts.append("".join(f"{letter}{axis}{size}" for letter, size in named))
        return "_".join(parts)

    def add_post_ops(self, *, sums: bool = False) -> None:
        count = self.draws.pick("post-ops", (0, 0, 0, 1, 1, 2)) * self.is_forward
        served = self.served(_POST_OPS)
        chain = [self.draws.pick(f"post-op {index}", served) for index in range(count)]
        if sums and self.is_forward and self.draws.one_in("sum", 5):
            chain.insert(0, self.draws.pick("sum's scale", ("sum", "sum:0.5")))
        self.attributes += [f"attr-post-ops:{'+'.join(chain)}"] * bool(chain)

    def add_quantization(self, kind: str, **masks: Sequence[int]) -> None:
        """`masks` has, for each tensor that may take `kind`, the sets of axes that it can go by."""
        chosen = {name: self.draws.pick(f"{name} {kind}", (None, *masks[name])) for name in masks}
        if items := [f"{name}:{mask}" for name, mask in chosen.items() if mask is not None]:
            self.attributes.append(f"attr-{kind}:{'+'.join(items)}")

    def product_types(self, output_channels: int, *, shifts: bool = True) -> tuple[str, str, str]:
        """Of the source, the weights and the result. Their attributes are added too."""
        src = self.dtype()
        if src in BYTES:
            self.add_quantization("scales", src0=[0], wei=[0, output_channels], dst=[0])
            if shifts and self.draws.one_in("shifted", 3):
                self.add_quantization("zero-points", src0=[0], dst=[0])
            return src, "s8", self.draws.pick("result", self.kept("f32", "s32", *BYTES, "bf16"))
        if src == "f32" and self.draws.one_in("math mode", 8):
            self.attributes.append("attr-fpmath:bf16")
        return src, src, self.draws.pick("result", (src, src, "f32")[: 2 + self.is_forward])
