"""The machines on which two libraries are compared: real, emulated or simulated."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from onednn_config.selection.model import Problem, Resolution
from onednn_config.upstream import catalog
from onednn_config.util.errors import FailedError
from onednn_config.verify.against import probe
from onednn_config.verify.loader import child, identity
from onednn_config.verify.loader.child import Finding
from onednn_config.verify.loader.emulation import HERE, Machine
from onednn_config.verify.loader.headers import Headers
from onednn_config.verify.loader.identity import Identity
from onednn_config.verify.replay import replayer, verdicts
from onednn_config.verify.simulation import cpus, simulated_cpu, simulators, trapped_copy

Files = Mapping[str, str]


@dataclass(frozen=True)
class Place:
    title: str
    ours: Files
    whole: Files
    threads: int
    depth: str = probe.COMPUTE
    """How far our library takes a problem here."""
    engine: catalog.Engine = "cpu"
    machine: Machine = HERE
    surroundings: child.Surroundings = field(default_factory=child.Surroundings)
    isa: int | None = None
    """What both libraries must take the CPU for, or the comparison would be of another CPU."""
    replay_command: str = "onednn-config verify {} --replay FILE"

    def answers(self, problems: Sequence[Problem]) -> list[tuple[Finding, Finding]]:
        """Ours and the whole library's. The whole one computes only what ours gets wrong."""
        whole_depth = probe.PICK if self.depth == probe.COMPUTE else self.depth
        with ThreadPoolExecutor(1) as beside:
            asked = beside.submit(self._ask, self.whole, problems, whole_depth)
            ours, whole = self._ask(self.ours, problems, self.depth), asked.result()
        wrong = [at for at, finding in enumerate(ours) if finding.status == verdicts.WRONG]
        if wrong and whole_depth != self.depth:
            again = self._ask(self.whole, [problems[at] for at in wrong], self.depth)
            for at, finding in zip(wrong, again, strict=True):  # A crash names no implementation.
                whole[at] = replace(finding, implementation=whole[at].implementation)
        return list(zip(ours, whole, strict=True))

    def _ask(self, files: Files, problems: Sequence[Problem], depth: str) -> list[Finding]:
        job = {**files, **self.machine.job, "depth": depth, "problems": [*map(vars, problems)]}
        variables = {
            **replayer.CALM_THREADS,
            **replayer.NO_CACHE,
            "OMP_NUM_THREADS": str(self.threads),
            **dict(self.machine.variables),
        }
        first, *findings = child.run(
            probe.__name__,
            job,
            patience=replayer.PATIENCE,
            variables=variables,
            surroundings=self.surroundings,
        )
        seen = identity.read(first, files["library"]).isa
        if self.isa not in (None, seen):
            raise FailedError(
                f"on {self.title}, {Path(files['library']).name} sees the ISA {seen:#x} "
                f"in place of {self.isa:#x}",
                "Both libraries must have that ISA, and ONEDNN_ENABLE_MAX_CPU_ISA on.",
            )
        hung = Finding("problem", verdicts.NOT_REPLAYED, "an earlier one hung")
        return [*map(self._read, findings), *[hung] * (len(problems) - len(findings))]

    def _read(self, finding: Finding) -> Finding:
        if self.machine.cpuid and simulated_cpu.met_its_limit(finding):
            return replace(finding, status=verdicts.NOT_REPLAYED, detail=simulated_cpu.CANNOT_RUN)
        if self.depth == probe.GENERATE and simulators.gave_up(finding):
            return replace(finding, status=verdicts.NOT_REPLAYED)
        return (
            replace(finding, status=verdicts.WRONG) if finding.status == child.FAILED else finding
        )


def of_cpus(
    base: Place, resolution: Resolution, whole: Identity, stack: ExitStack, notes: list[str]
) -> Iterator[Place]:
    """For x86-64: each ISA that `base` can run, and a simulated CPU for each that it cannot."""
    headers, copies = Headers(Path(base.ours["include"])), None
    for cpu in cpus.served_by(resolution):
        if not (isa := cpu.number_in(headers)):
            continue  # To this release it is one of the older CPUs.
        if whole.isa & isa == isa:
            limit = cpus.LIMIT, cpu.upstream_name.upper()
            yield replace(
                base,
                title=cpu.name,
                machine=replace(base.machine, variables=(*base.machine.variables, limit)),
                isa=isa,
                replay_command=f"{'='.join(limit)} {base.replay_command}",
            )
        elif simulated_cpu.is_possible(resolution):
            copies = copies or [
                stack.enter_context(trapped_copy.of(each)) for each in (base.ours, base.whole)
            ]
            yield replace(
                base,
                title=f"simulated {cpu.name}",
                ours=copies[0],
                whole=copies[1],
                depth=probe.PICK,
                machine=cpu.machine,
                isa=isa,
                replay_command=f"{base.replay_command} --simulate {cpu.name}",
            )
        else:
            notes.append(f"{cpu.name} is not compared: it can be neither run nor simulated here.")


def of_gpus(base: Place, resolution: Resolution, notes: list[str]) -> Iterator[Place]:
    """A simulated device of each selected ISA."""
    for isa in resolution.gpu_isa:
        title = catalog.GPU_ISA[isa].title
        try:
            if not (devices := simulators.for_isas([isa])):
                notes.append(f"{title} is not compared: no driver simulates it.")
                continue
            simulator = simulators.start(devices[0])
        except simulators.UnavailableError as error:
            notes.append(f"{title} is not compared: {error}. {simulators.FETCH}")
            continue
        yield replace(
            base,
            title=f"simulated {title}",
            depth=probe.GENERATE,
            engine="gpu",
            surroundings=simulator.surroundings,
            replay_command=f"{base.replay_command} --simulate {isa}",
        )
