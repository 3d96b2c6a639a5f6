"""What a manifest promises, in the few words that the child process needs."""

from collections.abc import Sequence
from dataclasses import dataclass

from onednn_config.verify.loader.child import FAILED, Outcome

OK = "ok"
OUT = "out"
NOT_RUN = "not run"
RIGHT_NUMBERS, CREATED = "right numbers", "created"
GPU_DEVICE, GPU_JIT = "gpu device", "gpu JIT kernels"
TOLERANCE = 5e-5
"""Of a value, and again of its tensor's root mean square."""


def judged(fault: str, implementation: str = "") -> Outcome:
    if fault:
        return FAILED, f"wrong numbers: {fault}", implementation
    return OK, RIGHT_NUMBERS, implementation


@dataclass(frozen=True, kw_only=True)
class Promise:
    version: str
    primitives: Sequence[str]
    dtypes: Sequence[str]
    lacking_passes: Sequence[list[str]]
    """Each is a primitive and a direction that the workload leaves out."""
    cpu_runtime: str
    gpu_runtime: str
    """As CMake names them: NONE for no such engine."""
    gpu_isa: Sequence[str]
    graph: bool
    blas: bool
    """Whether the BLAS functions compute."""
    stubs: Sequence[str]
    lacking_on_cpu: Sequence[str] = ()
    """The primitives that are in for the GPU only."""
    lacking_on_gpu: Sequence[str] = ()
    """Those that are in for the CPU only, or of which the release has nothing for a GPU."""
    cut_post_ops: Sequence[str] = ()
    cpu_floor: str = ""
    cpu_floor_mask: int = 0

    @property
    def attention(self) -> bool:
        return self.graph and "sdpa" in self.primitives
