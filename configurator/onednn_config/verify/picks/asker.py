"""Put a log's problems to a whole oneDNN on each simulated or emulated CPU."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from onednn_config.machine import elf, target
from onednn_config.selection import like, manifest, picks
from onednn_config.selection.importers.imported import Imported, listing
from onednn_config.selection.importers.verbose import distinct
from onednn_config.selection.model import UNKNOWN, Problem, Selection
from onednn_config.selection.resolver import resolve
from onednn_config.upstream import catalog
from onednn_config.util import process
from onednn_config.util.errors import Error, InputError
from onednn_config.verify.loader import child, emulation, identity, loadable
from onednn_config.verify.loader.emulation import Machine
from onednn_config.verify.loader.headers import Headers
from onednn_config.verify.picks import probe
from onednn_config.verify.replay import replayer, verdicts
from onednn_config.verify.simulation import cpus, simulated_cpu, trapped_copy

MAX_PROBLEMS = 20_000
_THREAD_COUNTS = (1, 32)
"""Some implementations refuse a problem that is too small for many threads, or for few."""
_PATIENCE = 120.0


@dataclass(frozen=True)
class Cpu:
    step: str
    machine: Machine
    isa: int | None = None
    """The `dnnl_cpu_isa_t` that the library must report here, or its answers do not count."""


@dataclass(frozen=True)
class Asker:
    """An `Ask` for `import_files`."""

    library: Path
    source: Path | None = None
    """For its headers, if the library has none installed."""

    def __call__(self, log: Path, imported: Imported) -> Imported:
        try:
            release, answers = self._answers(log, imported.selection)
        except Error as error:
            note = f"{self.library} was not asked what it picks: {error.cause}. {error.hint}"
            return replace(imported, notes=(*imported.notes, note))
        selection, notes = imported.selection, list(imported.notes)
        if not picks.is_recorded_with(selection, release):
            selection = replace(selection, recorded_on=UNKNOWN)
        selection = picks.with_picks(replace(selection, recorded_with=release), answers)
        unasked = {p for own in answers.values() for p, name in own if name == picks.NOT_ASKED}
        if unasked := unasked & selection.recorded("cpu").keys():
            notes.append(
                f"{self.library.name} gave no answer for a problem of {listing(unasked)}, so each "
                "implementation that could take it is kept."
            )
        return replace(imported, selection=selection, notes=tuple(notes))

    def _answers(self, log: Path, selection: Selection) -> tuple[str, dict[str, set[picks.Pick]]]:
        problems, original = _problems_of(log), self._original(selection)
        resolution = resolve(original)
        with ExitStack() as stack, ThreadPoolExecutor(process.cores()) as pool:
            scratch = Path(
                stack.enter_context(tempfile.TemporaryDirectory(prefix="onednn-config-"))
            )
            include = loadable.headers_of(self.library, resolution, self.source, scratch)
            files, found = cpus_for(loadable.foreign(self.library, include), original, stack)
            runs = list(product(found, _THREAD_COUNTS))
            findings = list(pool.map(lambda run: ask(files, problems, *run), runs))
        answers: dict[str, set[picks.Pick]] = {cpu.step: set() for cpu in found}
        for at, problem in enumerate(problems):
            is_taken = any(own[at].implementation for own in findings if own)
            for (cpu, _), own in zip(runs, findings, strict=True):
                answers[cpu.step].update(_picks_in(own[at] if own and is_taken else None, problem))
        return resolution.onednn, answers

    def _original(self, selection: Selection) -> Selection:
        """The library's own settings. It must be whole, and for the log's architecture."""
        with elf.opened(self.library) as binary:
            machine = binary.machine
        architecture = target.named(selection.target).architecture
        if machine not in architecture.machines:
            raise InputError(f"it is for {machine}", f"Name one for {architecture.title}.")
        if (built := manifest.carried_by(self.library)) and not _is_whole(built.selection):
            raise InputError("it is trimmed itself", "Name one that has every kernel.")
        system = target.LINUX_X86_64 if architecture is target.X86_64 else target.LINUX_AARCH64
        return like.apply(Selection(target=system.name), self.library)


def _is_whole(built: Selection) -> bool:
    """Whether its primitives have every kernel. A primitive that it lacks shows as a refusal."""
    cuts = ("without", "implementations", "dtypes", "cpu_isa", "min_cpu_isa", "gemm", "post_ops")
    return all(getattr(built, name) == getattr(Selection(), name) for name in cuts)


def _problems_of(log: Path) -> list[Problem]:
    if not log.is_file():
        raise InputError("a log from a pipe can be read only once", "Give the log as a file.")
    own = (each for each in distinct.problems(log) if each.engine == "cpu" and not each.nested)
    problems = [each for each in own if each.primitive in catalog.PRIMITIVE]
    if len(problems) > MAX_PROBLEMS:
        raise InputError(
            f"{log} has over {MAX_PROBLEMS} distinct problems", "Record a shorter run."
        )
    return problems


def cpus_for(
    files: Mapping[str, str], original: Selection, stack: ExitStack
) -> tuple[Mapping[str, str], list[Cpu]]:
    """Every CPU that the release tells apart, with the files that they can load."""
    system = target.named(original.target)
    if simulated_cpu.is_possible(resolve(original)):
        headers = Headers(Path(files["include"]))
        found = [
            Cpu(cpus.step_reached(cpu), cpu.machine, isa)
            for cpu in cpus.CPUS
            if (isa := cpu.number_in(headers))
        ]
        return stack.enter_context(trapped_copy.of(files)), found
    machines = stack.enter_context(emulation.machines(system))
    if [each.isa for each in machines] != system.architecture.ladder:
        raise InputError(
            f"the other CPUs of {system.architecture.title} cannot be simulated here",
            f"Run this on {target.LINUX_X86_64.title}, with QEMU_CPU unset.",
        )
    return files, [Cpu(each.isa, each) for each in machines]


def ask(
    files: Mapping[str, str], problems: Sequence[Problem], cpu: Cpu, threads: int
) -> list[child.Finding]:
    """One finding for each problem, or none if the library gave no answers for this CPU."""
    job = {**files, **cpu.machine.job, "problems": [*map(vars, problems)]}
    variables = {
        **probe.SHOWS_NESTED,
        **replayer.NO_CACHE,
        **dict(cpu.machine.variables),
        "OMP_NUM_THREADS": str(threads),
        "OPENBLAS_NUM_THREADS": "1",
        "OMP_WAIT_POLICY": "passive",
    }
    first, *findings = child.run(probe.__name__, job, patience=_PATIENCE, variables=variables)
    is_seen = cpu.isa in (None, identity.read(first, Path(files["library"]).name).isa)
    return findings if is_seen and len(findings) == len(problems) else []


def _picks_in(finding: child.Finding | None, problem: Problem) -> Iterator[picks.Pick]:
    """A refusal is an answer too, and needs nothing kept."""
    if finding and finding.status == verdicts.CREATED:
        yield problem.primitive, finding.implementation
        yield from map(picks.read, finding.detail.split())
    elif not (finding and finding.status == verdicts.UNIMPLEMENTED):
        yield problem.primitive, picks.NOT_ASKED
