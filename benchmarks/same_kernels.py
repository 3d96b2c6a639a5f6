"""Do two libraries pick the same implementations, and generate the same bytes of code?

    python benchmarks/same_kernels.py DIR LIBRARY [--simulate amx] [--problems N]

It creates seeded problems of the built folder's primitives on a simulated CPU, and runs none.
"""

import argparse
import hashlib
import re
import sys
from functools import partial
from pathlib import Path
from random import Random

from onednn_config.selection import manifest
from onednn_config.selection.model import Problem
from onednn_config.verify.against import generator
from onednn_config.verify.against.draws import drawn
from onednn_config.verify.against.parts import Space
from onednn_config.verify.loader import child
from onednn_config.verify.loader.capi import Api
from onednn_config.verify.loader.loadable import foreign, stock
from onednn_config.verify.loader.primitives import Engine
from onednn_config.verify.simulation import cpus, simulated_cpu
from onednn_config.verify.trials import descriptors
from onednn_config.verify.trials.recipes import recipe_of

ADDRESS = re.compile(rb".{5}[\x55\x56\x7e\x7f]\x00\x00", re.S)
"""Some kernels hold the address of a constant, which is not the same in two processes."""


def steps(job):
    """In the child process."""
    api = Api.of(job)
    api.call("set_jit_dump", 1)
    api.call("set_primitive_cache_capacity", 0)
    return [child.Step("", partial(create, api, Problem(**each))) for each in job["problems"]]


def create(api, problem):
    with Engine(api, "cpu") as engine:
        primitive = descriptors.either(engine, recipe_of(problem))
        primitive.create()
        kernels = []
        for file in Path().glob("*.bin"):
            kernels.append(hashlib.sha256(ADDRESS.sub(b"", file.read_bytes())).hexdigest()[:16])
            file.unlink()
        return "ok", " ".join(sorted(kernels)), primitive.implementation


def created(files, cpu, problems):
    with simulated_cpu.files_on(cpu, files, None) as copied:
        job = copied | cpu.machine.job | {"problems": [*map(vars, problems)]}
        variables = {"OMP_NUM_THREADS": "1", **dict(cpu.machine.variables)}
        return child.run(Path(__file__).stem, job, patience=60, variables=variables)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("library", type=Path, metavar="LIBRARY")
    parser.add_argument("--simulate", default="amx", choices=[cpu.name for cpu in cpus.CPUS])
    parser.add_argument("--problems", type=int, default=1000, metavar="N")
    args = parser.parse_args()
    built, cpu, chance = manifest.read(args.folder), cpus.named(args.simulate), Random(0)
    kept = tuple(name for name in built.resolution.primitives if name in generator.MAKERS)
    dtypes = built.resolution.dtypes or ("bf16", "s8", "u8", "s32")
    maker = partial(generator.problem_in, Space(kept, dtypes, is_large=True))
    problems = [drawn(maker, chance).problem for _ in range(args.problems)]
    files = stock(built.library)
    both = (files, foreign(args.library, Path(files["include"])))
    ours, theirs = (created(each, cpu, problems) for each in both)
    made = [finding for finding in theirs if finding.status == "ok"]
    differing = [p for p, a, b in zip(problems, ours, theirs, strict=True) if a != b]
    print(
        f"{len(made)} problems, {sum('amx' in each.implementation for each in made)} on AMX, "
        f"{sum(len(each.detail.split()) for each in made)} kernels; {len(differing)} differ",
        *differing[:3],
        sep="\n",
    )
    sys.exit(bool(differing))


if __name__ == "__main__":
    main()
