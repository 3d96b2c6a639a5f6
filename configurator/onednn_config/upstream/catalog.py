"""Descriptions and short names of what oneDNN can select, and what needs what.

Which of them a release has is not said here: `releases` has that, as read from each tree.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from onednn_config.util.errors import InputError, unknown_name

Version = tuple[int, int]
Engine = Literal["cpu", "gpu"]

DEFAULT_RELEASE = "3.7.2"
OLDEST: Version = (3, 3)
_UNDESCRIBED = "new in this source, so none of its code is trimmed"


def parse_version(release: str) -> Version:
    """The (major, minor) of a release such as '3.7.2'."""
    match = re.fullmatch(r"([0-9]{1,3})\.([0-9]{1,3})(\.[0-9]{1,3})?", release)
    if not match:
        raise InputError(
            f"{release[:80]!r} is not a oneDNN version", f"Write it as in {DEFAULT_RELEASE}."
        )
    return int(match[1]), int(match[2])


def show_version(version: Version) -> str:
    return f"{version[0]}.{version[1]}"


@dataclass(frozen=True, kw_only=True)
class Choice:
    name: str
    summary: str
    aliases: tuple[str, ...] = ()
    fact: str = ""
    """The field of a `Release` that says whether a release has it. Empty if every one does."""
    spelled: str = ""
    """How that field names it, if not by `name`."""

    @property
    def label(self) -> str:
        """What messages call it."""
        return self.name


@dataclass(frozen=True, kw_only=True)
class Primitive(Choice):
    fact: str = "primitives"
    group: str
    passes: str = "forward and backward"
    graph_only: bool = False
    """No public header and no CPU list: programs reach it through the Graph API."""

    @property
    def define(self) -> str:
        return f"BUILD_{self.name.upper()}"


@dataclass(frozen=True, kw_only=True)
class Isa(Choice):
    title: str

    @property
    def label(self) -> str:
        return f"{self.title} GEMM kernels" if self.fact == "gemm_isas" else self.title

    @property
    def define(self) -> str:
        return f"BUILD_{'GEMM_' * (self.fact == 'gemm_isas')}{self.name.upper()}"


@dataclass(frozen=True, kw_only=True)
class Runtime(Choice):
    @property
    def cmake(self) -> str:
        return self.spelled


_C = TypeVar("_C", bound=Choice)


def _of(fact: str, *choices: _C) -> tuple[_C, ...]:
    return tuple(replace(choice, fact=fact) for choice in choices)


_FORWARD = "forward only"
_COMPUTE, _NORMS, _POINTS, _DATA, _FUSED = (
    "Compute",
    "Normalization",
    "Activation and pooling",
    "Data movement",
    "Fused",
)

# fmt: off
PRIMITIVES = (
    Primitive(name="convolution", group=_COMPUTE, aliases=("conv",),
              summary="1D, 2D and 3D convolution, grouped and depthwise too"),
    Primitive(name="deconvolution", group=_COMPUTE,
              aliases=("deconv", "conv_transpose"), summary="transposed convolution"),
    Primitive(name="matmul", group=_COMPUTE, passes=_FORWARD,
              summary="matrix multiplication, batched and quantized too"),
    Primitive(name="inner_product", group=_COMPUTE, aliases=("ip", "linear"),
              summary="a fully connected layer"),
    Primitive(name="rnn", group=_COMPUTE, aliases=("lstm", "gru"),
              summary="recurrent layers: plain, LSTM, GRU and AUGRU"),
    Primitive(name="batch_normalization", group=_NORMS,
              aliases=("bnorm", "batchnorm"), summary="normalizes each channel over the batch"),
    Primitive(name="layer_normalization", group=_NORMS,
              aliases=("lnorm", "layernorm"), summary="normalizes over the last dimension"),
    Primitive(name="group_normalization", group=_NORMS,
              aliases=("gnorm", "groupnorm"),
              summary="normalizes groups of channels"),
    Primitive(name="lrn", group=_NORMS,
              summary="local response normalization"),
    Primitive(name="softmax", group=_NORMS, aliases=("logsoftmax",),
              summary="softmax and log-softmax along an axis"),
    Primitive(name="eltwise", group=_POINTS,
              summary="ReLU, GELU and other activations; post-ops work without it"),
    Primitive(name="binary", group=_POINTS, passes=_FORWARD,
              summary="arithmetic on two tensors; post-ops work without it"),
    Primitive(name="prelu", group=_POINTS,
              summary="ReLU with a learned slope"),
    Primitive(name="pooling", group=_POINTS, aliases=("pool",),
              summary="max and average pooling"),
    Primitive(name="reduction", group=_POINTS, passes=_FORWARD,
              aliases=("reduce",), summary="sum, mean, max or norm along dimensions"),
    Primitive(name="resampling", group=_POINTS, aliases=("resize",),
              summary="nearest and linear interpolation"),
    Primitive(name="reorder", group=_DATA, passes=_FORWARD,
              summary="converts layouts and data types; nearly every program uses it"),
    Primitive(name="concat", group=_DATA, passes=_FORWARD,
              summary="joins tensors along an axis"),
    Primitive(name="sum", group=_DATA, passes=_FORWARD,
              summary="a weighted sum of tensors"),
    Primitive(name="shuffle", group=_DATA,
              summary="shuffles channels between groups"),
    Primitive(name="sdpa", group=_FUSED, aliases=("attention",),
              passes="forward; backward on a GPU from 3.12", graph_only=True,
              summary="scaled dot-product attention"),
    Primitive(name="gated_mlp", group=_FUSED, aliases=("mlp",),
              passes=_FORWARD, graph_only=True,
              summary="the gated feed-forward block of a transformer"),
)

GPU_ISAS = _of(
    "gpu_isas",
    Isa(name="gen9", title="Gen9", summary="Skylake to Comet Lake"),
    Isa(name="gen11", title="Gen11", summary="Ice Lake"),
    Isa(name="xelp", title="XeLP", aliases=("gen12lp",),
        summary="Tiger Lake to Raptor Lake, Iris Xe"),
    Isa(name="xehp", title="XeHP", summary="Arctic Sound"),
    Isa(name="xehpg", title="XeHPG", summary="Arc A-series, Flex, Meteor Lake"),
    Isa(name="xehpc", title="XeHPC", summary="Data Center GPU Max"),
    Isa(name="xe2", title="Xe2", summary="Lunar Lake, Battlemage"),
    Isa(name="xe3", title="Xe3", summary="Panther Lake, Nova Lake S"),
    Isa(name="xe3p", title="Xe3P",
        summary="Nova Lake P, Crescent Island"),
)

CPU_ISAS = _of(
    "cpu_isas",
    Isa(name="sse41", title="SSE4.1", summary="kernels up to SSE4.1"),
    Isa(name="avx2", title="AVX2", summary="kernels up to AVX2 and AVX-VNNI"),
    Isa(name="avx512", title="AVX-512", aliases=("avx512_core",),
        summary="kernels up to AVX-512 and AVX10.2"),
    Isa(name="amx", title="AMX", summary="kernels up to AMX and AVX10.2's ACE"),
)
"""A ladder: each step includes those before it."""
GEMM_ISAS = _of("gemm_isas", *CPU_ISAS[:2], replace(CPU_ISAS[2], summary="kernels up to AVX-512"))
ARM_ISAS = (
    Isa(name="asimd", title="ASIMD", aliases=("neon",), summary="kernels without SVE"),
    *(Isa(name=f"sve{bits}", title=f"SVE-{bits}", summary=f"kernels up to {bits}-bit SVE")
      for bits in (128, 256, 512)),
)
"""AArch64's ladder. Upstream has no option or macro for it."""

