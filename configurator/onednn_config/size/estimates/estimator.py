"""Add up the measured pieces that a selection keeps."""

from dataclasses import dataclass
from itertools import product

from onednn_config.check.mismatch_rules import engines
from onednn_config.machine.target import LINUX_X86_64, TARGETS, Target
from onednn_config.plan import trim
from onednn_config.plan.rewrites import gpu
from onednn_config.plan.trim import gemm_use
from onednn_config.selection.model import Resolution
from onednn_config.selection.resolver import at_full_speed
from onednn_config.size.estimates import measurements
from onednn_config.size.estimates.measurements import Engine, Measurements
from onednn_config.upstream import catalog, post_ops

_GRAPHS_OWN = 1 << measurements.GRAPH | 1 << measurements.EXPORTS
"""Internal exports share inline code with the Graph API, and only so seem to need its start-up."""
_CREATIONS = [*product(catalog.PRIMITIVE, ("", "backward", "backward_data", "backward_weights"))]


@dataclass(frozen=True)
class Estimate:
    size_bytes: int
    cpu_seconds: float
    at_most: bool = False
    """The selection turns off CMake options, or compiles for size, where the measured did not."""
    stand_in: str = ""
    """If its release or target was not measured, what was: the figures are then rough."""


def _nearest_target(resolution: Resolution) -> Target:
    """The measured target with the same architecture, if that has every engine that is on."""
    for each in map(TARGETS.__getitem__, measurements.FILES):
        is_alike = each.architecture is resolution.target.architecture
        if is_alike and measurements.load(each.name).engines.keys() >= {*engines(resolution)}:
            return each
    return LINUX_X86_64


def estimate(resolution: Resolution) -> Estimate:
    """A GPU ISA that the measured release lacks costs what each of its own does."""
    measured = _nearest_target(resolution)
    data = measurements.load(measured.name)
    unlike = [data.onednn] * (resolution.onednn != data.onednn)
    unlike += [measured.title] * (resolution.target != measured)
    size = seconds = 0.0
    copies, graph = _copies(resolution), _graph_share(resolution, data)
    cut = set(post_ops.cut_by(resolution.post_ops))
    for name in engines(resolution):
        engine = data.engines[name]
        kept = trim.kept_entries(engine.registered(resolution), resolution, lambda: data.classes)
        held = _holders(resolution, engine, kept)
        if name == "cpu" and not resolution.blas_stubs:
            size += data.reference_blas_bytes * _share_without_kernels(kept.gemm)
        for piece in engine.pieces:
            kind, _, needing = piece.kind.partition(measurements.FOR_POST_OPS)
            if needing and cut.issuperset(needing.split(",")):
                continue
            if piece.holders & held and piece.holders != _GRAPHS_OWN:
                share = copies.get(kind, 1.0)
            elif piece.holders >> measurements.GRAPH & 1:
                share = copies.get(kind, 1.0) * graph
            else:
                continue
            size += share * piece.size_bytes
            seconds += share * piece.cpu_seconds
    for primitives, text_bytes in data.opencl_texts if resolution.has_gpu else ():
        size -= text_bytes * {*resolution.primitives_on("gpu")}.isdisjoint(primitives)
    values = {value for _, value in resolution.selection.options}
    is_less = values == {"OFF"} or resolution.selection.unseen == "slow"
    return Estimate(round(size), seconds, is_less and not unlike, " on ".join(unlike))


def _share_without_kernels(gemm: gemm_use.GemmKernels) -> float:
    """Of the GEMM types. An implementation that calls GEMM brings its type's reference loop."""
    return 1 - (len(gemm.whole) + gemm.has_compact_f32) / len(gemm_use.TYPES)


def _holders(resolution: Resolution, engine: Engine, kept: trim.Kept) -> int:
    """A bit for each root and each implementation that the library would have."""
    holders = {
        entries[entry].holder
        for each, entries in engine.lists.items()
        for entry in kept.entries.get(each.path, ())
    }
    if kept.gemm.has_compact_f32:
        holders = {engine.with_compact_gemm.get(holder, holder) for holder in holders}
    holders.add(measurements.ALWAYS)
    if kept.gemm.is_complete and not resolution.blas_stubs:
        holders.add(measurements.BLAS)
    if resolution.selection.exports == "all":
        holders.add(measurements.EXPORTS)
    return sum(1 << holder for holder in holders)


def _copies(resolution: Resolution) -> dict[str, float]:
    """How many times each kind of piece is in the library."""
    ladder = ["none", *(isa.name for isa in catalog.GEMM_ISAS), "all"]
    gemm = resolution.selection.gemm
    top = ladder.index(gemm if gemm in ladder else "all")
    has_avx512 = resolution.selection.cpu_isa not in ("sse41", "avx2")
    top = top if has_avx512 else min(top, ladder.index("avx2"))
    return {
        **{measurements.checks_of(*each): resolution.can_create(*each) for each in _CREATIONS},
        **{name: place <= top for place, name in enumerate(ladder)},
        measurements.ABOVE_AVX2: has_avx512,
        measurements.BACKWARD: resolution.workload == "training",
        measurements.COMMON: not resolution.has_cpu,
        measurements.PER_ISA: len(resolution.gpu_isa),
        measurements.PER_GENERATION: len(gpu.generations(resolution)),
    }


def _graph_share(resolution: Resolution, data: Measurements) -> float:
    """Fusion patterns go with their primitives."""
    if (chosen := at_full_speed(resolution)).graph is None:
        return 0
    share = len(chosen.primitives) / len(resolution.release.primitives)
    return data.least_graph + (1 - data.least_graph) * share
