"""Read the fields of a verbose line: memory descriptors, attributes and sizes."""

import math
import re
from dataclasses import dataclass, field

from onednn_config.upstream import catalog

Dims = tuple[int, ...]

_DTYPE = "|".join([*(dtype.name for dtype in catalog.DTYPES), "undef"])
_MEMORY = re.compile(
    rf"(?P<name>[a-z_]+?)[_:](?P<dtype>{_DTYPE}):(?P<flags>[apo0]*):(?P<kind>\w+):(?P<tag>[\w*]*)"
    r"(?::(?P<strides>[0-9x]*))?:(?P<extra>f[0-9]+(?::[\w.]+?)*)?(?:_mask(?P<mask>[0-9]+))?"
)
_ON_HOST = "host_scalar"
_ARGUMENTS = {"src": "src", "src0": "src", "src1": "src_1", "wei": "weights", "dst": "dst"}


class UnreadableError(Exception):
    """The line does not say enough to rebuild the problem, or says something unknown."""


@dataclass(frozen=True)
class Spec:
    """A tensor as the log shows it."""

    dtype: str = "f32"
    dims: Dims = ()
    tag: str = ""
    """Empty for row-major."""
    free: bool = False
    """The program left the layout to the library."""
    opaque: bool = False
    strides: Dims = ()
    extra: dict[str, float] = field(default_factory=dict)
    """What follows int8 weights in their buffer: flags f, masks s8m and zpm, and the scale sa."""
    mask: int = 0
    """The axes that a matmul's bias has."""
    runtime: int = 0
    """The axes whose size was given only when it ran."""
    on_host: bool = False
    """A host scalar: one number that is passed by value, and lies in no engine's memory."""


@dataclass(frozen=True)
class Quantization:
    """The scales or the zero points of one tensor."""

    mask: int
    dtype: str
    groups: Dims
    on_host: bool = False


@dataclass(frozen=True)
class Attributes:
    modes: dict[str, list[str]]
    scales: dict[str, Quantization]
    zero_points: dict[str, Quantization]
    post_ops: list[list[str]]
    rnn_data: tuple[float, float]
    """The scale and shift of an 8-bit rnn's data."""


def dims(text: str) -> Dims:
    """Sizes as in 2x3x4."""
    if not re.fullmatch(r"[0-9]{1,12}(x[0-9]{1,12}){0,11}", text):
        raise UnreadableError(f"{text[:40]!r} does not give every size")
    return tuple(map(int, text.split("x")))


def sizes(text: str) -> dict[str, int]:
    """Sizes as in mb2_ic3oc4."""
    return {name: int(size) for name, size in re.findall(r"([a-z]+)(-?[0-9]{1,12})", text)}


def words(text: str) -> dict[str, str]:
    """Settings as in 'alg:eltwise_relu alpha:0'."""
    return {name: value for name, _, value in (word.partition(":") for word in text.split())}


def masked(full: Dims, mask: int) -> Dims:
    return tuple(size if mask >> axis & 1 else 1 for axis, size in enumerate(full))


def memory(text: str) -> list[tuple[str, Spec]]:
    """The tensors of a line, in order, without their sizes and without absent ones."""
    found = []
    for word in text.split():
        if re.match(r"\w+?[_:]undef:", word):
            continue
        if not (match := _MEMORY.fullmatch(word)):
            raise UnreadableError(f"cannot read the memory descriptor {word[:60]}")
        extra = re.findall(r"(?:^|:)(s8m|[a-z]+)([0-9.]+)", match["extra"] or "")
        spec = Spec(
            dtype=match["dtype"],
            tag=match["tag"],
            free="a" in match["flags"] or match["kind"] == "any",
            opaque=match["kind"] != "blocked",
            strides=dims(match["strides"]) if match["strides"] else (),
            extra={name: float(value) for name, value in extra if (name, value) != ("f", "0")},
            mask=int(match["mask"] or 0),
        )
        found.append((match["name"], spec))
    return found


def attributes(text: str) -> Attributes:
    said = {name.removeprefix("attr-"): value for name, value in words(text).items()}
    return Attributes(
        scales=_quantizations(said.pop("scales", ""), "f32"),
        zero_points=_quantizations(said.pop("zero-points", ""), "s32"),
        post_ops=[item.split(":") for item in _items(said.pop("post-ops", ""))],
        rnn_data=_scale_and_shift(said.pop("rnn_data_qparams", "1:0")),
        modes={name: value.split(":") for name, value in said.items()},
    )


def _scale_and_shift(text: str) -> tuple[float, float]:
    scale, shift = map(float, text.removesuffix(";").split(":"))
    if not (0 < scale < math.inf and math.isfinite(shift)):
        raise UnreadableError(f"an rnn cannot have the scale and shift {text[:40]}")
    return scale, shift


def _items(text: str) -> list[str]:
    # A plus before a digit belongs to a number, as in 1e+06.
    return [item for item in re.split(r"\+(?![0-9])", text) if item]


def _quantizations(text: str, usual: str) -> dict[str, Quantization]:
    found = {}
    for item in _items(text):
        match = re.fullmatch(rf"(\w+):([0-9]+)(?::({_DTYPE}))?(?::([0-9x]+))?(:{_ON_HOST})?", item)
        if not match or not (match[1] in _ARGUMENTS or match[1].startswith("msrc")):
            raise UnreadableError(f"the scale or zero point {item[:40]} is not supported")
        name = _ARGUMENTS.get(match[1]) or f"multiple_src:{int(match[1][4:])}"
        groups = dims(match[4]) if match[4] else ()
        found[name] = Quantization(int(match[2]), match[3] or usual, groups, bool(match[5]))
    return found