COMPUTE_LIBRARIES = (
    Choice(name="none", summary="oneDNN's own kernels alone"),
    Choice(name="acl", aliases=("arm",), summary="also the Arm Compute Library's"),
)

WORKLOADS = (
    Choice(name="inference", summary="forward passes only"),
    Choice(name="training", summary="forward and backward passes"),
)

THREADING = _of(
    "cpu_runtimes",
    Runtime(name="openmp", spelled="OMP", aliases=("omp",), summary="OpenMP, upstream's default"),
    Runtime(name="sequential", spelled="SEQ", aliases=("seq",), summary="one thread, no runtime"),
    Runtime(name="threadpool", spelled="THREADPOOL", summary="the program's own thread pool"),
    Runtime(name="tbb", spelled="TBB", summary="oneTBB, which must be installed"),
)

GPU_RUNTIMES = _of(
    "gpu_runtimes",
    Runtime(name="opencl", spelled="OCL", aliases=("ocl",), summary="OpenCL"),
    Runtime(name="sycl", spelled="SYCL", aliases=("dpcpp", "dpc++"),
            summary="SYCL, which needs the DPC++ compiler"),
    Runtime(name="level-zero", spelled="ZE", aliases=("ze", "l0"), summary="Level Zero"),
)

EXPORTS = (
    Choice(name="public", summary="the dnnl_* functions"),
    Choice(name="all", summary="also the internal symbols that upstream exports"),
)

