"""What can be said of a GPU build beyond its primitives: the ISAs compiled, and what it picks."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from onednn_config.selection.manifest import Manifest
from onednn_config.selection.model import Resolution
from onednn_config.upstream import catalog
from onednn_config.util import paths
from onednn_config.verify.loader.child import FAILED, NOTED, Finding
from onednn_config.verify.promise import NOT_RUN, OK

PICKS = "third_party/onednn/gpu_picks.json"
"""By release, device and case, the implementation that the untrimmed library picks."""
GENERATED = ("convolution", "matmul")
"""Primitives that have a kernel generator for every ISA."""
_OTHER_LISTS = ("ONEDNN_EXPERIMENTAL", "ONEDNN_DEV_MODE")
"""Options that add implementations."""


def titles(names: Sequence[str]) -> str:
    return ", ".join(catalog.GPU_ISA[name].title for name in names) or "no ISA"


def _may_pick_otherwise(resolution: Resolution) -> set[str]:
    """The primitives that were trimmed by name or lost a need, and those that run on such."""
    recorded = dict(resolution.selection.gpu_implementations)
    needs = [need for need in catalog.NEEDS if need.engine != "cpu"]
    found = set(recorded)
    if resolution.dtypes and "f16" not in resolution.dtypes:
        found.add("sdpa")  # Its case is in that type.
    for name, member in resolution.primitives.items():
        if recorded and member.state != "chosen":
            found.add(name)
    found.update(n.primitive for n in needs if not resolution.primitives.keys() >= set(n.needs))
    return found | {need.primitive for need in needs if found.intersection(need.needs)}


def compiled_isas(manifest: Manifest) -> Finding:
    """Compare the kernel generators that the build found in its objects with the selection."""
    name, resolution = "gpu ISAs compiled", manifest.resolution
    if "gpu_cores" not in manifest.extra:
        return Finding(name, NOT_RUN, "the manifest does not record them")
    cores = filter(None, manifest.extra["gpu_cores"])  # nGEN's core 0 stands for no ISA.
    found = [*dict.fromkeys(map(resolution.release.isa_of_core, cores))]
    detail = f"the objects hold kernel generators for {titles(found)}"
    if set(found) == set(resolution.gpu_isa):
        return Finding(name, OK, detail)
    if not found and not any(name in resolution.primitives_on("gpu") for name in GENERATED):
        return Finding(name, OK, f"{detail}, and these primitives can do without")
    return Finding(name, FAILED, f"{detail}, but the selection is {titles(resolution.gpu_isa)}")


@cache
def _recorded() -> dict[str, dict[str, dict[str, str]]]:
    return dict(json.loads((paths.data_dir() / PICKS).read_bytes()))


def with_picks_judged(manifest: Manifest, device: str, findings: list[Finding]) -> list[Finding]:
    """`findings` of a device that takes generated kernels, held to the untrimmed library's."""
    resolution, picks = manifest.resolution, _recorded().get(manifest.version, {}).get(device, {})
    free = _may_pick_otherwise(resolution)
    is_exact = bool(picks) and resolution.cmake.keys().isdisjoint(_OTHER_LISTS)

    def judged(finding: Finding) -> Finding:
        case = finding.name.removeprefix("gpu ")
        if finding.status != OK or not finding.implementation:
            return finding
        if is_exact and (wanted := picks.get(case)):
            if finding.implementation == wanted:
                return replace(finding, detail=f"{finding.detail}, as by the untrimmed library")
            fault = f"the untrimmed library picks {wanted}"
        elif case in GENERATED and "ref" in finding.implementation:
            fault = "the untrimmed library generates a kernel"
        else:
            return finding
        if case.split()[0].rstrip(",").replace("attention", "sdpa") in free:
            return replace(finding, status=NOTED, detail=f"{fault}, which the selection may cut")
        return replace(finding, status=FAILED, detail=fault)

    unknown = Finding(
        "gpu picks",
        NOT_RUN,
        f"those of an untrimmed oneDNN {manifest.version} with these options are not on record, "
        f"so only {' and '.join(GENERATED)} were required to be generated",
    )
    return [*map(judged, findings), *([] if is_exact else [unknown])]
