"""Run each distinct problem of a verbose log on a built library, and check its numbers."""

import importlib.util
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from onednn_config.selection import manifest
from onednn_config.selection.importers.verbose.distinct import survey
from onednn_config.selection.importers.verbose.lines import RECORDING
from onednn_config.selection.manifest import Manifest
from onednn_config.selection.model import Problem, Resolution
from onednn_config.util import printable
from onednn_config.util.errors import FailedError, InputError
from onednn_config.verify.loader import child, emulation
from onednn_config.verify.loader.emulation import Machine
from onednn_config.verify.loader.loadable import loadable, stock
from onednn_config.verify.replay import remedies, verdicts
from onednn_config.verify.simulation import cpus, simulated_cpu, simulators
from onednn_config.verify.simulation.simulators import Simulator

PATIENCE = 600.0
"""Seconds for one problem. A large one on a reference loop takes minutes."""
CALM_THREADS = {"OMP_WAIT_POLICY": "passive", "OPENBLAS_THREAD_TIMEOUT": "4"}
"""numpy's threads and the library's would otherwise spin against each other."""
NO_CACHE = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "0"}
"""A pick must not depend on earlier problems. If two reorders' layouts differ only on an axis of
size 1, oneDNN's primitive cache gives the second reorder the implementation of the first."""

_GOOD = (verdicts.RIGHT, verdicts.CREATED)
_QUIET = (*_GOOD, verdicts.NESTED)
_FAILING = (verdicts.UNIMPLEMENTED, verdicts.WRONG)


@dataclass(frozen=True)
class Result:
    problem: Problem
    status: str
    detail: str
    implementation: str = ""
    remedy: str = ""


@dataclass(frozen=True)
class Replay:
    results: tuple[Result, ...]
    left_out: int = 0
    """Lines that are cut, or that run a graph partition."""
    simulated: str = ""
    """The device that GPU problems were created on, if it was not a real one."""
    simulated_cpu: str = ""

    @property
    def counts(self) -> Counter[str]:
        return Counter(result.status for result in self.results)

    @property
    def ok(self) -> bool:
        """Nothing is unimplemented or wrong, and something was run."""
        counts = self.counts
        ran = counts[verdicts.RIGHT] + counts[verdicts.CREATED] + counts[verdicts.SLOWER]
        return bool(ran) and not any(counts[status] for status in _FAILING)

    def summary(self) -> str:
        order = (*_GOOD, verdicts.SLOWER, *_FAILING, verdicts.NOT_REPLAYED, verdicts.NESTED)
        counts = self.counts
        listed = ", ".join(f"{counts[status]} {status}" for status in order if counts[status])
        total = f"{len(self.results)} distinct problem{'s' if self.results[1:] else ''}"
        skipped = self.left_out + sum(
            max(r.problem.count, 1) for r in self.results if r.status == verdicts.NOT_REPLAYED
        )
        lines = f"; lines not replayed: {skipped}" if skipped else ""
        for kind, name in (("CPU", self.simulated_cpu), ("GPU", self.simulated)):
            if name:
                lines += f"; the {kind} is a simulated {name}, which computes nothing"
        return f"replay {'passed' if self.ok else 'failed'}: {total}: {listed}{lines}"

    def text(self) -> str:
        """The implementations that gave right numbers, then each problem that needs a look."""
        good = Counter(
            (result.problem.primitive, result.implementation, result.status)
            for result in self.results
            if result.status in _GOOD
        )
        lines = [
            f"{status:14}{count} x {primitive}{f'  [{name}]' if name else ''}"
            for (primitive, name, status), count in sorted(good.items())
        ]
        for result in self.results:
            if result.status not in _QUIET:
                p, name = result.problem, result.implementation
                status = result.status.upper() if result.status in _FAILING else result.status
                fields = (p.engine, p.prop_kind, p.memory, p.attributes, p.auxiliary)
                lines += [
                    f"{status:14}{p.primitive} {p.problem}: {result.detail}"
                    + (f"  [{name}]" if name else ""),
                    *([f"{'':14}{','.join(fields)}"] if any(fields) else []),
                    *([f"{'':14}{result.remedy}"] if result.remedy else []),
                ]
        return printable.joined([*lines, self.summary()])


def problems_of(logs: Sequence[Path]) -> tuple[list[Problem], int, Counter[str]]:
    """As `survey`, with the runs of each distinct problem added up."""
    runs, of_apis = Counter[Problem](), Counter[str]()
    left_out = 0
    for log in dict.fromkeys(logs):
        own, others, apis = survey(log)
        if not (own or apis):
            raise InputError(f"{log} has no oneDNN primitive to replay", RECORDING)
        left_out += others
        of_apis += apis
        for problem in own:
            runs[replace(problem, count=0, milliseconds=None)] += problem.count
    return [replace(problem, count=count) for problem, count in runs.items()], left_out, of_apis


