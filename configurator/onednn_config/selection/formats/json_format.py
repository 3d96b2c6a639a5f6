"""The whole resolution. Its keys are a public contract."""

import json

from onednn_config.selection.model import Resolution


def render(resolution: Resolution) -> str:
    selection = resolution.selection
    data = {
        "onednn": resolution.onednn,
        "target": resolution.target.name,
        "workload": resolution.workload,
        "primitives": {
            name: {"state": member.state, "because": member.because}
            | ({"only_on": member.only_on} if member.only_on else {})
            for name, member in resolution.primitives.items()
        },
        "cpu_isa": selection.cpu_isa,
        "min_cpu_isa": resolution.cpu_floor or resolution.target.architecture.ladder[0],
        "compute_library": selection.compute_library,
        "gemm": selection.gemm,
        "threading": selection.threading,
        "openmp_runtime": selection.openmp_runtime,
        "gpu_isa": resolution.gpu_isa,
        "gpu_runtime": selection.gpu_runtime,
        "dtypes": resolution.dtypes,
        "graph": resolution.graph is not None,
        "blas": resolution.blas,
        "blas_stubs": resolution.blas_stubs,
        "soname": resolution.soname,
        "stubs": selection.stubs,
        "fallback": selection.fallback,
        "post_ops": resolution.post_ops,
        "unseen": selection.unseen,
        "callable": selection.callable,
        "defines": resolution.defines,
        "macros": resolution.macros,
        "cmake": resolution.cmake,
        "notes": resolution.notes,
    }
    return json.dumps(data, indent=2) + "\n"
