"""Regenerate third_party/onednn/measurements.json, and test it on selections it has not seen.

    python benchmarks/measure_sizes.py [--workloads inference training] [--only-test]

A section is in a library exactly if something selected reaches it, so a selection's sections
are the union of its primitives'. This builds each primitive alone, reads the link maps, and
adds up the sections by the set of builds that hold them. Compile times come from ninja's logs
in the build cache, so start from an empty cache to measure them all.
"""

import argparse
import json
import random
import statistics
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from onednn_config import api, catalog, paths
from onednn_config.library import estimate
from onednn_config.pipeline import linking

CPU_PRIMITIVES = [p.name for p in catalog.PRIMITIVES if not p.graph_only]
GPU_PRESETS = ("inference-xe2", "inference-xehpg")


def alone(name, workload):
    selection = api.select(primitives=name, workload=workload)
    members = api.resolve(selection).primitives
    implied = [other for other in members if members[other].state == "implied"]
    return api.select(primitives=name, workload=workload, without=implied)


def items(workloads):
    for workload in workloads:
        yield f"{estimate.WHOLE_GRAPH} {workload}", api.select(workload=workload)
        for name in CPU_PRIMITIVES:
            yield f"{name} {workload}", alone(name, workload)
    yield estimate.BLAS, api.select("inference", primitives="softmax", blas=True)
    yield estimate.GRAPH, api.select("inference-attention")


def build(selection):
    """The library's size, and the folder it was built in."""
    with tempfile.TemporaryDirectory() as out:
        built = api.build(selection, Path(out, "onednn"))
    return built.size_bytes, built.log.parent


def sections(folder):
    found = {}
    for name, size, _ in linking.placed_sections(folder):
        # Names with internal linkage recur from file to file, so their size tells them apart.
        is_local = "_GLOBAL__N" in name or "_ZL" in name or "_Z" not in name
        found[name, size if is_local else 0] = size
    return found


def compile_seconds():
    """The longest that each object took in any build: the others were cache hits."""
    seconds = Counter()
    for log in (paths.cache_dir() / "builds").glob("*/.ninja_log"):
        for line in log.read_text().splitlines()[1:]:
            start, end, _, output, _ = line.split("\t")
            seconds[Path(output).name] = max(seconds[Path(output).name], int(end) - int(start))
    return Counter({name: milliseconds / 1000 for name, milliseconds in seconds.items()})


def objects(folder):
    return [file.name for file in (folder / "objects").iterdir()]


def by_holders(holders, amounts):
    totals = Counter()
    for key, mask in holders.items():
        totals[mask] += amounts[key]
    return sorted([mask, round(amount)] for mask, amount in totals.items() if round(amount))


def measure(workloads):
    names, sums, sizes = [], [], []
    section_holders, source_holders, section_sizes = defaultdict(int), defaultdict(int), {}
    for bit, (name, selection) in enumerate(items(workloads)):
        size, folder = build(selection)
        found = sections(folder)
        print(f"{name}: {size / 1e6:.2f} MB", flush=True)
        names.append(name)
        section_sizes = found | section_sizes
        sums.append(sum(section_sizes[key] for key in found))
        sizes.append(size)
        for key in found:
            section_holders[key] |= 1 << bit
        for file in objects(folder):
            source_holders[file] |= 1 << bit
    gpu = {name: build(api.select(name)) for name in GPU_PRESETS}
    seconds = compile_seconds()
    # Unwind tables, relocations and padding grow with the sections.
    scale, constant = statistics.linear_regression(sums, sizes)
    return {
        "onednn": catalog.DEFAULT_RELEASE,
        "items": names,
        "scale": round(scale, 4),
        "constant": round(constant),
        "bytes": by_holders(section_holders, section_sizes),
        "seconds": by_holders(source_holders, seconds),
        "gpu": [
            {
                "isa": list((resolution := api.resolve(api.select(name))).gpu_isa),
                "primitives": list(resolution.primitives),
                "bytes": size,
                "seconds": round(sum(seconds[file] for file in objects(folder))),
            }
            for name, (size, folder) in gpu.items()
        ],
    }


def unseen(workloads):
    for name in ("inference-matmul", "inference-cnn", "inference-transformer", "ctranslate2"):
        yield name, api.select(name)
    for seed in range(10):
        rng = random.Random(seed)
        names = rng.sample(CPU_PRIMITIVES, rng.randint(2, 8))
        workload = rng.choice(workloads)
        yield f"seed {seed}", api.select(primitives=names, workload=workload)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--only-test", action="store_true")
    names = [workload.name for workload in catalog.WORKLOADS]
    parser.add_argument("--workloads", nargs="+", choices=names, default=names)
    args = parser.parse_args()
    if not args.only_test:
        data = measure(args.workloads)
        paths.write_atomic(paths.data_dir() / estimate.FILE, json.dumps(data) + "\n")
    for name, selection in unseen(args.workloads):
        guess, (size, _) = estimate.estimate(api.resolve(selection)).size_bytes, build(selection)
        print(f"{name}: {size / 1e6:.2f} MB, estimate {guess / size - 1:+.1%}", flush=True)


if __name__ == "__main__":
    main()
