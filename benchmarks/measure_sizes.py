"""Regenerate third_party/onednn/measurements*.json, from which sizes and times are estimated.

    python benchmarks/measure_sizes.py [--keep-gpu] [--aarch64]

The linker keeps a section exactly if an exported function or a registered implementation
reaches it. So this builds everything once for each engine, follows the references in those two
libraries, and adds up the sections by what reaches them. Compile times come from ninja's logs
of those builds, which start from an empty object cache. So the machine must be idle.
check_estimates.py tests the sizes.
"""

import argparse
import json
import os
import tempfile
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from unittest import mock

from sizes import entries, pieces
from sizes.link_graph import LinkGraph

from onednn_config import api
from onednn_config.plan import opencl_texts
from onednn_config.plan.planner import plan_for
from onednn_config.plan.trim import classes_of, shadowed
from onednn_config.selection import manifest
from onednn_config.size.estimates import measurements
from onednn_config.upstream import catalog, source
from onednn_config.util import paths

WHOLE = {"cpu": api.select("full"), "gpu": api.select("full", cpu_isa="none", gpu_isa="xe2")}
WHOLE_ARM = api.select("full", target="linux-aarch64")


def build(selection):
    """The build, and the bytes of its Graph API."""
    with tempfile.TemporaryDirectory() as scratch:
        built = api.build(selection, Path(scratch, "onednn"))
        return built, manifest.read(built.path).extra["components"]["graph"]


@contextmanager
def nothing_compiled():
    """Use a cache that has the downloads of the user's, but no object and no build."""
    with tempfile.TemporaryDirectory() as cache:
        for entry in paths.cache_dir().iterdir():
            if entry.name not in ("objects", "builds"):
                Path(cache, entry.name).symlink_to(entry)
        with mock.patch.dict(os.environ, {paths.CACHE_VARIABLE: cache}):
            yield


def measure(engine, selection, tree, cpu_sections):
    """An engine's lists and pieces, and the names of its sections."""
    public, _ = build(selection)
    with nothing_compiled():
        exporting, _ = build(replace(selection, exports="all"))
        return traced(engine, selection, public, exporting, tree, cpu_sections)


def traced(engine, selection, public, exporting, tree, cpu_sections):
    is_arm = selection == WHOLE_ARM
    graph = LinkGraph(exporting.log.parent, is_arm)
    lists = [each for each in api.check(selection).lists if each.entries]
    lists = [each.without(shadowed.among(each.entries)) for each in lists]
    creators = entries.creators(selection, engine, lists, graph.library)
    gates = sorted({graph.node(address) for address in creators.values()})
    holder_of = {gate: len(measurements.ROOTS) + place for place, gate in enumerate(gates)}
    roots = pieces.public_roots(graph) | {holder: {gate} for gate, holder in holder_of.items()}
    held = pieces.holders(graph, roots, set(gates))
    using_gemm = {
        graph.node(creators[entry.cls])
        for each in lists
        for entry in each.entries
        if engine == "cpu" and not is_arm and entry.cls.startswith("gemm_")
    }
    first = len(measurements.ROOTS) + len(gates)
    twin_of = {gate: first + place for place, gate in enumerate(sorted(using_gemm))}
    for node, mask in pieces.holders_with_compact_gemm(graph, twin_of, set(gates)).items():
        held[node] |= mask
    kinds = pieces.kinds(graph, tree, cpu_sections)
    for node in pieces.above_avx2(graph, roots) if engine == "cpu" and not is_arm else ():
        if kinds[node] in ("", measurements.BACKWARD):
            kinds[node] = measurements.ABOVE_AVX2
    for node, names in pieces.of_post_ops(graph, roots).items() if not is_arm else ():
        kinds[node] += measurements.FOR_POST_OPS + ",".join(names)
    # The GPU's library has this code too, and counts it only where there is no CPU engine.
    kinds |= pieces.behind_gates(graph, roots) if engine == "cpu" else {}
    found = pieces.pieces(graph, held, set(gates), kinds)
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


def reference_blas_bytes(target):
    """What the BLAS functions add to a library that holds no GEMM: the reference loops."""

    def size(blas):
        with tempfile.TemporaryDirectory() as scratch:
            small = {"primitives": "eltwise", "workload": "inference", "target": target}
            selection = api.select(**small, blas=blas)
            return api.build(selection, Path(scratch, "onednn")).size_bytes

    return size(blas=None) - size(blas=False)


def texts_by_primitives():
    """The bytes of OpenCL text that each set of primitives needs, from the plan of each alone."""

    def texts(selection):
        planned = plan_for(selection)[0].texts
        found = (path for path in planned if path.endswith(("_kernel.cpp", "_header.cpp")))
        return {p: opencl_texts.size(planned[p]) for p in found if p.startswith("generated/")}

    names = api.resolve(WHOLE["gpu"]).primitives
    needs = {name: texts(replace(WHOLE["gpu"], primitives=(name,))) for name in names}
    sizes = Counter()
    for path, size in texts(WHOLE["gpu"]).items():
        sizes[tuple(name for name in names if path in needs[name])] += size
    return sorted([list(users), size] for users, size in sizes.items() if len(users) < len(names))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--keep-gpu", action="store_true", help="do not build the GPU engine again")
    parser.add_argument("--aarch64", action="store_true", help="measure that target instead")
    args, tree = parser.parse_args(), source.obtain(catalog.DEFAULT_RELEASE)
    file = paths.data_dir() / measurements.FILES["linux-x86_64"]
    wholes, earlier = {"cpu": WHOLE_ARM} if args.aarch64 else WHOLE, json.loads(file.read_bytes())
    cpu, cpu_sections = measure("cpu", wholes["cpu"], tree, set())
    data = {"onednn": tree.version, "engines": {"cpu": cpu}}
    if args.aarch64:
        file = paths.data_dir() / measurements.FILES["linux-aarch64"]
        data["least_graph"] = earlier["least_graph"]  # The Graph API has no code for a target.
    else:
        data |= {"least_graph": least_graph(), "opencl_texts": texts_by_primitives()}
        data["engines"]["gpu"] = earlier["engines"]["gpu"]
        if not args.keep_gpu:
            data["engines"]["gpu"], _ = measure("gpu", WHOLE["gpu"], tree, cpu_sections)
    data["reference_blas_bytes"] = reference_blas_bytes(wholes["cpu"].target)
    lists = [one for each in wholes.values() for one in api.check(each).lists]
    classes = sorted(classes_of(tree.root, lists).items())
    data["classes"] = {
        name: [sorted(facts.names), facts.nests, facts.borrows_name] for name, facts in classes
    }
    # A row on each line, so that a new measurement can be read as a diff.
    text = json.dumps(data, separators=(",", ":")).replace("],[", "],\n[")
    paths.write_atomic(file, text + "\n")


if __name__ == "__main__":
    main()
