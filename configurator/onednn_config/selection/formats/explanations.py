"""Say why a primitive, a feature, an ISA, a define or a macro has its value."""

from collections.abc import Callable, Iterator
from functools import partial

from onednn_config.selection.formats import cause_chain
from onednn_config.selection.model import Member, Resolution
from onednn_config.upstream import catalog, releases
from onednn_config.upstream.releases import Release
from onednn_config.util.errors import unknown_name

_Lines = Iterator[str]
_Topic = Callable[[Resolution], _Lines]


def _presence(resolution: Resolution, name: str, member: Member) -> _Lines:
    """The shortest chain from one of the user's choices, then the names of the other causes."""
    chains = cause_chain.chains_to(resolution, name)
    if member.state == "chosen":
        is_listed = resolution.selection.primitives is not None or name == catalog.GRAPH.name
        yield f"{name} is in: {'you chose it' if is_listed else 'every primitive is chosen'}."
        others = chains
    else:
        shortest, *others = chains
        yield f"{name} is in because {cause_chain.origin(shortest)}:"
        yield from (f"  {link}" for link in shortest)
    for state, forced in (("forced", True), ("implied", False)):
        if causes := [chain[-1].cause.by for chain in others if chain[-1].cause.forced == forced]:
            yield f"It is also {state} by {', '.join(map(cause_chain.title, causes))}."


def _absence(choice: catalog.Choice, resolution: Resolution) -> str:
    other = releases.best_for([choice])
    way = "Upstream's" if resolution.selection.source_facts else "--onednn"
    return f"{releases.absence(choice, resolution.onednn)}. {way} {other} has it."


def _primitive(primitive: catalog.Primitive, resolution: Resolution) -> _Lines:
    name = primitive.name
    member = resolution.primitives.get(name)
    if not resolution.release.has(primitive):
        yield _absence(primitive, resolution)
    elif member is None:
        left_out = name in resolution.selection.without
        why = "it was left out" if left_out else "it was not chosen, and nothing needs it"
        yield f"{name} is out: {why}. --with {name} adds it."
    else:
        yield from _presence(resolution, name, member)
        if member.only_on:
            engine = member.only_on.upper()
            yield f"Only the {engine} gets it. --with {name} adds it for both engines."
        if causes := [cause_chain.title(by) for by in member.forced_by]:
            yield f"To leave it out, also leave out {', '.join(causes)}."
        else:
            yield f"--without {name} leaves it out."
        if primitive.graph_only and not resolution.graph:
            yield "With the Graph API off, it cannot be reached through the public API."


def _feature(feature: catalog.Choice, on: bool, why: str) -> str:
    fix = f"--without {feature.name} turns it off" if on else f"--with {feature.name} turns it on"
    return f"{feature.name} is {'in' if on else 'out'}: {why}. {fix}."


def _graph(resolution: Resolution) -> _Lines:
    asked, member = resolution.selection.graph, resolution.graph
    if member is None:
        why = "it was turned off" if asked is False else "no primitive that is in needs it"
        yield _feature(catalog.GRAPH, False, why)
    elif asked is None and resolution.all_primitives and member.state == "chosen":
        yield _feature(catalog.GRAPH, True, "it comes with the full set of primitives")
    else:
        yield from _presence(resolution, "graph", member)
        yield "--without graph turns it off."


def _blas(resolution: Resolution) -> _Lines:
    stubs = "--without blas leaves stubs that compute nothing."
    if not resolution.has_cpu:
        yield "blas is out: it needs the CPU engine, which is off. Its functions compute nothing."
    elif resolution.blas_stubs:
        yield "blas is out: you turned it off, so its functions are stubs that compute nothing."
        yield "A program that ignores their status gets wrong numbers. --with blas makes them work."
    elif resolution.blas:
        why = "chosen" if resolution.selection.blas else "it comes with the full set of primitives"
        yield f"blas is in, at full speed: {why}."
        yield f"Every GEMM kernel is kept for its functions. {stubs}"
    else:
        yield "blas works, but may be slow: its functions use the GEMM that the primitives bring."
        yield f"--with blas keeps every GEMM kernel, for full speed. {stubs}"


def _switch(switch: catalog.Choice, resolution: Resolution) -> _Lines:
    if not resolution.release.has(switch):
        yield _absence(switch, resolution)
        return
    is_on = resolution.is_on(switch.spelled)
    yield _feature(switch, is_on, f"{switch.spelled} is {'on' if is_on else 'off'}")


def _every_primitive(resolution: Resolution) -> _Lines:
    if resolution.all_primitives:
        yield "Every primitive of the release is in."
    else:
        yield f"Only these primitives are in: {', '.join(resolution.primitives)}."


def _workload(resolution: Resolution) -> _Lines:
    passes = "forward and backward" if resolution.workload == "training" else "only forward"
    yield f"The workload is {resolution.workload}, which keeps {passes} passes."


def _backward_data(resolution: Resolution) -> _Lines:
    yield from _workload(resolution)
    if "deconvolution" in resolution.primitives:
        yield "deconvolution runs as a backward-data convolution, so it keeps those kernels."


