"""Prove that a built folder's library is what its manifest promises."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from onednn_config import manifest, simulation
from onednn_config.errors import InputError
from onednn_config.loading import child, emulation
from onednn_config.loading.emulation import Machine
from onednn_config.loading.loadable import loadable
from onednn_config.manifest import Manifest
from onednn_config.simulation import Simulator
from onednn_config.verify import checksums, gpu_evidence, simulating
from onednn_config.verify.promise import Promise
from onednn_config.verify.report import Verification

__all__ = ["Verification", "simulate", "verify"]

PATIENCE = {"cpu": 60.0, "below": 60.0, "gpu": 300.0}
"""Seconds that one step may take. A GPU step waits for the driver's compiler."""

_THREADS = {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
"""Enough to use the threading runtime, without spinning on a busy machine."""


def verify(folder: Path, binaries: Sequence[Path] = ()) -> Verification:
    """Check the library in `folder`, and any GPU engine on real and simulated devices.

    It must also serve each of `binaries`.
    """
    built = manifest.read(folder)
    served: list[child.Finding] = []
    if binaries:
        from onednn_config.verify.binaries import findings as of_binaries

        served += of_binaries(built, binaries)
    with emulation.machines(built.resolution.target) as machines, loadable(built) as files:
        findings = [
            replace(finding, name=f"{finding.name} on {each.title}") if each.title else finding
            for each in machines
            for finding in _probe(built, files, "cpu", machine=each)
        ]
        if built.resolution.cpu_floor and not findings[0].name.startswith(child.LOADING):
            findings += _probe(built, files, "below", machine=machines[-1])
        if built.resolution.has_gpu:
            findings.append(gpu_evidence.compiled_isas(built))
            if findings[0].name != child.LOADING:
                findings += _probe(built, files, "gpu")
                findings += simulating.on_all(built, partial(_probe, built, files, "gpu"))
    return Verification(folder, (*findings, checksums.finding(built), *served))


def simulate(folder: Path, product: str | None = None) -> Verification:
    """Create the GPU primitives on a simulated device or ISA: by default, on each selected one."""
    built = manifest.read(folder)
    if not built.resolution.has_gpu:
        raise InputError(
            f"{folder} has no GPU engine, so there is nothing to simulate",
            "Leave out --simulate, or build with --gpu-isa.",
        )
    simulator = simulation.chosen(product, built.resolution.gpu_isa)
    with loadable(built) as files:
        probe = partial(_probe, built, files, "gpu")
        if product:
            return Verification(folder, tuple(simulating.on_named(built, simulator.device, probe)))
        return Verification(folder, tuple(simulating.on_all(built, probe)))


def _probe(
    built: Manifest,
    files: Mapping[str, str],
    part: str,
    simulator: Simulator | None = None,
    machine: Machine = emulation.HERE,
) -> list[child.Finding]:
    resolution, floor = built.resolution, built.resolution.cpu_floor
    promise = Promise(
        version=built.version,
        primitives=list(resolution.primitives),
        training=resolution.workload == "training",
        backward_data=resolution.macros.get("REG_BWD_D_PK", False),
        cpu_runtime=resolution.cmake.get("ONEDNN_CPU_RUNTIME", "NONE"),
        gpu_runtime=resolution.cmake.get("ONEDNN_GPU_RUNTIME", "NONE"),
        gpu_isa=resolution.gpu_isa,
        graph=resolution.graph is not None,
        blas=not resolution.blas_stubs,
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
    }
    where = simulator.surroundings if simulator else child.Surroundings()
    variables = _THREADS | dict(machine.variables)
    if part == "below":
        architecture = resolution.target.architecture
        variables["ONEDNN_MAX_CPU_ISA"] = architecture.isa_limits[
            architecture.ladder.index(floor) - 1
        ]
    return child.run(
        f"{__name__}.probe", job, patience=PATIENCE[part], variables=variables, surroundings=where
    )
