"""The whole resolution. Its keys are a public contract."""

import json

from onednn_config.model import Resolution


def render(resolution: Resolution) -> str:
    selection = resolution.selection
    data = {
        "onednn": resolution.onednn,
        "workload": resolution.workload,
        "primitives": {
            name: {"state": member.state, "because": member.because}
            for name, member in resolution.primitives.items()
        },
        "cpu_isa": selection.cpu_isa,
        "min_cpu_isa": selection.min_cpu_isa,
        "gemm": selection.gemm,
        "threading": selection.threading,
        "gpu_isa": resolution.gpu_isa,
        "gpu_runtime": selection.gpu_runtime,
        "dtypes": resolution.dtypes,
        "graph": resolution.graph is not None,
        "blas": resolution.blas,
        "soname": selection.soname,
        "stubs": selection.stubs,
        "fallback": selection.fallback,
        "defines": resolution.defines,
        "macros": resolution.macros,
        "cmake": resolution.cmake,
        "notes": resolution.notes,
    }
    return json.dumps(data, indent=2) + "\n"
