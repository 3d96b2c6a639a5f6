"""What to add to a selection so that a problem runs, or runs as fast as it did."""

import re

from onednn_config import catalog
from onednn_config.model import Problem, Resolution
from onednn_config.replay import verdicts


def _flags(problem: Problem, resolution: Resolution) -> list[str]:
    flags = []
    if "gpu" in problem.engine and not resolution.has_gpu:
        flags.append("--gpu-isa with the device's ISA")
    if "cpu" in problem.engine and not resolution.has_cpu:
        flags.append("--cpu-isa all")
    if problem.primitive == "gemm_api":
        flags += [] if resolution.blas else ["--with blas"]
    elif problem.primitive not in resolution.primitives:
        flags.append(f"--with {problem.primitive}")
    if problem.prop_kind.startswith("backward") and resolution.workload == "inference":
        flags.append("--workload training")
    words = re.findall(r"[_:]([a-z]+\d+(?:_e\dm\d)?|e8m0)(?=:)", problem.memory)
    used = [dtype.name for dtype in catalog.DTYPES if dtype.name in words]
    if resolution.dtypes and (lacking := [name for name in used if name not in resolution.dtypes]):
        flags.append(f"--dtypes {','.join([*resolution.dtypes, *lacking])}")
    return flags


def of(problem: Problem, status: str, resolution: Resolution) -> str:
    if status not in (verdicts.UNIMPLEMENTED, verdicts.SLOWER):
        return ""
    if flags := _flags(problem, resolution):
        return f"add {' '.join(flags)}"
    engine: catalog.Engine = "gpu" if "gpu" in problem.engine else "cpu"
    kept = resolution.selection.recorded(engine).get(problem.primitive)
    if kept and problem.implementation not in kept:
        table = "gpu.implementations" if engine == "gpu" else "implementations"
        return f'add "{problem.implementation}" to {problem.primitive} under [{table}]'
    if engine == "gpu":
        return "the selection cuts nothing that it uses: the log may be from another release or GPU"
    if resolution.selection.cpu_isa not in ("all", "none"):
        return "try --cpu-isa all"
    return "the selection cuts nothing that it uses: the log may be from another release or CPU"
