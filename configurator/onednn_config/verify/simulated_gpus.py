"""Create a library's GPU primitives on simulated devices."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from onednn_config.selection.manifest import Manifest
from onednn_config.upstream import catalog
from onednn_config.verify import gpu_evidence
from onednn_config.verify.loader.child import FAILED, NOTED, Finding
from onednn_config.verify.promise import GPU_DEVICE, GPU_JIT, NOT_RUN, OK, OUT
from onednn_config.verify.simulation import simulators
from onednn_config.verify.simulation.simulators import Device, Simulator, UnavailableError

Probe = Callable[[Simulator], list[Finding]]
"""Runs the GPU steps."""


def _renamed(device: Device, findings: Sequence[Finding]) -> list[Finding]:
    return [replace(f, name=f"{device.name} {f.name.removeprefix('gpu ')}") for f in findings]


def _probed(simulator: Simulator, probe: Probe) -> list[Finding]:
    gave_up = "the driver's simulation aborted"
    return [
        replace(f, status=NOT_RUN, detail=gave_up) if simulators.gave_up(f) else f
        for f in probe(simulator)
    ]


def _as_selected(built: Manifest, simulator: Simulator, probe: Probe) -> list[Finding]:
    findings = _probed(simulator, probe)
    refusals = [f for f in findings if f.name in (GPU_DEVICE, GPU_JIT) and f.status != OK]
    if not refusals:
        return gpu_evidence.with_picks_judged(built, simulator.device.name, findings)
    if simulator.is_proven and built.resolution.selection.gpu_runtime != "sycl":
        return [replace(f, status=FAILED) if f in refusals else f for f in findings]
    why = f"driver {simulator.driver_version} may be too old. {simulators.FETCH}"
    if simulator.is_proven:
        why = "the SYCL runtime may not take the simulated one"
    return [replace(f, detail=f"{f.detail}: {why}") if f in refusals else f for f in findings]


def _as_outsider(built: Manifest, simulator: Simulator, probe: Probe) -> list[Finding]:
    """It must be given no generated kernel, since the generators are not there."""

    def judged(finding: Finding) -> Finding:
        if finding.status != OK:
            return finding
        if "jit" in finding.implementation:
            return replace(finding, status=FAILED, detail="generated for an ISA that is left out")
        return replace(finding, status=NOTED, detail="created with OpenCL kernels only")

    return [judged(finding) for finding in _probed(simulator, probe) if finding.status != OUT]


def on_named(built: Manifest, device: Device, probe: Probe) -> list[Finding]:
    """A device outside the selection is a failure. Raises UnavailableError."""
    simulator = simulators.start(device)
    if device.isa in built.resolution.gpu_isa:
        return _renamed(device, _as_selected(built, simulator, probe))
    isas = gpu_evidence.titles(built.resolution.gpu_isa)
    unserved = Finding("gpu ISA", FAILED, f"the library is built for {isas}, not {device.title}")
    return _renamed(device, [unserved, *_as_outsider(built, simulator, probe)])


def on_all(built: Manifest, probe: Probe) -> Iterator[Finding]:
    """On a device of each selected ISA, then on one of another, to show what that gets."""
    selected, is_started = built.resolution.gpu_isa, False
    for isa in selected:
        name, unproved = f"simulated {catalog.GPU_ISA[isa].title}", "its kernels are not proved"
        try:
            if not (devices := simulators.for_isas([isa])):
                yield Finding(name, NOT_RUN, f"{unproved}: no driver simulates it")
                continue
            yield from on_named(built, devices[0], probe)
            is_started = True
        except UnavailableError as error:
            yield Finding(name, NOT_RUN, f"{unproved}: {error}. {simulators.FETCH.rstrip('.')}")
    others = built.resolution.release.gpu_isas
    for device in simulators.for_isas(i for i in others if i not in selected)[-1:] * is_started:
        try:
            yield from _renamed(device, _as_outsider(built, simulators.start(device), probe))
        except UnavailableError as error:
            yield Finding("a device outside the selection", NOT_RUN, str(error))