def _simulator(built: Manifest | None, device: str | None) -> Simulator | None:
    """What stands in for a GPU, if one was asked for, or if the library's own can be had."""
    isas = built.resolution.gpu_isa if built else [each.isa for each in simulators.DEVICES]
    try:
        return simulators.chosen(device, isas)
    except InputError:
        if device is not None:
            raise
        return None


def _probe(
    files: Mapping[str, str],
    problems: Sequence[Problem],
    simulator: Simulator | None = None,
    machine: Machine = emulation.HERE,
) -> list[Result]:
    job = {
        **files,
        **machine.job,
        "problems": [vars(each) for each in problems],
        "computes": not (simulator or machine.cpuid),
    }
    variables = CALM_THREADS | NO_CACHE | dict(machine.variables)
    where = simulator.surroundings if simulator else child.Surroundings()
    findings = child.run(
        f"{__package__}.probe", job, patience=PATIENCE, variables=variables, surroundings=where
    )
    if findings and findings[-1].name == child.LOADING:
        raise FailedError(
            f"cannot load {files['library']}: {findings[-1].detail}",
            "Check it with ldd, or with `onednn-config verify` if this tool built it.",
        )
    results = []
    for problem, finding in zip(problems, findings, strict=False):
        status = verdicts.WRONG if finding.status == child.FAILED else finding.status
        if machine.cpuid and simulated_cpu.met_its_limit(finding):
            results.append(Result(problem, verdicts.NOT_REPLAYED, simulated_cpu.CANNOT_RUN))
        else:
            results.append(Result(problem, status, finding.detail, finding.implementation))
    hung = problems[len(results) :]
    return results + [Result(p, verdicts.NOT_REPLAYED, "an earlier one hung") for p in hung]


def _in_light_of(resolution: Resolution, result: Result) -> Result:
    """With its remedy. A line that cannot be rebuilt still fails, if what it needs was cut."""
    is_unknown = result.status == verdicts.NOT_REPLAYED
    if is_unknown and remedies.certainly_lacking(result.problem, resolution):
        result = replace(result, status=verdicts.UNIMPLEMENTED, detail=verdicts.CUT)
    return replace(result, remedy=remedies.of(result.problem, result.status, resolution))


def replay(library: Path, *logs: Path, simulate: str | None = None) -> Replay:
    """`library` is a built folder, or any oneDNN with its headers installed beside it.

    GPU problems are created on the simulated device or ISA `simulate`, where '' is the library's
    own. That is also what takes the place of a GPU that the machine lacks. If `simulate` names a
    CPU, the CPU's problems only get their implementations picked, as that CPU would pick them.
    """
    built = manifest.carried_by(library) if library.is_file() else manifest.read(library)
    found, left_out, of_apis = problems_of(logs)
    if missing := [name for name in ("numpy", "ml_dtypes") if not importlib.util.find_spec(name)]:
        raise InputError(
            f"a replay needs {' and '.join(missing)}", f"Run: pip install {' '.join(missing)}"
        )
    own = [problem for problem in found if not problem.nested]
    cpu = cpus.named(simulate or "")
    if cpu and not any(problem.engine == "cpu" for problem in own):
        raise InputError("the logs have no CPU problem to simulate", "Leave out --simulate.")
    simulator = None if simulate is None or cpu else _simulator(built, simulate)
    if simulator and not any("gpu" in problem.engine for problem in own):
        raise InputError(
            "the logs have no GPU problem to simulate",
            "Leave out --simulate, or name a CPU, as in --simulate amx.",
        )
    with (
        emulation.machines(built.resolution.target)
        if built
        else nullcontext([emulation.HERE]) as machines,
        loadable(built) if built else nullcontext(stock(library)) as files,
    ):
        top = built.selection.cpu_isa if built else "all"
        machine = next((each for each in machines if each.isa == top), machines[-1])
        computed = [p for p in own if not (simulator and "gpu" in p.engine)]
        results = []
        if cpu:
            with simulated_cpu.files_on(cpu, files, built.resolution if built else None) as copied:
                on_cpu = [problem for problem in own if problem.engine == "cpu"]
                results += _probe(copied, on_cpu, machine=cpu.machine)
            computed = [problem for problem in own if problem.engine != "cpu"]
        if computed or not results:
            results += _probe(files, computed, machine=machine)
        done = {result.problem for result in results if result.detail != verdicts.NO_GPU}
        waiting = [problem for problem in own if problem not in done]
        if waiting and (simulator := simulator or _simulator(built, None)):
            results = [result for result in results if result.problem in done]
            results += _probe(files, waiting, simulator)
    results += [Result(p, verdicts.NESTED, "another primitive runs it") for p in found if p.nested]
    if built:
        results = [_in_light_of(built.resolution, result) for result in results]
        for api, count in of_apis.items():
            if api not in built.resolution.optional_apis:
                calls = Problem("", api, "", "", "", "", "", "API", False, count, None)
                results.append(
                    _in_light_of(built.resolution, Result(calls, verdicts.NOT_REPLAYED, ""))
                )
                left_out -= count
    return Replay(
        tuple(results),
        left_out,
        simulator.device.title if simulator else "",
        cpu.name if cpu else "",
    )
