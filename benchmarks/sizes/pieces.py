"""Split a whole library into the pieces that each root and each implementation holds."""

import re
from collections import Counter, defaultdict
from pathlib import Path

from onednn_config.plan import misses
from onednn_config.size.estimates import measurements
from onednn_config.upstream import api_functions, post_ops
from sizes.link_graph import symbols

_GEMM_ISA = {"avx512": "avx512", "avx2": "avx2", "avx": "avx2", "sse41": "sse41"}
_GRAPH_HOOK = "5graph5utils20print_verbose_header"
"""The core calls this only if it is built with the Graph API."""
_UP_TO_AVX2 = "0|16|48|560|1584|3632"
"""Values of cpu_isa_t."""
_FOR_AVX512 = rf"^\.(text|data\.rel).*(avx512|amx|cpu_isa_tE(?!({_UP_TO_AVX2})E)\d|IN5Xbyak3[ZT]mm)"
_BACKWARD = r"eltwise_injector.*compute_vector_bwd|11jit_bnorm_t.*backward"
_SHARE_OF_OBJECT = 0.1
"""A holder that reaches this much of an object makes the build compile it."""


def bits(mask):
    return [place for place, digit in enumerate(reversed(f"{mask:b}")) if digit == "1"]


def public_roots(graph):
    roots = defaultdict(set)
    for address, name in symbols(graph.library, "-D"):
        if name.startswith("dnnl_graph") or "::graph::" in name:
            roots[measurements.GRAPH].add(graph.node(address))
        elif re.fullmatch(r"dnnl_\w*gemm\w*", name):
            roots[measurements.BLAS].add(graph.node(address))
        elif re.fullmatch(r"dnnl_\w+", name):
            roots[measurements.ALWAYS].add(graph.node(address))
        else:
            roots[measurements.EXPORTS].add(graph.node(address))
    return roots


def holders(graph, roots, gates):
    """Like `graph.holders`, with start-up code held by whatever makes its object be compiled."""
    hooks = _named(graph, _GRAPH_HOOK)
    roots = roots | {measurements.GRAPH: roots[measurements.GRAPH] | hooks}
    held = graph.holders(roots, gates | hooks)
    by_object = defaultdict(Counter)
    for node, (_, size, file) in graph.sections.items():
        by_object[file][held[node]] += size
    for node, (name, _, file) in graph.sections.items():
        if name.startswith(".init_array"):
            for holder in _needing(by_object[file].items()) or [measurements.ALWAYS]:
                roots[holder] = roots[holder] | {node}
    return graph.holders(roots, gates | hooks)


def holders_with_compact_gemm(graph, holder_of, gates):
    """What each gate of `holder_of` holds once GEMM's driver has given way to two kernels."""
    kernels = _named(graph, r"^\.text.*\d\d(jit_avx|jit_avx512_common)_gemm_f32E")
    roots = {holder: {gate} | kernels for gate, holder in holder_of.items()}
    stops = gates | _named(graph, f"11gemm_driverI|{_GRAPH_HOOK}")
    return graph.holders(roots, stops) if roots else {}


def _named(graph, pattern):
    return {node for node, (name, _, _) in graph.sections.items() if re.search(pattern, name)}


def _needing(parts):
    """The holders that need an object, from the (holders, bytes) of its parts."""
    reached = Counter()
    for mask, size in parts:
        reached.update(dict.fromkeys(bits(mask), size))
    most = max(reached.values(), default=0)
    return [holder for holder, size in reached.items() if size >= _SHARE_OF_OBJECT * most]


def compile_seconds(folder):
    """How long each output of the build in `folder` took."""
    rows = (line.split("\t") for line in (folder / ".ninja_log").read_text().splitlines()[1:])
    return Counter({_name(made): (int(end) - int(start)) / 1000 for start, end, _, made, _ in rows})


def _name(output):
    """Precompiled headers share a file name, and units do not."""
    return output if output.endswith(".gch") else output.rpartition("/")[2]


