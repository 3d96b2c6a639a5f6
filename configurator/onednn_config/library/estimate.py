"""Estimate a selection's size and compile time from measurements, with no source tree.

benchmarks/measure_sizes.py makes the measurements and says how.
"""

import json
from dataclasses import dataclass
from functools import cache
from typing import Any

from onednn_config import catalog, paths
from onednn_config.model import Resolution

FILE = "third_party/onednn/measurements.json"
BLAS, GRAPH, WHOLE_GRAPH = "blas", "graph", "whole graph"


@dataclass(frozen=True)
class Estimate:
    size_bytes: int
    cpu_seconds: float
    at_most: bool = False
    """The selection is narrower than what was measured, so these are upper bounds."""


@cache
def _measurements() -> dict[str, Any] | None:
    file = paths.data_dir() / FILE
    return json.loads(file.read_bytes()) if file.exists() else None


def estimate(resolution: Resolution) -> Estimate | None:
    """None if nothing like this selection was measured."""
    data = _measurements()
    if data is None or resolution.onednn != data["onednn"]:
        return None
    return _on_gpu(resolution, data) if resolution.has_gpu else _on_cpu(resolution, data)


def _on_cpu(resolution: Resolution, data: dict[str, Any]) -> Estimate | None:
    wanted = {
        f"{name} {resolution.workload}"
        for name in resolution.primitives
        if not catalog.PRIMITIVE[name].graph_only
    }
    if resolution.blas:
        wanted.add(BLAS)
    if resolution.graph:
        wanted.add(f"{WHOLE_GRAPH} {resolution.workload}" if resolution.all_primitives else GRAPH)
    if not wanted.issubset(data["items"]):
        return None
    mask = sum(1 << bit for bit, name in enumerate(data["items"]) if name in wanted)
    sections, seconds = (
        sum(amount for holders, amount in data[key] if holders & mask)
        for key in ("bytes", "seconds")
    )
    selection = resolution.selection
    narrower = (
        resolution.dtypes is not None
        or bool(selection.implementations)
        or selection.cpu_isa not in ("all", "amx")
        or selection.gemm != "all"
    )
    return Estimate(round(data["scale"] * sections + data["constant"]), seconds, narrower)


def _on_gpu(resolution: Resolution, data: dict[str, Any]) -> Estimate | None:
    if resolution.has_cpu or resolution.workload != "inference":
        return None
    for build in data["gpu"]:
        measured = set(build["primitives"])
        if tuple(build["isa"]) == resolution.gpu_isa and measured >= resolution.primitives.keys():
            same = measured == resolution.primitives.keys() and resolution.graph is not None
            return Estimate(build["bytes"], build["seconds"], not same)
    return None
