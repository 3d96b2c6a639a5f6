"""Run each distinct problem of a verbose log on a built library, and check its numbers."""

import importlib.util
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from onednn_config import manifest
from onednn_config.errors import FailedError, InputError
from onednn_config.importers.verbose import Problem, problems
from onednn_config.loading import child
from onednn_config.loading.loadable import loadable
from onednn_config.replay import verdicts

__all__ = ["Replay", "Result", "replay"]

PATIENCE = 600.0
"""Seconds for one problem. A large one on a reference loop takes minutes."""

_QUIET = (verdicts.RIGHT, verdicts.NESTED)
_FAILING = (verdicts.UNIMPLEMENTED, verdicts.WRONG)


@dataclass(frozen=True)
class Result:
    problem: Problem
    status: str
    detail: str
    implementation: str = ""


@dataclass(frozen=True)
class Replay:
    results: tuple[Result, ...]

    @property
    def counts(self) -> Counter[str]:
        return Counter(result.status for result in self.results)

    @property
    def ok(self) -> bool:
        """Nothing is unimplemented or wrong, and something was run."""
        counts = self.counts
        ran = counts[verdicts.RIGHT] + counts[verdicts.SLOWER]
        return bool(ran) and not any(counts[status] for status in _FAILING)

    def summary(self) -> str:
        order = (verdicts.RIGHT, verdicts.SLOWER, *_FAILING, verdicts.NOT_REPLAYED, verdicts.NESTED)
        counts = self.counts
        listed = ", ".join(f"{counts[status]} {status}" for status in order if counts[status])
        total = f"{len(self.results)} distinct problem{'s' if self.results[1:] else ''}"
        return f"replay {'passed' if self.ok else 'failed'}: {total}: {listed}"

    def text(self) -> str:
        """The implementations that gave right numbers, then each problem that needs a look."""
        good = Counter(
            (result.problem.primitive, result.implementation)
            for result in self.results
            if result.status == verdicts.RIGHT
        )
        lines = [
            f"{verdicts.RIGHT:14}{count} x {primitive}{f'  [{name}]' if name else ''}"
            for (primitive, name), count in sorted(good.items())
        ]
        for result in self.results:
            if result.status not in _QUIET:
                p, name = result.problem, result.implementation
                status = result.status.upper() if result.status in _FAILING else result.status
                fields = (p.engine, p.prop_kind, p.memory, p.attributes, p.auxiliary)
                lines += [
                    f"{status:14}{p.primitive} {p.problem}: {result.detail}"
                    + (f"  [{name}]" if name else ""),
                    f"{'':14}{','.join(fields)}",
                ]
        shown = ("".join(c if c.isprintable() else "?" for c in line) for line in lines)
        return "\n".join([*shown, self.summary()])


def replay(folder: Path, log: Path) -> Replay:
    built = manifest.read(folder)
    found = problems(log)
    if not found:
        raise InputError(
            f"{log} has no oneDNN primitive to replay",
            "Record a log with: ONEDNN_VERBOSE=1 ./your-program > run.log",
        )
    if missing := [name for name in ("numpy", "ml_dtypes") if not importlib.util.find_spec(name)]:
        raise InputError(
            f"a replay needs {' and '.join(missing)}", f"Run: pip install {' '.join(missing)}"
        )
    own = [problem for problem in found if not problem.nested]
    has = {"cpu": built.resolution.has_cpu, "gpu": built.resolution.has_gpu}
    engines = [kind for kind in has if has[kind]]
    with loadable(built) as files:
        job = {**files, "engines": engines, "problems": [vars(problem) for problem in own]}
        # numpy's threads and the library's would otherwise spin against each other.
        variables = {"OMP_WAIT_POLICY": "passive", "OPENBLAS_THREAD_TIMEOUT": "4"}
        findings = child.run(f"{__name__}.probe", job, patience=PATIENCE, variables=variables)
    if findings and findings[-1].name == child.LOADING:
        raise FailedError(
            f"cannot load {built.library}: {findings[-1].detail}",
            f"Run `onednn-config verify {folder}` first.",
        )
    results = [
        Result(
            p, verdicts.WRONG if f.status == child.FAILED else f.status, f.detail, f.implementation
        )
        for p, f in zip(own, findings, strict=False)
    ]
    results += [
        Result(p, verdicts.NOT_REPLAYED, "an earlier one hung") for p in own[len(results) :]
    ]
    results += [Result(p, verdicts.NESTED, "another primitive runs it") for p in found if p.nested]
    return Replay(tuple(results))
