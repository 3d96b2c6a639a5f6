"""The one table of what oneDNN can select, and of what needs what."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, TypeVar

from onednn_config.util.errors import InputError, unknown_name

Version = tuple[int, int]
Engine = Literal["cpu", "gpu"]

DEFAULT_RELEASE = "3.7.2"
RELEASES = (
    *("3.3.5", "3.4.2", "3.5.3", "3.6.2", DEFAULT_RELEASE, "3.7.3", "3.8.1", "3.9.2"),
    *("3.10.0", "3.10.2", "3.11.3", "3.12.3", "3.13.4"),
)
"""The pinned releases, oldest first. `--source` takes any from OLDEST on."""
PREFERRED = (DEFAULT_RELEASE, *reversed(RELEASES))
"""The order in which to look for a release that has something."""
OLDEST: Version = (3, 3)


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
    since: Version = OLDEST
    until: Version | None = None
    """The first release without it."""

    def in_release(self, release: str) -> bool:
        version = parse_version(release)
        return self.since <= version and (self.until is None or version < self.until)

    def pinned_release(self) -> str:
        """The default release if that has it, else the newest one that does."""
        return next(release for release in PREFERRED if self.in_release(release))


@dataclass(frozen=True, kw_only=True)
class Primitive(Choice):
    group: str
    macro: str
    has_backward: bool = True
    gpu_backward_since: Version | None = None
    """For one with no backward pass on the CPU, the release from which a GPU has it."""
    gpu_since: Version = OLDEST
    graph_only: bool = False
    """No public header and no CPU list: programs reach it through the Graph API."""

    def on_gpu(self, release: str) -> bool:
        return self.gpu_since <= parse_version(release)

    @property
    def define(self) -> str:
        return f"BUILD_{self.name.upper()}"

    @property
    def passes(self) -> str:
        if self.gpu_backward_since:
            return f"forward; backward on a GPU from {show_version(self.gpu_backward_since)}"
        return "forward and backward" if self.has_backward else "forward only"


@dataclass(frozen=True, kw_only=True)
class Isa(Choice):
    title: str
    ngen_core: int | None = None
    """The value of ngen::Core that a GPU ISA's kernel generators are instantiated with."""

    @property
    def define(self) -> str:
        return f"BUILD_{self.name.upper()}"

    @property
    def macro(self) -> str:
        return f"REG_{self.name.upper()}_ISA"


@dataclass(frozen=True, kw_only=True)
class Runtime(Choice):
    cmake: str


_COMPUTE, _NORMS, _POINTS, _DATA, _FUSED = (
    "Compute",
    "Normalization",
    "Activation and pooling",
    "Data movement",
    "Fused",
)

# fmt: off
PRIMITIVES = (
    Primitive(name="convolution", macro="REG_CONV_P", group=_COMPUTE, aliases=("conv",),
              summary="1D, 2D and 3D convolution, grouped and depthwise too"),
    Primitive(name="deconvolution", macro="REG_DECONV_P", group=_COMPUTE,
              aliases=("deconv", "conv_transpose"), summary="transposed convolution"),
    Primitive(name="matmul", macro="REG_MATMUL_P", group=_COMPUTE, has_backward=False,
              summary="matrix multiplication, batched and quantized too"),
    Primitive(name="inner_product", macro="REG_IP_P", group=_COMPUTE, aliases=("ip", "linear"),
              summary="a fully connected layer"),
    Primitive(name="rnn", macro="REG_RNN_P", group=_COMPUTE, aliases=("lstm", "gru"),
              summary="recurrent layers: plain, LSTM, GRU and AUGRU"),
    Primitive(name="batch_normalization", macro="REG_BNORM_P", group=_NORMS,
              aliases=("bnorm", "batchnorm"), summary="normalizes each channel over the batch"),
    Primitive(name="layer_normalization", macro="REG_LNORM_P", group=_NORMS,
              aliases=("lnorm", "layernorm"), summary="normalizes over the last dimension"),
    Primitive(name="group_normalization", macro="REG_GNORM_P", group=_NORMS,
              aliases=("gnorm", "groupnorm"), gpu_since=(3, 4),
              summary="normalizes groups of channels"),
    Primitive(name="lrn", macro="REG_LRN_P", group=_NORMS,
              summary="local response normalization"),
    Primitive(name="softmax", macro="REG_SOFTMAX_P", group=_NORMS, aliases=("logsoftmax",),
              summary="softmax and log-softmax along an axis"),
    Primitive(name="eltwise", macro="REG_ELTWISE_P", group=_POINTS,
              summary="ReLU, GELU and other activations; post-ops work without it"),
    Primitive(name="binary", macro="REG_BINARY_P", group=_POINTS, has_backward=False,
              summary="arithmetic on two tensors; post-ops work without it"),
    Primitive(name="prelu", macro="REG_PRELU_P", group=_POINTS,
              summary="ReLU with a learned slope"),
    Primitive(name="pooling", macro="REG_POOLING_P", group=_POINTS, aliases=("pool",),
              summary="max and average pooling"),
    Primitive(name="reduction", macro="REG_REDUCTION_P", group=_POINTS, has_backward=False,
              aliases=("reduce",), summary="sum, mean, max or norm along dimensions"),
    Primitive(name="resampling", macro="REG_RESAMPLING_P", group=_POINTS, aliases=("resize",),
              summary="nearest and linear interpolation"),
    Primitive(name="reorder", macro="REG_REORDER_P", group=_DATA, has_backward=False,
              summary="converts layouts and data types; nearly every program uses it"),
    Primitive(name="concat", macro="REG_CONCAT_P", group=_DATA, has_backward=False,
              summary="joins tensors along an axis"),
    Primitive(name="sum", macro="REG_SUM_P", group=_DATA, has_backward=False,
              summary="a weighted sum of tensors"),
    Primitive(name="shuffle", macro="REG_SHUFFLE_P", group=_DATA,
              summary="shuffles channels between groups"),
    Primitive(name="sdpa", macro="REG_SDPA_P", group=_FUSED, aliases=("attention",),
              since=(3, 6), gpu_backward_since=(3, 12), has_backward=False, graph_only=True,
              summary="scaled dot-product attention"),
    Primitive(name="gated_mlp", macro="REG_GATED_MLP_P", group=_FUSED, aliases=("mlp",),
              since=(3, 12), has_backward=False, graph_only=True,
              summary="the gated feed-forward block of a transformer"),
)