GRAPH = Choice(name="graph", summary="the Graph API, the only public way to sdpa and gated_mlp")
BLAS = Choice(name="blas", aliases=("sgemm",), summary="dnnl_sgemm and the integer GEMM functions")
FEATURES = (GRAPH, BLAS)
UKERNEL, GROUPED = SWITCHES = _of(
    "options",
    Choice(name="ukernel", spelled="ONEDNN_EXPERIMENTAL_UKERNEL", summary="the microkernel API"),
    Choice(name="grouped", spelled="ONEDNN_EXPERIMENTAL_GROUPED_MEMORY",
           summary="grouped memory and matmul, for mixtures of experts"),
)
"""Names for CMake options, by which `--with` and `--without` take them."""
CALLABLE = (
    *(each for each in PRIMITIVES if not each.graph_only),
    Choice(name="training", aliases=("backward",), summary="the backward passes"),
    GRAPH, BLAS, UKERNEL,
)
"""What the functions that a program imports can show that it calls."""

DTYPES = _of(
    "dtypes",
    Choice(name="f32", aliases=("fp32", "float32"), summary="32-bit floats"),
    Choice(name="bf16", aliases=("bfloat16",), summary="bfloat16"),
    Choice(name="f16", aliases=("fp16", "float16"), summary="IEEE half floats"),
    Choice(name="f64", aliases=("fp64", "float64"), summary="64-bit floats, on GPUs"),
    Choice(name="s8", aliases=("int8",), summary="signed bytes"),
    Choice(name="u8", aliases=("uint8",), summary="unsigned bytes"),
    Choice(name="s32", aliases=("int32",), summary="32-bit integers"),
    Choice(name="s64", aliases=("int64",), summary="64-bit integers, such as dropout's seed"),
    Choice(name="s4", aliases=("int4",), summary="signed 4-bit weights"),
    Choice(name="u4", aliases=("uint4",), summary="unsigned 4-bit weights"),
    Choice(name="u2", aliases=("uint2",), summary="unsigned 2-bit weights"),
    Choice(name="f8_e5m2", summary="8-bit floats with a 5-bit exponent"),
    Choice(name="f8_e4m3", summary="8-bit floats with a 4-bit exponent"),
    Choice(name="f4_e2m1", summary="4-bit floats with a 2-bit exponent"),
    Choice(name="f4_e3m0", summary="4-bit floats with a 3-bit exponent"),
    Choice(name="e8m0", summary="power-of-two scales"),
)
# fmt: on

DTYPE_SETS = {"mxfp4": ("f4_e2m1", "e8m0"), "mxfp8": ("f8_e5m2", "f8_e4m3", "e8m0")}
"""The microscaling formats. Each stands for the types of its elements and of its scales."""
DTYPE_COMPANIONS = {
    "s8": ("u8", "s32"),
    "u8": ("s8", "s32"),
    "s4": ("s8",),
    "u4": ("u8",),
    "u2": ("u8",),
}
"""Integer kernels mix these in one problem. f32 is always kept: scales and sums are in it."""


@dataclass(frozen=True)
class Need:
    """`primitive` needs each of `needs`: forced if it fails without, else implied."""

    primitive: str
    needs: tuple[str, ...]
    forced: bool
    reason: str
    engine: Engine | None = None
    training_only: bool = False
    chosen_only: bool = False
    with_graph: bool = False
    since: Version = OLDEST


_LAYOUTS = "mixed layouts or types are unimplemented without it"
_FAST = "some fast paths are lost without it"
_PROGRAMS = "programs use it to put data in the layout that the kernel asks for"