def kinds(graph, tree, cpu_sections):
    """Each node's kind. For the GPU library, `cpu_sections` names those of the CPU's."""
    gemm_files = {file.stem for file in (tree.root / "src/cpu/x64/gemm").rglob("*.cpp")}
    found = defaultdict(str)
    for node, (name, _, file) in graph.sections.items():
        if re.search(r"4CoreE\d+E", name):
            found[node] = measurements.PER_ISA
        elif re.search(r"_(catalog|data)_packed", name):
            found[node] = measurements.PER_GENERATION
        elif name in cpu_sections:
            found[node] = measurements.COMMON
        elif "3x64" in name and re.search(_BACKWARD, name):
            found[node] = measurements.BACKWARD
        elif Path(file).name.partition(".")[0] in gemm_files:
            isa = re.search(r"\d(?:jit_)?(avx512|avx2|avx|sse41)_", name)
            found[node] = _GEMM_ISA[isa[1]] if isa else ""
    return found


def above_avx2(graph, roots):
    """The nodes that nothing reaches but through code for AVX-512 or AMX."""
    stops = _named(graph, _FOR_AVX512)
    reached = graph.holders({0: set().union(*roots.values()) - stops}, stops)
    reachable = graph.holders({0: set().union(*roots.values())}, set())
    return {node for node in graph.size if reachable[node] and not reached[node]}


def of_post_ops(graph, roots):
    """For each node that only the injectors' code for some post-ops reaches, those post-ops."""
    patterns = {
        each.name: rf"eltwise_injector.*\d{each.name}_compute_vector" for each in post_ops.EVERY
    } | {post_ops.BINARY: r"binary_injector_t.*20compute_vector_rangeERK"}
    own = {name: _named(graph, pattern) for name, pattern in patterns.items()}
    stops = set().union(*own.values())
    public = set().union(*(roots[each] for each in roots if each != measurements.EXPORTS))
    otherwise = graph.holders({0: public - stops}, stops)
    held, names = graph.holders(dict(enumerate(own.values())), set()), list(own)
    return {
        node: tuple(names[place] for place in bits(mask))
        for node, mask in held.items()
        if mask and not otherwise[node]
    }


def behind_gates(graph, roots):
    """The kind of each node that is reached only through the gates of one primitive and pass."""
    bodies = defaultdict(set)
    for address, name in symbols(graph.library):
        if name.startswith(misses.BODY) and (
            made := api_functions.created_by(name.removeprefix(misses.BODY))
        ):
            bodies[measurements.checks_of(*made)].add(graph.node(address))
    public = set().union(*(roots[each] for each in roots if each != measurements.EXPORTS))
    held = graph.holders(dict(enumerate([public, *bodies.values()])), set().union(*bodies.values()))
    kind_of = {2 << place: kind for place, kind in enumerate(bodies)}
    return {node: kind_of[mask] for node, mask in held.items() if mask in kind_of}


def pieces(graph, held, gates, kind_of):
    """[holders, bytes, seconds, kind] for each set of holders."""
    sizes, seconds = Counter(), Counter()
    by_object = defaultdict(Counter)
    for node, size in graph.size.items():
        # A list's own code grows with its entries.
        listed = [held[gate] for gate in graph.edges[node] & gates]
        for mask in listed if len(listed) > 1 else [held[node]]:
            share = size / max(1, len(listed))
            sizes[mask, kind_of[node]] += share
            if node in graph.sections:
                by_object[graph.sections[node][2]][mask, kind_of[node]] += share
    lists = {graph.sections[gate][2] for gate in gates}
    taken = compile_seconds(graph.library.parent)
    for file, parts in by_object.items():
        for key, share in _time_shares(parts, file in lists).items():
            seconds[key] += share * taken[_name(file)]
    log = (graph.library.parent / ".ninja_log").read_text()
    precompiled = set(re.findall(r"CMakeFiles/\S+\.gch", log))
    seconds[1 << measurements.ALWAYS, ""] += sum(taken[file] for file in precompiled)
    return [
        [bits(mask), round(sizes[mask, kind]), round(seconds[mask, kind], 2), kind]
        for mask, kind in sorted(sizes.keys() | seconds.keys())
        if mask
    ]


def _time_shares(parts, is_list):
    """A list is compiled entry by entry. Any other object is compiled whole, or not at all."""
    total = sum(parts.values())
    if is_list:
        return {key: size / total for key, size in parts.items()}
    of_kind = Counter()
    for (_, kind), size in parts.items():
        of_kind[kind] += size
    needing = _needing((mask, size) for (mask, _), size in parts.items())
    needed_by = sum(1 << holder for holder in needing)
    return {(needed_by, kind): size / total for kind, size in of_kind.items()}
