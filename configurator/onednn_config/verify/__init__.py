"""Prove that a built folder's library is what its manifest promises."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from onednn_config import manifest
from onednn_config.errors import InputError, unknown_name
from onednn_config.loading import child
from onednn_config.loading.loadable import loadable
from onednn_config.manifest import Manifest
from onednn_config.verify import devices, gpu_evidence
from onednn_config.verify.promise import NOT_RUN, Promise
from onednn_config.verify.report import Verification

__all__ = ["Verification", "simulate", "verify"]

PATIENCE = {"cpu": 60.0, "gpu": 300.0}
"""Seconds that one step may take. A GPU step waits for the driver's compiler."""

_THREADS = {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
"""Enough to use the threading runtime, without spinning on a busy machine."""


def verify(folder: Path, binaries: Sequence[Path] = ()) -> Verification:
    """Check the library in `folder`, on a GPU too if it has that engine and there is one.

    It must also serve each of `binaries`.
    """
    built = manifest.read(folder)
    served: list[child.Finding] = []
    if binaries:
        from onednn_config.verify.binaries import findings as of_binaries

        served += of_binaries(built, binaries)
    with loadable(built) as files:
        findings = _probe(built, files, "cpu", {})
        if built.resolution.has_gpu:
            findings.append(gpu_evidence.compiled_isas(built))
            if findings[0].name != child.LOADING:
                findings += _probe(built, files, "gpu", {})
    return Verification(folder, (*findings, *served))


def simulate(folder: Path, product: str | None = None) -> Verification:
    """Create the GPU primitives on a simulated device: by default, one of a selected ISA."""
    built = manifest.read(folder)
    if not built.resolution.has_gpu:
        raise InputError(
            f"{folder} has no GPU engine, so there is nothing to simulate",
            "Leave out --simulate, or build with --gpu-isa.",
        )
    product = _product(built, product)
    with loadable(built) as files:
        findings = _probe(built, files, "gpu", devices.simulation_variables(product))
    if findings[0].status == NOT_RUN:
        raise InputError(
            f"no OpenCL driver here presents a simulated {product}",
            "Install Intel's: sudo apt-get install intel-opencl-icd",
        )
    findings += gpu_evidence.generated_kernels(built, devices.SIMULATED[product], findings)
    return Verification(folder, tuple(findings))


def _product(built: Manifest, asked: str | None) -> str:
    for product, isa in devices.SIMULATED.items():
        if asked.lower() in (product, isa) if asked else isa in built.resolution.gpu_isa:
            return product
    if asked:
        raise unknown_name("simulated device", asked, devices.SIMULATED)
    raise InputError(
        f"there is no simulated device for {', '.join(built.resolution.gpu_isa)}",
        "To see how the library acts on another GPU, name one: "
        f"--simulate {'|'.join(devices.SIMULATED)}.",
    )


def _probe(
    built: Manifest, files: Mapping[str, str], part: str, variables: Mapping[str, str]
) -> list[child.Finding]:
    resolution = built.resolution
    promise = Promise(
        version=built.version,
        primitives=list(resolution.primitives),
        training=resolution.workload == "training",
        backward_data=resolution.macros.get("REG_BWD_D_PK", False),
        cpu_runtime=resolution.cmake.get("ONEDNN_CPU_RUNTIME", "NONE"),
        gpu_isa=resolution.gpu_isa,
        graph=resolution.graph is not None,
        blas=resolution.blas,
        stubs=[name for name in resolution.selection.stubs if name not in resolution.optional_apis],
    )
    job = {**files, "part": part, "promise": vars(promise)}
    return child.run(
        f"{__name__}.probe", job, patience=PATIENCE[part], variables={**_THREADS, **variables}
    )