# fmt: off
NEEDS = (
    Need("deconvolution", ("convolution",), True, "it runs as a backward-data convolution"),
    Need("rnn", ("matmul",), True, "f32 GRU and AUGRU are unimplemented without it", "cpu"),
    Need("sum", ("reorder",), True, _LAYOUTS),
    Need("concat", ("reorder",), True, _LAYOUTS),
    Need("inner_product", ("matmul",), False, "its first choice, brg_matmul, is lost without it",
         "cpu", since=(3, 8)),
    Need("convolution", ("inner_product", "matmul"), False, _FAST, "cpu"),
    Need("convolution", ("reorder",), False, _FAST),
    Need("rnn", ("reorder",), False, "some layouts are lost without it", "cpu"),
    Need("layer_normalization", ("reorder",), False, "some layouts are lost without it", "cpu"),
    Need("matmul", ("reorder",), False, _PROGRAMS, chosen_only=True),
    Need("inner_product", ("reorder",), False, _PROGRAMS, "cpu", chosen_only=True),
    Need("gated_mlp", ("matmul",), True, "it is unimplemented without it", "gpu"),
    Need("prelu", ("reduction",), True, "its backward pass is unimplemented without it", "gpu",
         training_only=True),
    Need("reorder", ("convolution",), False, "precomputed zero points are lost without it", "gpu"),
    Need("binary", ("reorder",), False, _FAST, "gpu"),
    Need("shuffle", ("reorder",), False, _FAST, "gpu"),
    Need("inner_product", ("convolution", "reorder", "reduction"), False, _FAST, "gpu"),
    Need("pooling", ("reduction",), False, _FAST, "gpu"),
    Need("reduction", ("eltwise",), False, _FAST, "gpu"),
    Need("sdpa", ("matmul", "softmax", "reorder"), True,
         "the Graph API decomposes attention into it wherever no fused kernel serves",
         with_graph=True),
    Need("sdpa", ("binary",), True, "the Graph API runs a select mask, and any scale or mask "
         "that it cannot fuse, as binary operations", with_graph=True),
    Need("gated_mlp", ("matmul", "eltwise", "binary", "reorder"), True,
         "the Graph API decomposes the block into it wherever no fused kernel serves",
         with_graph=True),
)
# fmt: on

GRAPH_WITH_OPENCL, GRAPH_IN_INFERENCE = (3, 5), (3, 6)
"""The first releases that allow these."""
GRAPH_NEEDS_REORDER = "the Graph API inserts reorders between operations"
GPU_NEEDS_SDPA = "a GPU build of 3.12 does not compile without it"


def fold(name: str) -> str:
    """A name with case and separators taken out, for comparing what people type."""
    return re.sub(r"[-_.\s]", "", name).lower()


def find(name: str, choices: Iterable[_C]) -> _C | None:
    wanted = fold(name)
    return next((c for c in choices if wanted in map(fold, (c.name, *c.aliases))), None)


def lookup(kind: str, name: str, choices: tuple[_C, ...], extra: tuple[str, ...] = ()) -> _C:
    """The choice that `name` stands for. `extra` are other accepted words, for the hint."""
    if choice := find(name, choices):
        return choice
    raise unknown_name(kind, name, [*(choice.name for choice in choices), *extra])


class _ByName(dict[str, _C]):
    """Holds what is described here, and gives any other name a general description."""

    def __init__(self, choices: Iterable[_C], general: _C) -> None:
        super().__init__((choice.name, choice) for choice in choices)
        self._general = general

    def __missing__(self, name: str) -> _C:
        title = {"title": name.upper()} if isinstance(self._general, Isa) else {}
        return replace(self._general, name=name, **title)  # type: ignore[arg-type]


def _isas(isas: tuple[Isa, ...]) -> _ByName[Isa]:
    return _ByName(isas, Isa(name="", title="", summary=_UNDESCRIBED, fact=isas[0].fact))


PRIMITIVE = _ByName(
    PRIMITIVES, Primitive(name="", summary=_UNDESCRIBED, group="Other", passes="not known")
)
GPU_ISA, CPU_ISA, GEMM_ISA = _isas(GPU_ISAS), _isas(CPU_ISAS), _isas(GEMM_ISAS)
DTYPE = _ByName(DTYPES, Choice(name="", summary=_UNDESCRIBED, fact="dtypes"))
BY_FACT: dict[str, Mapping[str, Choice]] = {
    "primitives": PRIMITIVE,
    "cpu_isas": CPU_ISA,
    "gemm_isas": GEMM_ISA,
    "gpu_isas": GPU_ISA,
    "dtypes": DTYPE,
}
"""The facts of a release in which a source may have names that are not described here."""


def option(name: str) -> Choice:
    """A CMake option, by its ONEDNN_ name."""
    return Choice(name=name, summary="", fact="options")
