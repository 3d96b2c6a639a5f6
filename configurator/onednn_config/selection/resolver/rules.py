"""The rules by which a selection resolves."""

from collections.abc import Iterator
from dataclasses import replace

from onednn_config.machine import target as targets
from onednn_config.selection.model import Member, Resolution, Selection
from onednn_config.selection.resolver import defines, needs, platforms, unseen
from onednn_config.upstream import catalog, releases
from onednn_config.upstream.releases import Release
from onednn_config.util.errors import InputError


def resolve(selection: Selection) -> Resolution:
    """Work out everything that follows from `selection`, or raise InputError."""
    chosen = resolve_chosen(selection)
    if selection.unseen == "refuse":
        return chosen
    return unseen.explained(resolve_chosen(unseen.widened(chosen, selection)), chosen, selection)


def at_full_speed(resolution: Resolution) -> Resolution:
    """The part of a library that keeps its kernels. Only `--unseen slow` builds more than this."""
    selection = resolution.selection
    if selection.unseen == "refuse":
        return resolution
    chosen = resolve_chosen(replace(selection, onednn=resolution.onednn))
    return chosen if selection.unseen == "slow" else resolve(unseen.widened(chosen, selection))


def resolve_chosen(selection: Selection) -> Resolution:
    """As `resolve`, without what `--unseen` adds."""
    release = selection.release
    if catalog.parse_version(release.version) < catalog.OLDEST:
        raise InputError(
            f"oneDNN {release.version} is too old",
            f"Use {catalog.show_version(catalog.OLDEST)} or later, such as "
            f"{catalog.DEFAULT_RELEASE}.",
        )
    _require_choices(selection, release)
    gpu_isa = (*release.in_order("gpu_isas"),) if "all" in selection.gpu_isa else selection.gpu_isa
    if selection.cpu_isa == "none" and not gpu_isa:
        raise InputError(
            "no engine is selected", "Give a CPU ISA (--cpu-isa all) or a GPU ISA (--gpu-isa xe2)."
        )
    target = targets.named(selection.target)
    platforms.require_possible(selection, target)
    available = release.in_order("primitives")
    asked = available if selection.primitives is None else selection.primitives
    chosen = [name for name in asked if name not in selection.without]
    if not chosen:
        raise InputError(
            "no primitive is selected", "Name at least one, as in --primitives matmul,reorder."
        )
    obstacle = _graph_obstacle(selection, release.version)
    possible = replace(selection, graph=False) if obstacle else selection
    primitives, graph = needs.close(possible, release.version, chosen, available)
    everything = len(primitives) == len(available)
    blas_stubs = selection.cpu_isa == "none" or selection.blas is False
    blas = not blas_stubs and (everything or bool(selection.blas))
    subset = None if everything else list(primitives)
    wants_graph = everything if selection.graph is None else selection.graph
    lacking = [obstacle] if obstacle and wants_graph else []
    values = defines.build_defines(selection, release, subset)
    resolution = Resolution(
        selection=selection,
        onednn=release.version,
        primitives=primitives,
        all_primitives=everything,
        gpu_isa=gpu_isa,
        dtypes=_dtypes(selection.dtypes),
        graph=graph,
        blas=blas,
        blas_stubs=blas_stubs,
        defines=values,
        macros=defines.registration_macros(selection, release, list(primitives), gpu_isa, target),
        cmake=defines.cmake_options(selection, release, values, graph is not None, target),
        notes=(
            *_release_notes(selection, release, [*primitives, *gpu_isa]),
            *lacking,
            *_notes(selection, primitives, graph),
            *platforms.notes(selection, target),
        ),
        target=target,
    )
    # A preset keeps what was recorded, so that `unseen` can be changed back. That needs no note.
    if selection.post_ops and selection.unseen == "refuse" and not resolution.post_ops:
        note = f"Every post-op is kept, since {resolution.needs_every_post_op}."
        return replace(resolution, notes=(*resolution.notes, note))
    return resolution


