"""Prove that a built folder's library is what its manifest promises."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from onednn_config.check import mismatch_rules
from onednn_config.selection import manifest
from onednn_config.selection.manifest import Manifest
from onednn_config.selection.model import Resolution
from onednn_config.upstream import post_ops
from onednn_config.util.errors import InputError
from onednn_config.verify import checksums, gpu_evidence, simulated_gpus
from onednn_config.verify.cases import CASES
from onednn_config.verify.loader import child, emulation
from onednn_config.verify.loader.emulation import Machine
from onednn_config.verify.loader.loadable import loadable
from onednn_config.verify.promise import Promise
from onednn_config.verify.report import Verification
from onednn_config.verify.simulation import cpus, simulators
from onednn_config.verify.simulation.simulators import Simulator

PATIENCE = {"cpu": 60.0, "below": 60.0, "gpu": 300.0}
"""Seconds that one step may take. A GPU step waits for the driver's compiler."""

_THREADS = {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
"""Enough to use the threading runtime, without spinning on a busy machine."""


def verify(
    folder: Path, binaries: Sequence[Path] = (), runtime_folders: Sequence[Path] = ()
) -> Verification:
    """Check the library in `folder`, and any GPU engine on real and simulated devices.

    It must also serve each of `binaries`. Its OpenMP runtime may be in one of `runtime_folders`.
    """
    built = manifest.read(folder)
    resolution = built.resolution
    served: list[child.Finding] = []
    if binaries:
        from onednn_config.selection import like
        from onednn_config.verify.binaries import findings as of_binaries

        served += of_binaries(built, binaries)
        if resolution.openmp_runtime:
            runtime_folders = [*runtime_folders, *like.runtime_folders(*binaries)]
    with (
        emulation.machines(resolution.target) as machines,
        loadable(built, runtime_folders) as files,
    ):
        findings = [
            replace(finding, name=f"{finding.name} on {each.title}") if each.title else finding
            for each in machines
            for finding in _probe(built, files, "cpu", machine=each)
        ]
        is_loaded = not findings[0].name.startswith(child.LOADING)
        if is_loaded and _needs_a_lowered_cpu(resolution, machines):
            findings += _probe(built, files, "below", machine=machines[-1])
        if resolution.has_gpu:
            findings.append(gpu_evidence.compiled_isas(built))
            if is_loaded:
                findings += _probe(built, files, "gpu")
                findings += simulated_gpus.on_all(built, partial(_probe, built, files, "gpu"))
    engines = tuple(mismatch_rules.engines(resolution))
    return Verification(folder, (*findings, checksums.finding(built), *served), engines)


def _is_below_the_floor(resolution: Resolution, machine: Machine) -> bool | None:
    """None if only the library can say, because the machine's ISA is not known."""
    ladder = resolution.target.architecture.ladder
    if not resolution.cpu_floor:
        return False
    return ladder.index(machine.isa) < ladder.index(resolution.cpu_floor) if machine.isa else None


def _needs_a_lowered_cpu(resolution: Resolution, machines: Sequence[Machine]) -> bool:
    """Whether ONEDNN_MAX_CPU_ISA must stand in for a CPU below the minimum."""
    # On a CPU that is wider than the library's SVE ceiling, the library goes by the width alone.
    has_ceiling = resolution.selection.cpu_isa in resolution.target.architecture.vector_bytes
    is_emulated = any(_is_below_the_floor(resolution, each) for each in machines)
    return bool(resolution.cpu_floor) and not (has_ceiling or is_emulated)


def simulate(folder: Path, product: str | None = None) -> Verification:
    """Create the GPU primitives on a simulated device or ISA: by default, on each selected one."""
    built = manifest.read(folder)
    if cpus.named(product or ""):
        raise InputError(
            "a simulated CPU computes nothing, and only shows what a log's problems would get",
            "Add --replay LOG.",
        )
    if not built.resolution.has_gpu:
        raise InputError(
            f"{folder} has no GPU engine, so there is nothing to simulate",
            "Leave out --simulate, or build with --gpu-isa.",
        )
    simulator = simulators.chosen(product, built.resolution.gpu_isa)
    with loadable(built) as files:
        probe = partial(_probe, built, files, "gpu")
        if product:
            findings = simulated_gpus.on_named(built, simulator.device, probe)
        else:
            findings = list(simulated_gpus.on_all(built, probe))
    return Verification(folder, tuple(findings), ("gpu",))


def _probe(
    built: Manifest,
    files: Mapping[str, str],
    part: str,
    simulator: Simulator | None = None,
    machine: Machine = emulation.HERE,
) -> list[child.Finding]:
    resolution, floor = built.resolution, built.resolution.cpu_floor
    on_gpu = {*resolution.primitives_on("gpu")} & {*resolution.release.gpu_primitives}
    promise = Promise(
        version=built.version,
        primitives=list(resolution.primitives),
        dtypes=resolution.dtypes or resolution.release.dtypes,
        cut_post_ops=post_ops.cut_by(resolution.post_ops),
        lacking_passes=[
            [case.primitive, direction]
            for case in CASES
            for direction in case.backward
            if not resolution.has_pass(case.primitive, direction)
        ],
        cpu_runtime=resolution.cmake.get("ONEDNN_CPU_RUNTIME", "NONE"),
        gpu_runtime=resolution.cmake.get("ONEDNN_GPU_RUNTIME", "NONE"),
        gpu_isa=resolution.gpu_isa,
        graph=resolution.graph is not None,
        blas=not resolution.blas_stubs,
        lacking_on_cpu=sorted(resolution.primitives.keys() - {*resolution.primitives_on("cpu")}),
        lacking_on_gpu=sorted(resolution.primitives.keys() - on_gpu),
        stubs=[name for name in resolution.selection.stubs if name not in resolution.optional_apis],
        cpu_floor=floor,
        cpu_floor_mask=resolution.cpu_floor_mask,
    )
    job = {
        **files,
        **machine.job,
        "part": part,
        "promise": vars(promise),
        "computes": simulator is None,
        "is_below": _is_below_the_floor(resolution, machine),
    }
    where = simulator.surroundings if simulator else child.Surroundings()
    variables = _THREADS | dict(machine.variables)
    if part == "below":
        architecture = resolution.target.architecture
        variables["ONEDNN_MAX_CPU_ISA"] = architecture.isa_limits[
            architecture.ladder.index(floor) - 1
        ]
    return child.run(
        f"{__package__}.probe",
        job,
        patience=PATIENCE[part],
        variables=variables,
        surroundings=where,
    )
