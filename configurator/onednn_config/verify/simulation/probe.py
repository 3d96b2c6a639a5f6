"""Ask the OpenCL driver what it presents. oneDNN is not loaded, so it cannot be at fault."""

from collections.abc import Mapping

from onednn_config.verify.loader import gpus
from onednn_config.verify.loader.child import Outcome, Step


def steps(job: Mapping[str, object]) -> list[Step]:
    return [Step("driver", _first_gpu)]


def _first_gpu() -> Outcome:
    """Its ISA takes the place of a status."""
    gpu = gpus.first()
    return (gpu.isa or "", gpu.driver_version, "") if gpu else ("", "", "")
