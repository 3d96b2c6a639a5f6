"""What can be said of a GPU build beyond its primitives: the ISAs compiled, the JIT chosen."""

from collections.abc import Sequence

from onednn_config import catalog
from onednn_config.loading.child import FAILED, NOTED, Finding
from onednn_config.manifest import Manifest
from onednn_config.verify.promise import GPU_JIT, NOT_RUN, OK

_GENERATED = ("convolution", "matmul")
"""Primitives that have a kernel generator for every ISA."""


def _titles(names: Sequence[str]) -> str:
    known = catalog.GPU_ISA
    return ", ".join(known[name].title if name in known else name for name in names) or "no ISA"


def compiled_isas(manifest: Manifest) -> Finding:
    """Compare the kernel generators that the build found in its objects with the selection."""
    name, resolution = "gpu ISAs compiled", manifest.resolution
    if "gpu_cores" not in manifest.extra:
        return Finding(name, NOT_RUN, "the manifest does not record them")
    found = [isa.name for isa in catalog.GPU_ISAS if isa.ngen_core in manifest.extra["gpu_cores"]]
    detail = f"the objects hold kernel generators for {_titles(found)}"
    if set(found) == set(resolution.gpu_isa):
        return Finding(name, OK, detail)
    if not found and not any(primitive in resolution.primitives for primitive in _GENERATED):
        return Finding(name, OK, f"{detail}, and these primitives can do without")
    return Finding(name, FAILED, f"{detail}, but the selection is {_titles(resolution.gpu_isa)}")


def generated_kernels(manifest: Manifest, isa: str, findings: Sequence[Finding]) -> list[Finding]:
    """On a device of a known ISA, JIT kernels must be made if, and only if, it was selected."""
    if any(finding.name == GPU_JIT for finding in findings):
        return []  # The device takes none, which says nothing of the library.
    selected = isa in manifest.resolution.gpu_isa
    judged = []
    for finding in findings:
        primitive = finding.name.removeprefix("gpu ")
        if primitive in _GENERATED and primitive in manifest.resolution.primitives:
            made = finding.status == OK and "jit" in finding.implementation
            detail = (
                f"{'created' if made else 'not created'} for {_titles([isa])}, "
                f"which is {'' if selected else 'not '}selected"
            )
            status = FAILED if made != selected else OK if made else NOTED
            judged.append(Finding(f"gpu JIT {primitive}", status, detail))
    return judged
