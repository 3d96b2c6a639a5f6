"""What to add to a selection so that a problem runs, or runs as fast as it did."""

import re

from onednn_config.selection.model import Problem, Resolution
from onednn_config.selection.resolver import at_full_speed
from onednn_config.upstream import catalog, optional_apis, post_ops
from onednn_config.verify.replay import verdicts

_API_OF_KIND = dict.fromkeys(("ukernel", "brgemm", "transform", "pack_B"), "ukernel")
_API_OF_KIND["graph"] = "graph"
"""What a log has in place of a primitive's name, when a line comes from an optional API."""


def certainly_lacking(problem: Problem, resolution: Resolution) -> list[str]:
    """The flags without which the library refuses the problem. The manifest alone shows them."""
    flags, name = [], problem.primitive
    if "gpu" in problem.engine and not resolution.has_gpu:
        flags.append("--gpu-isa with the device's ISA")
    if "cpu" in problem.engine and not resolution.has_cpu:
        flags.append("--cpu-isa all")
    if name == "gemm_api" and resolution.blas_stubs:
        flags.append("--with blas")
    if name in catalog.PRIMITIVE and name not in resolution.primitives_on(
        *problem.engine.split("2")
    ):
        flags.append(f"--with {name}")
    if name in _API_OF_KIND and _API_OF_KIND[name] not in resolution.optional_apis:
        flags += (api.flag for api in optional_apis.STUBBABLE if api.name == _API_OF_KIND[name])
    if not resolution.has_pass(name, problem.prop_kind):
        flags.append("--workload training")
    if ":sparse:" in problem.memory and not resolution.has_sparse_memory:
        flags.append(f"--option {optional_apis.SPARSE}=ON")
    if problem.engine == "cpu" and (cut := _cut_post_ops(problem, resolution)):
        flags.append(f"--post-ops {','.join([*(resolution.post_ops or ()), *cut])}")
    return flags


def _cut_post_ops(problem: Problem, resolution: Resolution) -> list[str]:
    text = f"{problem.attributes} {problem.auxiliary if problem.primitive == 'eltwise' else ''}"
    used = set(map(post_ops.name_of, re.findall(r"\w+", text)))
    return [name for name in post_ops.cut_by(resolution.post_ops) if name in used]


def lacking_types(problem: Problem, resolution: Resolution) -> list[str]:
    words = re.findall(r"[_:]([a-z]+\d+(?:_e\dm\d)?|e8m0)(?=:)", problem.memory)
    used = [dtype.name for dtype in catalog.DTYPES if dtype.name in words]
    if resolution.dtypes and (lacking := [name for name in used if name not in resolution.dtypes]):
        return [f"--dtypes {','.join([*resolution.dtypes, *lacking])}"]
    return []


def of(problem: Problem, status: str, resolution: Resolution) -> str:
    if status not in (verdicts.UNIMPLEMENTED, verdicts.SLOWER):
        return ""
    resolution = at_full_speed(resolution)
    if flags := certainly_lacking(problem, resolution) + lacking_types(problem, resolution):
        return f"add {' '.join(flags)}"
    engine: catalog.Engine = "gpu" if "gpu" in problem.engine else "cpu"
    recorded = resolution.selection.recorded(engine)
    if (kept := recorded.get(problem.primitive)) and problem.implementation not in kept:
        table = "gpu.implementations" if engine == "gpu" else "implementations"
        return f'add "{problem.implementation}" to {problem.primitive} under [{table}]'
    # An implementation may run on other types or primitives than its line shows.
    suspects = {
        "--cpu-isa all": engine == "cpu" and resolution.selection.cpu_isa != "all",
        "--dtypes all": resolution.dtypes is not None,
        "--untrim all": bool(recorded),
    }
    elsewhere = f"the log may be from another release or {engine.upper()}"
    if flags := [flag for flag in suspects if suspects[flag]]:
        return f"try {' '.join(flags)}; if that changes nothing, {elsewhere}"
    return f"the selection cuts nothing that it uses: {elsewhere}"
