"""Regenerate third_party/onednn/measurements.json, from which sizes and times are estimated.

    python benchmarks/measure_sizes.py [--keep-gpu]

The linker keeps a section exactly if an exported function or a registered implementation
reaches it. So this builds everything once for each engine, follows the references in those two
libraries, and adds up the sections by what reaches them. Compile times come from ninja's logs
in the build cache, so the objects must have been compiled there. check_estimates.py tests the
result.
"""

import argparse
import json
import tempfile
from dataclasses import replace
from pathlib import Path

from sizes import entries, pieces
from sizes.link_graph import LinkGraph

from onednn_config import api, catalog, manifest, paths, source
from onednn_config.estimates import measurements
from onednn_config.plan.trim import classes_of

WHOLE = {"cpu": api.select("full"), "gpu": api.select("full", cpu_isa="none", gpu_isa="xe2")}


def build(selection):
    """The build, and the bytes of its Graph API."""
    with tempfile.TemporaryDirectory() as scratch:
        built = api.build(selection, Path(scratch, "onednn"))
        return built, manifest.read(built.path).extra["components"]["graph"]


def measure(engine, tree, cpu_sections):
    """An engine's lists and pieces, and the names of its sections."""
    selection = WHOLE[engine]
    public, _ = build(selection)
    exporting, _ = build(replace(selection, exports="all"))
    graph = LinkGraph(exporting.log.parent)
    lists = [each for each in api.check(selection).lists if each.entries]
    creators = entries.creators(selection, engine, lists, graph.library)
    gates = sorted({graph.node(address) for address in creators.values()})
    holder_of = {gate: len(measurements.ROOTS) + place for place, gate in enumerate(gates)}
    roots = pieces.public_roots(graph) | {holder: {gate} for gate, holder in holder_of.items()}
    held = pieces.holders(graph, roots, set(gates))
    using_gemm = {
        graph.node(creators[entry.cls])
        for each in lists
        for entry in each.entries
        if engine == "cpu" and entry.cls.startswith("gemm_")
    }
    first = len(measurements.ROOTS) + len(gates)
    twin_of = {gate: first + place for place, gate in enumerate(sorted(using_gemm))}
    for node, mask in pieces.holders_with_compact_gemm(graph, twin_of, set(gates)).items():
        held[node] |= mask
    found = pieces.pieces(graph, held, set(gates), pieces.kinds(graph, tree, cpu_sections))
    # What no reference leads to: headers, symbol tables and padding.
    internal = sum(size for holders, size, *_ in found if holders == [measurements.EXPORTS])
    rest = public.size_bytes - sum(size for _, size, *_ in found) + internal
    found.append([[measurements.ALWAYS], rest, 0, measurements.COMMON if cpu_sections else ""])
    extra = exporting.size_bytes - public.size_bytes - internal
    found.append([[measurements.EXPORTS], extra, 0, ""])
    print(f"{engine}: {public.size_bytes} bytes, {rest} of them not traced; {len(found)} pieces")
    needs = entries.needed_macros(selection)
    rows = {
        each.path: [
            [
                entry.cls,
                " ".join(entry.key),
                " ".join(sorted(needs[each.path, entry.cls, entry.key])),
                holder_of[graph.node(creators[entry.cls])],
            ]
            for entry in each.entries
        ]
        for each in lists
    }
    twins = [[holder_of[gate], twin] for gate, twin in twin_of.items()]
    packed = [[f"{sum(1 << each for each in holders):x}", *more] for holders, *more in found]
    data = {"lists": rows, "pieces": packed, "with_compact_gemm": twins}
    return data, {name for name, _, _ in graph.sections.values()}


def least_graph():
    """Where the line through two builds' shares of the Graph API meets no primitives."""
    attention = api.select("inference-attention")
    share = build(attention)[1] / build(WHOLE["cpu"])[1]
    few, every = (len(api.resolve(each).primitives) for each in (attention, WHOLE["cpu"]))
    return round((share * every - few) / (every - few), 3)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--keep-gpu", action="store_true", help="measure only the CPU engine again")
    keep_gpu, file = parser.parse_args().keep_gpu, paths.data_dir() / measurements.FILE
    tree = source.obtain(catalog.DEFAULT_RELEASE)
    cpu, cpu_sections = measure("cpu", tree, set())
    if keep_gpu:
        gpu = json.loads(file.read_bytes())["engines"]["gpu"]
    else:
        gpu, _ = measure("gpu", tree, cpu_sections)
    classes = classes_of(
        tree.root, [one for each in WHOLE.values() for one in api.check(each).lists]
    )
    data = {
        "onednn": tree.version,
        "least_graph": least_graph(),
        "classes": {name: [sorted(f.names), f.nests] for name, f in sorted(classes.items())},
        "engines": {"cpu": cpu, "gpu": gpu},
    }
    # A row on each line, so that a new measurement can be read as a diff.
    text = json.dumps(data, separators=(",", ":")).replace("],[", "],\n[")
    paths.write_atomic(file, text + "\n")


if __name__ == "__main__":
    main()