def _require_choices(selection: Selection, release: Release) -> None:
    """A data type that the release lacks does no harm, and options wait for the tree itself."""
    named = [each for each in selection.named_choices if each.fact not in ("dtypes", "options")]
    for choice in named:
        if release.has(choice):
            continue
        other, leave = releases.best_for(named), f"leave {choice.label} out"
        if other is None and releases.having(choice):
            fix = f"No pinned release has all that is chosen, so {leave} or name a --source."
        elif other is None:
            fix = f"Give the --source that has it, or {leave}."
        elif selection.source_facts is release:
            fix = f"Give --source a tree that has it, such as upstream's {other}, or {leave}."
        else:
            fix = f"Use --onednn {other}, or {leave}."
        raise InputError(releases.absence(choice, release.version), fix)


def _release_notes(selection: Selection, release: Release, inside: list[str]) -> Iterator[str]:
    usual, named = releases.named(catalog.DEFAULT_RELEASE), selection.named_choices
    if selection.onednn is None and release is not usual:
        lacking = " or ".join(choice.label for choice in named if not usual.has(choice))
        yield (
            f"oneDNN {usual.version}, the default, has no {lacking}, so this takes "
            f"{release.version}. --onednn names another."
        )
    for choice in named:
        if choice.fact == "dtypes" and not release.has(choice):
            yield f"{releases.absence(choice, release.version)}."
    names = {*inside, *(choice.name for choice in named)}
    undescribed = (each.name for fact in catalog.BY_FACT for each in release.undescribed(fact))
    if new := [name for name in dict.fromkeys(undescribed) if name in names]:
        yield (
            f"This tool does not know {', '.join(new)}: none of that code is trimmed, and any "
            "primitive that it needs must be added with --with."
        )
    if release.borrowed:
        yield (
            "These could not be read from the source, so those of the nearest pinned release stand "
            f"in: {', '.join(release.borrowed).replace('_', ' ')}."
        )


def _graph_obstacle(selection: Selection, release: str) -> str | None:
    """Why the CMake of `release` would refuse the Graph API."""
    with_opencl = bool(selection.gpu_isa) and selection.gpu_runtime == "opencl"
    limits = (
        (selection.workload == "inference", "in an inference build", catalog.GRAPH_IN_INFERENCE),
        (with_opencl, "beside the GPU engine", catalog.GRAPH_WITH_OPENCL),
    )
    for applies, where, since in limits:
        if applies and catalog.parse_version(release) < since:
            when = catalog.show_version(since)
            return f"The Graph API is off: oneDNN {release} has none {where}. It arrives in {when}."
    return None


def _dtypes(asked: tuple[str, ...] | None) -> tuple[str, ...] | None:
    if asked is None:
        return None
    kept = {"f32", *asked}
    while more := {c for name in kept for c in catalog.DTYPE_COMPANIONS.get(name, ())} - kept:
        kept |= more
    return tuple(name for name in dict.fromkeys((*catalog.DTYPE, *asked)) if name in kept)


def _notes(
    selection: Selection, primitives: dict[str, Member], graph: Member | None
) -> Iterator[str]:
    has_cpu = selection.cpu_isa != "none"
    if "deconvolution" in primitives and selection.workload == "inference":
        yield "deconvolution keeps convolution's backward-data kernels, in inference too."
    if graph is None:
        for name in primitives:
            if catalog.PRIMITIVE[name].graph_only:
                yield (
                    f"With the Graph API off, {name} cannot be reached through the public API. "
                    "Add --with graph."
                )
    if has_cpu and selection.blas is False:
        yield (
            "The BLAS functions (dnnl_sgemm and its family) are stubs that compute nothing, so a "
            "program that ignores their status gets wrong numbers. Add --with blas to keep them."
        )
    if selection.openmp_runtime != "auto" and not (has_cpu and selection.threading == "openmp"):
        yield "The OpenMP runtime has no effect, since the library does not use OpenMP."
    if selection.cpu_isa in ("sse41", "avx2") and selection.gemm == "all":
        yield (
            f"GEMM kernels above {selection.cpu_isa} can never run in this library. "
            f"--gemm {selection.cpu_isa} leaves them out."
        )
    release = selection.release
    for name in primitives if selection.gpu_isa else ():
        if name not in release.gpu_primitives:
            yield f"oneDNN {release.version} has no {name} for the GPU."
    if not selection.gpu_isa and selection.gpu_runtime != Selection().gpu_runtime:
        yield "The GPU runtime has no effect, since there is no GPU engine. Add --gpu-isa."
    if not selection.gpu_isa and selection.gpu_implementations:
        yield "The GPU implementations have no effect, since there is no GPU engine."
