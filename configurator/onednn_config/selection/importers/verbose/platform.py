"""The engines and runtimes of the library that wrote a log."""

import re
from typing import Any

from onednn_config.machine import target
from onednn_config.selection.importers.imported import Request, listing
from onednn_config.selection.importers.verbose import devices
from onednn_config.selection.importers.verbose.scanner import Tally
from onednn_config.selection.model import Selection
from onednn_config.upstream import catalog

_MINIMA = {
    "avx512": r"AVX-512|AVX ?10",
    "avx2": r"AVX2|AVX-512|AVX ?10",
    **{f"sve{bits}": rf"SVE \({bits}" for bits in (512, 256, 128)},
}
"""With the words that a header has for a CPU that reaches each."""
_LEVEL_ZERO = {"Level Zero", "ZE"}
_SYCL = {"DPC++", "SYCL"}


_HEADERS = {"Intel": target.LINUX_X86_64, "AArch64": target.LINUX_AARCH64}
_OF_ARM = re.compile(r"(?<![a-z])(acl|sve|asimd|kleidiai)", re.I)
_OF_NO_TARGET = re.compile(r"(?<![a-z])(rvv|rv64|ppc64)", re.I)


def architecture(tally: Tally, request: Request, said: dict[str, Any], notes: list[str]) -> bool:
    """Set the target. False if the log's CPU implementations are not that target's."""
    names = {use.implementation for use in tally.uses if use.engine == "cpu"}
    stated = tally.stated("cpu,isa")
    foreign = [isa for isa in stated if not isa.startswith(tuple(_HEADERS))]
    foreign += [] if stated else filter(_OF_NO_TARGET.search, names)
    seen = {_HEADERS[word] for word in _HEADERS for isa in stated if isa.startswith(word)}
    if not stated and any(map(_OF_ARM.search, names)):
        seen = {target.LINUX_AARCH64}
    wanted = target.named(request.asked.target)
    if len(seen) == 1 and not request.asked.target:
        (own,) = seen
        if own.architecture is not wanted.architecture or own is target.LINUX_AARCH64:
            wanted, said["target"] = own, own.name
            notes.append(f"The log is from {own.architecture.title}, so the target is {own.name}.")
    foreign += [t.architecture.title for t in seen if t.architecture is not wanted.architecture]
    if foreign:
        notes.append(
            f"The log is from another architecture ({listing(foreign)}) than {wanted.name}. "
            "The preset has its primitives, but none of its implementations."
        )
    elif seen and any("acl" in re.split("[:_+]", name) for name in names):
        said["compute_library"] = "acl"
        notes.append("The log uses the Arm Compute Library, so a build needs it in ACL_ROOT_DIR.")
    return not foreign


def engines(tally: Tally, request: Request, notes: list[str]) -> dict[str, object]:
    """The settings for the engines and the threading runtime."""
    said: dict[str, object] = {}
    used = {use.engine for use in tally.uses} | {each.engine for each in tally.partitions}
    gpus = {engine for engine in used if "gpu" in engine}
    if "gpu_isa" in request.flags:
        said["gpu_isa"] = request.asked.gpu_isa
    elif gpus:
        isas = devices.used_isas(gpus, tally.devices)
        said["gpu_isa"] = list(isas.values())
        notes += [f"{listing([name])} is {catalog.GPU_ISA[i].title}." for name, i in isas.items()]
    if said.get("gpu_isa") and "gpu_runtime" not in request.flags:
        stated = tally.stated("gpu,runtime")
        if stated & _SYCL:
            said["gpu_runtime"] = "sycl"
            notes.append("The GPU runtime is SYCL, as in the log. It needs the DPC++ compiler.")
        elif stated & _LEVEL_ZERO:
            said["gpu_runtime"] = "level-zero"
            notes.append("The GPU runtime is Level Zero, as in the log.")
        elif others := stated - {"OpenCL", "none"}:
            notes.append(
                f"The log's GPU runtime is {listing(others)}, which cannot be built. "
                "OpenCL takes its place, so that program cannot use the library."
            )
    if said.get("gpu_isa") and not any("cpu" in engine for engine in used):
        if "cpu_isa" not in request.flags:
            said["cpu_isa"] = "none"
            notes.append("Nothing ran on the CPU, so its engine is off. --cpu-isa all turns it on.")
    elif "threading" not in request.flags:
        said["threading"] = _threading(tally.stated("cpu,runtime"), notes)
    return said


def _threading(stated: set[str], notes: list[str]) -> str | None:
    known = {each.name for name in stated if (each := catalog.find(name, catalog.THREADING))}
    if len(known) > 1 or stated & _SYCL:
        notes.append(
            f"The log's CPU runtime is {listing(stated)}. OpenMP takes its place; --threading "
            "gives another."
        )
    elif known and Selection().threading not in known:
        (runtime,) = known
        notes.append(f"The threading runtime is {runtime}, as in the log.")
        return runtime
    return None


def _step(header_isa: str) -> str:
    """The highest step of the ladder that a header's CPU is known to have."""
    lowest = target.AARCH64 if header_isa.startswith("AArch64") else target.X86_64
    reached = (name for name, words in _MINIMA.items() if re.search(words, header_isa))
    return next(reached, lowest.ladder[0])


def recorder(tally: Tally) -> dict[str, object]:
    """The release and the CPU that picked the log's implementations, if it has one of each."""
    versions, steps = tally.stated("version"), set(map(_step, tally.stated("cpu,isa")))
    if len(set(map(catalog.parse_version, versions))) != 1:
        return {}
    return {"recorded_with": min(versions), "recorded_on": min(steps) if len(steps) == 1 else None}


def suggest_minimum(tally: Tally, request: Request, notes: list[str]) -> None:
    """Only the user knows the other CPUs that the library will meet, so it is never set."""
    stated = tally.stated("cpu,isa")
    if stated and "min_cpu_isa" not in request.flags:
        for name, words in _MINIMA.items():
            if all(re.search(words, each) for each in stated):
                notes.append(
                    f"The log's CPU has {name}. If all of yours do, --min-cpu-isa {name} leaves "
                    "out the kernels for older ones."
                )
                return
