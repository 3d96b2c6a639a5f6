"""What a manifest promises, in the few words that the child process needs."""

from collections.abc import Sequence
from dataclasses import dataclass

OK = "ok"
OUT = "out"
NOT_RUN = "not run"
GPU_JIT = "gpu JIT kernels"


@dataclass(frozen=True, kw_only=True)
class Promise:
    version: str
    primitives: Sequence[str]
    training: bool
    backward_data: bool
    cpu_runtime: str
    """As CMake names it: NONE for no CPU engine."""
    gpu_isa: Sequence[str]
    graph: bool
    blas: bool

    @property
    def attention(self) -> bool:
        return self.graph and "sdpa" in self.primitives
