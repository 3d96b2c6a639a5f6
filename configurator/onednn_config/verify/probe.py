"""The steps of a verification, as the child process runs them."""

import ctypes
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from onednn_config.upstream import optional_apis
from onednn_config.verify import attention, blas, primitive_steps
from onednn_config.verify.loader import gpus
from onednn_config.verify.loader.capi import Api
from onednn_config.verify.loader.child import FAILED, NOTED, Outcome, Step
from onednn_config.verify.promise import GPU_DEVICE, GPU_JIT, NOT_RUN, OK, Promise


def steps(job: Mapping[str, Any]) -> list[Step]:
    library, api = Path(job["library"]), Api.of(job)
    promise = Promise(**job["promise"])
    if job["part"] == "gpu":
        return list(_gpu_steps(api, promise, computes=job["computes"]))
    needed = promise.cpu_floor_mask
    seems_below = api.value("get_effective_cpu_isa") & needed != needed if needed else False
    refusal = Step("a CPU below the minimum", partial(primitive_steps.all_refused, api))
    if job["part"] == "below":
        unlowered = (NOT_RUN, "this library does not read ONEDNN_MAX_CPU_ISA", "")
        return [refusal if seems_below else Step(refusal.name, lambda: unlowered)]
    if (is_below := job["is_below"]) is None:
        # oneDNN understates some AArch64 CPUs, such as those with SME, and those are not refused.
        is_below = seems_below and primitive_steps.all_refused(api)[0] == OK
    found = [
        Step("release and runtimes", partial(_identity, api, promise)),
        Step("exports", partial(_exports, api, promise)),
    ]
    found += (Step(f"{name} stubs", partial(_stubs, api, library, name)) for name in promise.stubs)
    if is_below and "bridge" in job:
        return [refusal]
    if is_below:
        why = f"this CPU lacks {promise.cpu_floor}: run `verify` on one that has it"
        found.append(Step("cpu primitives", lambda: (NOT_RUN, why, "")))
    elif promise.cpu_runtime != "NONE":
        found += primitive_steps.steps(api, promise, "cpu")
        if promise.attention:
            found.append(Step("cpu attention graph", partial(attention.compute_on_cpu, api)))
    return [*found, *blas.steps(api, promise)]


def _gpu_steps(api: Api, promise: Promise, *, computes: bool) -> Iterator[Step]:
    if not api.value("engine_get_count", "gpu"):
        unseen = "no real one was found, so no numbers were checked on a GPU"
        yield Step(GPU_DEVICE, lambda: (NOT_RUN, unseen if computes else "it is not seen", ""))
        return
    gpu = gpus.first() or gpus.Gpu("a device that OpenCL does not list", None, "unknown")
    served = gpu.isa is None or gpu.isa in promise.gpu_isa
    about = f"{gpu.name}, {gpu.isa or 'of an unknown ISA'}, driver {gpu.driver_version}"
    if not served:
        about += ": the library is not built for it, so what cannot be created is only noted"
    yield Step(GPU_DEVICE, lambda: (OK if served else NOTED, about, ""))
    if served and not (takes := gpus.takes_generated_kernels(api)):
        name, why = (
            GPU_JIT,
            "the device failed oneDNN's trial kernel, so it gets OpenCL kernels only",
        )
        if takes is None:
            name, why = "gpu trial kernel", "the library does not export its result"
        yield Step(name, lambda: (NOT_RUN, why, ""))
    trouble = FAILED if served else NOTED
    yield from primitive_steps.steps(api, promise, "gpu", trouble, computes=computes)
    if promise.attention:
        yield Step("gpu attention graph", partial(attention.compile_on_gpu, api), trouble)


def _identity(api: Api, promise: Promise) -> Outcome:
    version = api.version()
    release = ".".join(map(str, version.numbers))
    if not f"{release}.".startswith(f"{promise.version}."):
        return FAILED, f"the library is oneDNN {release}, not {promise.version}", ""
    runtimes = {"cpu": promise.cpu_runtime, "gpu": promise.gpu_runtime}
    for engine, runtime in runtimes.items():
        if (real := getattr(version, f"{engine}_runtime")) != api.constant(f"RUNTIME_{runtime}"):
            name = api.text("runtime2str", real).upper()
            return FAILED, f"its {engine.upper()} runtime is {name}, not {runtime}", ""
    return OK, f"oneDNN {release}, CPU {runtimes['cpu']}, GPU {runtimes['gpu']}", ""


def _stubs(api: Api, library: Path, name: str) -> Outcome:
    from onednn_config.machine import binaries

    (prefixes,) = (each.prefixes for each in optional_apis.STUBBABLE if each.name == name)
    with binaries.opened(library) as binary:
        exported = binary.exports
    functions = sorted(symbol for symbol in exported if symbol.startswith(prefixes))
    if not functions:
        return FAILED, "none is exported: this release may not have that API", ""
    for function in functions:
        status = api.loaded.function(api.address(function) or 0, ())()
        if ctypes.c_int(status).value != api.constant("unimplemented"):
            return FAILED, f"{function} does not give unimplemented", ""
    return OK, f"{len(functions)} functions give unimplemented", ""


def _exports(api: Api, promise: Promise) -> Outcome:
    # Upstream installs every runtime's header, and defines only the chosen runtime's functions.
    applies = {
        "graph": promise.graph,
        "ocl": promise.gpu_runtime == "OCL",
        "threadpool": promise.cpu_runtime == "THREADPOOL",
        "ukernel": promise.cpu_runtime != "NONE",
        "sycl": promise.gpu_runtime == "SYCL",
        "ze": promise.gpu_runtime == "ZE",
    }
    declared = [
        name
        for name, prototype in api.headers.functions.items()
        if all(applies.get(word, True) for word in Path(prototype.header).stem.split("_"))
    ]
    if missing := [name for name in declared if not api.address(name)]:
        listed = ", ".join(missing[:5]) + (", ..." if missing[5:] else "")
        return FAILED, f"{len(missing)} declared functions are not exported: {listed}", ""
    if (
        promise.graph != bool(api.address("dnnl_graph_graph_create"))
        and "graph" not in promise.stubs
    ):
        state = "promises the Graph API, but the library lacks it"
        if not promise.graph:
            state = "leaves the Graph API out, but the library has it"
        return FAILED, f"the manifest {state}", ""
    return OK, f"all {len(declared)} public functions", ""