GPU_ISAS = (
    Isa(name="gen9", title="Gen9", ngen_core=1, until=(3, 9), summary="Skylake to Comet Lake"),
    Isa(name="gen11", title="Gen11", ngen_core=3, until=(3, 9), summary="Ice Lake"),
    Isa(name="xelp", title="XeLP", ngen_core=4, until=(3, 14), aliases=("gen12lp",),
        summary="Tiger Lake to Raptor Lake, Iris Xe"),
    Isa(name="xehp", title="XeHP", ngen_core=5, until=(3, 14), summary="Arctic Sound"),
    Isa(name="xehpg", title="XeHPG", ngen_core=6, summary="Arc A-series, Flex, Meteor Lake"),
    Isa(name="xehpc", title="XeHPC", ngen_core=7, summary="Data Center GPU Max"),
    Isa(name="xe2", title="Xe2", ngen_core=8, since=(3, 5), summary="Lunar Lake, Battlemage"),
    Isa(name="xe3", title="Xe3", ngen_core=9, since=(3, 7), summary="Panther Lake, Nova Lake S"),
    Isa(name="xe3p", title="Xe3P", ngen_core=10, since=(3, 12),
        summary="Nova Lake P, Crescent Island"),
)

CPU_ISAS = (
    Isa(name="sse41", title="SSE4.1", summary="kernels up to SSE4.1"),
    Isa(name="avx2", title="AVX2", summary="kernels up to AVX2 and AVX-VNNI"),
    Isa(name="avx512", title="AVX-512", aliases=("avx512_core",), summary="kernels up to AVX-512"),
    Isa(name="amx", title="AMX", summary="kernels up to AMX"),
)
"""A ladder: each step includes those before it."""
GEMM_ISAS = CPU_ISAS[:3]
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

THREADING = (
    Runtime(name="openmp", cmake="OMP", aliases=("omp",), summary="OpenMP, upstream's default"),
    Runtime(name="sequential", cmake="SEQ", aliases=("seq",), summary="one thread, no runtime"),
    Runtime(name="threadpool", cmake="THREADPOOL", summary="the program's own thread pool"),
    Runtime(name="tbb", cmake="TBB", summary="oneTBB, which must be installed"),
)

GPU_RUNTIMES = (
    Runtime(name="opencl", cmake="OCL", aliases=("ocl",), summary="OpenCL"),
    Runtime(name="sycl", cmake="SYCL", aliases=("dpcpp", "dpc++"),
            summary="SYCL, which needs the DPC++ compiler"),
)

EXPORTS = (
    Choice(name="public", summary="the dnnl_* functions"),
    Choice(name="all", summary="also the internal symbols that upstream exports"),
)

GRAPH = Choice(name="graph", summary="the Graph API, the only public way to sdpa and gated_mlp")
BLAS = Choice(name="blas", aliases=("sgemm",), summary="dnnl_sgemm and the integer GEMM functions")
FEATURES = (GRAPH, BLAS)

DTYPES = (
    Choice(name="f32", aliases=("fp32", "float32"), summary="32-bit floats"),
    Choice(name="bf16", aliases=("bfloat16",), summary="bfloat16"),
    Choice(name="f16", aliases=("fp16", "float16"), summary="IEEE half floats"),
    Choice(name="f64", aliases=("fp64", "float64"), summary="64-bit floats, on GPUs"),
    Choice(name="s8", aliases=("int8",), summary="signed bytes"),
    Choice(name="u8", aliases=("uint8",), summary="unsigned bytes"),
    Choice(name="s32", aliases=("int32",), summary="32-bit integers"),
    Choice(name="s4", aliases=("int4",), summary="signed 4-bit weights"),
    Choice(name="u4", aliases=("uint4",), summary="unsigned 4-bit weights"),
    Choice(name="f8_e5m2", summary="8-bit floats with a 5-bit exponent"),
    Choice(name="f8_e4m3", summary="8-bit floats with a 4-bit exponent"),
    Choice(name="f4_e2m1", summary="4-bit floats with a 2-bit exponent"),
    Choice(name="f4_e3m0", summary="4-bit floats with a 3-bit exponent"),
    Choice(name="e8m0", summary="power-of-two scales"),
)
# fmt: on

DTYPE_COMPANIONS = {"s8": ("u8", "s32"), "u8": ("s8", "s32"), "s4": ("s8",), "u4": ("u8",)}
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

_C = TypeVar("_C", bound=Choice)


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


PRIMITIVE = {primitive.name: primitive for primitive in PRIMITIVES}
GPU_ISA = {isa.name: isa for isa in GPU_ISAS}
