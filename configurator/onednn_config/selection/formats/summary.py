"""A resolution's settings in a few words each, for the text format and for `diff`."""

from onednn_config.machine import target
from onednn_config.selection.model import Member, Resolution
from onednn_config.upstream import catalog


def standing(member: Member) -> str:
    """As 'chosen', 'forced by deconvolution', or 'implied by reorder, on the GPU only'."""
    by = f" by {', '.join(member.because)}" if member.because else ""
    return member.state + by + (f", on the {member.only_on.upper()} only" if member.only_on else "")


def blas_state(resolution: Resolution) -> str:
    if resolution.blas_stubs:
        return "stubs that compute nothing"
    return "full speed" if resolution.blas else "working, but may be slow"


def settings(resolution: Resolution) -> dict[str, str]:
    """Everything but the primitives. What does not apply is left out."""
    selection = resolution.selection
    rows = {"oneDNN": resolution.onednn, "workload": resolution.workload}
    if resolution.target != target.LINUX_X86_64 or not resolution.target.is_native:
        rows["target"] = resolution.target.name
    rows["CPU ISA"] = selection.cpu_isa
    if resolution.cpu_floor:
        rows["minimum CPU ISA"] = resolution.cpu_floor
    if resolution.has_cpu:
        rows |= {"GEMM ISA": selection.gemm, "threading": selection.threading}
    if resolution.openmp_runtime:
        rows["OpenMP runtime"] = resolution.openmp_runtime
    if selection.compute_library != "none":
        rows["compute library"] = selection.compute_library
    rows["GPU ISA"] = ", ".join(catalog.GPU_ISA[n].title for n in resolution.gpu_isa) or "none"
    if resolution.has_gpu:
        rows["GPU runtime"] = selection.gpu_runtime
    rows["data types"] = ", ".join(resolution.dtypes or ("all",))
    if resolution.post_ops:
        rows["post-ops"] = ", ".join(resolution.post_ops)
    rows["Graph API"] = "on" if resolution.graph else "off"
    rows["BLAS"] = blas_state(resolution)
    rows["exports"] = selection.exports
    if resolution.soname != resolution.target.shared_name:
        rows["name"] = selection.soname
    if selection.stubs:
        rows["stubs"] = ", ".join(selection.stubs)
    if selection.unseen != "refuse":
        rows["unseen work"] = selection.unseen
        reach = ("all",) if selection.callable is None else selection.callable
        rows["callable"] = ", ".join(reach) or "none"
    rows |= dict(selection.options)
    rows |= {f"{name} keeps": ", ".join(kept) for name, kept in selection.implementations}
    if selection.implementations:
        rows |= {"recorded with": selection.recorded_with, "recorded on": selection.recorded_on}
        rows |= {f"picks on {step}": ", ".join(own) for step, own in selection.picks}
    on_gpu = selection.gpu_implementations
    return rows | {f"GPU {name} keeps": ", ".join(kept) for name, kept in on_gpu}


def columns(rows: dict[str, str], indent: str = "") -> list[str]:
    width = max(map(len, rows), default=0)
    return [f"{indent}{name:<{width}}  {value}".rstrip() for name, value in rows.items()]
