"""What an AArch64 library picks for the layouts of the plain reorders that a build drops."""

import subprocess

from onednn_config import api
from onednn_config.machine import compilers
from onednn_config.machine.target import LINUX_AARCH64
from onednn_config.plan.trim import shadowed
from onednn_config.verify.loader import emulation
from places import ROOT


def _row(entry):
    from_type, one, to_type, other, order, *variant = words = shadowed.arguments(entry)
    one, other = (other, one) if order == "reverse" else (one, other)
    facts = bool(variant), "g" in (one[0] + other[0]).lower() or "igo" in other, "G" in other
    fields = (
        f'"{" ".join(words)}"',
        from_type,
        one,
        to_type,
        other,
        *(str(f).lower() for f in facts),
    )
    return f"{{{', '.join(fields)}}},\n"


def picks(tree, include, library, work):
    """By problem, on a CPU without SVE, which has the fewest generators."""
    lists = api.check(api.select("inference-matmul", target="linux-aarch64")).lists
    rows = sorted(_row(entry) for each in lists for entry in shadowed.among(each.entries))
    (work / "pairs.inc").write_text("".join(rows))
    command = [*compilers.compiler_for(LINUX_AARCH64), ROOT / "tests/programs/reorder_picks.cpp"]
    command += [f"-I{folder}" for folder in (work, include, tree.root / "src")]
    command += ["-fopenmp", library, f"-Wl,-rpath,{library.parent}", "-o", work / "picks"]
    subprocess.run(command, check=True)
    with emulation.machines(LINUX_AARCH64) as (plain, *_):
        said = subprocess.check_output([*plain.emulator, work / "picks"], env=dict(plain.variables))
    return dict(line.rsplit(": ", 1) for line in said.decode().splitlines())
