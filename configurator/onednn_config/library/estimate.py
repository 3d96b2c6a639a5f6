"""The size and compile time of a selection, before any build."""

import json
from dataclasses import dataclass

from onednn_config import paths
from onednn_config.model import Resolution

MEASUREMENTS_PATH = "third_party/onednn/measurements.json"


@dataclass(frozen=True)
class Estimate:
    size_bytes: int
    cpu_seconds: float


def estimate(resolution: Resolution) -> Estimate | None:
    """None when nothing was measured for it."""
    path = paths.data_dir() / MEASUREMENTS_PATH
    if not path.is_file():
        return None
    wanted = {
        "onednn": resolution.onednn,
        "cmake": resolution.cmake,
        "dtypes": resolution.dtypes and list(resolution.dtypes),
        "graph": resolution.graph is not None,
        "blas": resolution.blas,
    }
    if not resolution.selection.implementations:
        for build in json.loads(path.read_bytes())["builds"]:
            if wanted.items() <= build.items():
                return Estimate(build["size_bytes"], build["cpu_seconds"])
    return None