def _cpu_isa(resolution: Resolution) -> _Lines:
    top = resolution.selection.cpu_isa
    if not resolution.has_cpu:
        yield "The CPU engine is off. Its defines and macros keep upstream's default of every ISA."
    elif top == "all":
        yield "Every CPU ISA is in, which BUILD_PRIMITIVE_CPU_ISA_ALL says for them all."
    elif not resolution.target.architecture.has_isa_options:
        yield f"The CPU ISAs go up to {top}. No define says so: the lists are filtered."
    else:
        yield f"The CPU ISAs go up to {top}. Only that step's define is set; those below follow."


def _gpu_isas(resolution: Resolution) -> _Lines:
    if not resolution.has_gpu:
        yield "The GPU engine is off. Its defines and macros keep upstream's default of every ISA."
    elif resolution.selection.gpu_isa == ("all",):
        yield "Every GPU ISA is in, which BUILD_PRIMITIVE_GPU_ISA_ALL says for them all."
    else:
        yield f"The GPU ISAs are {', '.join(resolution.gpu_isa)}."


def _gpu_isa(isa: catalog.Isa, resolution: Resolution) -> _Lines:
    if resolution.release.has(isa):
        yield f"{isa.title} is {'in' if isa.name in resolution.gpu_isa else 'out'}."
        yield from _gpu_isas(resolution)
    else:
        yield _absence(isa, resolution)


def _cpu_step(isa: catalog.Isa, resolution: Resolution) -> _Lines:
    ladder, top = [*resolution.ladder, "all"], resolution.selection.cpu_isa
    if not resolution.release.has(isa):
        yield _absence(isa, resolution)
        return
    if isa.name not in ladder:
        yield f"{isa.title} is out: the target is {resolution.target.title}."
        return
    inside = resolution.has_cpu and ladder.index(isa.name) <= ladder.index(top)
    yield f"{isa.title} is {'in' if inside else 'out'}."
    yield from _cpu_isa(resolution)


def _gemm(resolution: Resolution) -> _Lines:
    yield f"The GEMM kernels to keep are set to {resolution.selection.gemm}; --gemm changes that."


def _primitive_define(primitive: catalog.Primitive, resolution: Resolution) -> _Lines:
    if resolution.all_primitives and primitive.name in resolution.primitives:
        yield "BUILD_PRIMITIVE_ALL is 1, and stands for each primitive's own define."
    yield from _primitive(primitive, resolution)


def _topics(release: Release) -> dict[str, _Topic]:
    topics: dict[str, _Topic] = {"graph": _graph, "blas": _blas}
    topics |= {switch.name: partial(_switch, switch) for switch in catalog.SWITCHES}
    for name in (*catalog.PRIMITIVE, *release.primitives):
        primitive = catalog.PRIMITIVE[name]
        topics |= dict.fromkeys((name, release.macro(primitive)), partial(_primitive, primitive))
        topics[primitive.define] = partial(_primitive_define, primitive)
    for isas, own, topic in (
        (catalog.CPU_ISA, release.cpu_isas, _cpu_step),
        (catalog.GPU_ISA, release.gpu_isas, _gpu_isa),
    ):
        for isa in (isas[name] for name in (*isas, *own)):
            topics |= dict.fromkeys((isa.name, isa.define, release.macro(isa)), partial(topic, isa))
    topics |= {isa.name: partial(_cpu_step, isa) for isa in catalog.ARM_ISAS}
    gemm = ("KERNELS_ALL", "KERNELS_NONE", *map(str.upper, (*catalog.GEMM_ISA, *release.gemm_isas)))
    return {
        **topics,
        **dict.fromkeys(("BUILD_TRAINING", "BUILD_INFERENCE", "REG_BWD_PK"), _workload),
        **dict.fromkeys((f"BUILD_GEMM_{name}" for name in gemm), _gemm),
        "REG_BWD_D_PK": _backward_data,
        "BUILD_PRIMITIVE_ALL": _every_primitive,
        "BUILD_PRIMITIVE_CPU_ISA_ALL": _cpu_isa,
        "BUILD_PRIMITIVE_GPU_ISA_ALL": _gpu_isas,
        "ONEDNN_BUILD_GRAPH": _graph,
    }


def names() -> list[str]:
    """Every name that can be explained."""
    return list(_topics(releases.named(releases.NEWEST)))


def explain(resolution: Resolution, name: str) -> str:
    topics = _topics(resolution.release)
    known = (
        *catalog.PRIMITIVES,
        *catalog.FEATURES,
        *catalog.CPU_ISAS,
        *catalog.ARM_ISAS,
        *catalog.GPU_ISAS,
    )
    choice = catalog.find(name, known)
    folded = {catalog.fold(topic): topic for topic in topics}
    topic = choice.name if choice else folded.get(catalog.fold(name))
    if topic is None:
        upper = catalog.fold(name).startswith(("build", "reg"))
        kind = "define or macro" if upper else "primitive, feature or ISA"
        raise unknown_name(kind, name, (topic for topic in topics if topic.isupper() == upper))
    lines = list(topics[topic](resolution))
    if topic in resolution.defines:
        lines.insert(0, f"{topic} is {resolution.defines[topic]}.")
    elif topic in resolution.macros:
        verb = "keeps" if resolution.macros[topic] else "drops"
        lines.insert(0, f"{topic} {verb} what it wraps.")
    return "\n".join(lines) + "\n"
