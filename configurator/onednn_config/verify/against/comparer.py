"""Compare a built library with a whole oneDNN of the same series."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from random import Random

from onednn_config.machine import binaries
from onednn_config.selection import manifest
from onednn_config.selection.manifest import Manifest
from onednn_config.selection.model import Problem, Resolution
from onednn_config.upstream import post_ops
from onednn_config.upstream.catalog import parse_version
from onednn_config.util import process
from onednn_config.util.errors import FailedError, InputError
from onednn_config.verify.against import (
    generator,
    judge,
    places,
    probe,
    shrinker,
    timing,
    variations,
)
from onednn_config.verify.against.draws import Drawn, as_it_is, drawn
from onednn_config.verify.against.judge import Judge, Judgement
from onednn_config.verify.against.parts import Space
from onednn_config.verify.against.places import Files, Place
from onednn_config.verify.against.report import Comparison, Difference
from onednn_config.verify.loader import emulation, identity
from onednn_config.verify.loader.identity import Identity
from onednn_config.verify.loader.loadable import foreign, loadable
from onednn_config.verify.replay.replayer import problems_of

USUAL_PROBLEMS, MAX_PROBLEMS = 500, 100_000
"""On each machine."""
_GPU_SHARE = 5
"""A GPU gets one problem for this many, since its kernels take far longer to generate."""
_MOST_SHRUNK = 5
_WHOLE = "Name a whole oneDNN of the same series, such as the libdnnl.so that yours replaces."


@dataclass(frozen=True)
class _Met:
    place: Place
    drawn: Drawn
    judgement: Judgement


def compare(
    folder: Path,
    whole: Path,
    logs: Sequence[Path] = (),
    *,
    count: int = USUAL_PROBLEMS,
    seed: int = 0,
    begin: Callable[[str], None] = lambda title: None,
) -> Comparison:
    """`whole` is a library or a built folder. `begin` is told of each machine as its turn comes."""
    if not (0 if logs else 1) <= count <= MAX_PROBLEMS:
        raise InputError(
            f"--problems must be from 1 to {MAX_PROBLEMS}, or 0 with --replay",
            "For more, run it again with a --seed.",
        )
    built = manifest.read(folder)
    logged = [each for each in problems_of(logs)[0] if not each.nested]
    kinds = {*(built.resolution.primitives if count else ()), *(each.primitive for each in logged)}
    notes = [
        f"{name} is not compared: no problem can be made for it."
        for name in sorted(kinds - generator.MAKERS.keys())
    ]
    counts: dict[str, Counter[str]] = {}
    explained, alike = Counter[str](), dict[tuple[str, ...], list[_Met]]()
    with ExitStack() as stack:
        found, release = _places(built, whole, stack, notes)
        judging = Judge(built.resolution, is_same_release=release == built.version)
        if not judging.is_same_release:
            notes.append(
                f"The whole library is {release} and this one is {built.version}, so a "
                "difference may be oneDNN's own"
                f"{', and kernels for the GPU are not compared' * built.resolution.has_gpu}."
            )
        for place in found:
            begin(place.title)
            problems = _problems(place, built.resolution, logged, count, seed)
            judgements = _judged(judging, place, [each.problem for each in problems])
            counts[place.title] = Counter(each.verdict for each in judgements)
            explained.update(filter(None, (each.explanation for each in judgements)))
            for each, judgement in zip(problems, judgements, strict=True):
                if judgement.is_failure or judgement.verdict == judge.WRONG_IN_BOTH:
                    kind = (each.problem.primitive, *judgement.kind)
                    alike.setdefault(kind, []).append(_Met(place, each, judgement))
        groups = sorted(alike.values(), key=lambda met: _urgency(met[0].judgement))
        differences = [
            _difference(judging, met, folder, shrinks=at < _MOST_SHRUNK)
            for at, met in enumerate(groups)
        ]
        times = _times(found, logged) if built.resolution.target.is_native else None
    computed = tuple(place.title for place in found if place.depth == probe.COMPUTE)
    return Comparison(counts, computed, explained, tuple(differences), tuple(notes), seed, times)


def _times(found: Sequence[Place], logged: Sequence[Problem]) -> tuple[float, float] | None:
    own = [p for p in logged if p.engine == "cpu" and p.primitive in generator.MAKERS]
    here = next((place for place in found if place.depth == probe.COMPUTE), None)
    return timing.milliseconds([here.whole, here.ours], own) if own and here else None


def _urgency(judgement: Judgement) -> int:
    return (judge.WRONG, judge.REFUSED, judge.SLOWER, judge.WRONG_IN_BOTH).index(judgement.verdict)


def _whole_files(built: Manifest, whole: Path, ours: Files, stack: ExitStack) -> Files:
    """A library that this tool did not build may have no headers, so it is given ours."""
    if whole.is_dir():
        return stack.enter_context(loadable(manifest.read(whole)))
    with binaries.opened(whole) as binary:
        machine, is_onednn = binary.machine, "dnnl_version" in binary.exports
    if not is_onednn:
        raise InputError(f"{whole} is not oneDNN: it does not export dnnl_version", _WHOLE)
    if machine not in (architecture := built.resolution.target.architecture).machines:
        raise InputError(f"{whole} is for {machine}, and not for {architecture.title}", _WHOLE)
    return foreign(whole, Path(ours["include"]))


def _identity(built: Manifest, whole: Files, machine: emulation.Machine) -> Identity:
    try:
        found = identity.ask({**whole, **machine.job}, dict(machine.variables))
    except FailedError as error:
        raise InputError(
            error.cause, "Put the libraries that it needs on LD_LIBRARY_PATH."
        ) from None
    if parse_version(found.release) != parse_version(built.version):
        raise InputError(
            f"{whole['library']} is oneDNN {found.release}, and {built.folder} has {built.version}",
            f"{_WHOLE} `onednn-config --preset full` builds one.",
        )
    return found


def _places(
    built: Manifest, library: Path, stack: ExitStack, notes: list[str]
) -> tuple[list[Place], str]:
    """With the whole library's release."""
    resolution = built.resolution
    ours = stack.enter_context(loadable(built))
    whole = _whole_files(built, library, ours, stack)
    if Path(whole["library"]).samefile(ours["library"]):
        raise InputError(f"{library} is the library that it would be compared with", _WHOLE)
    machines = stack.enter_context(emulation.machines(resolution.target))
    other = _identity(built, whole, machines[-1])
    # Some picks depend on the number of threads, so both libraries must have the same.
    # No variable limits TBB, which takes every core.
    threads = {"sequential": 1, "tbb": process.cores()}.get(resolution.selection.threading, 2)
    base = Place("", ours, whole, threads)

    def on_cpus() -> Iterator[Place]:
        ladder = resolution.target.architecture.ladder
        for machine in machines:
            here = replace(base, title=machine.title or "this CPU", machine=machine)
            if resolution.target.architecture.has_isa_options:
                yield from places.of_cpus(here, resolution, other, stack, notes)
            elif machine.isa not in ladder[: ladder.index(resolution.cpu_floor or ladder[0])]:
                yield here

    found: list[Place] = []
    for engine, is_built, own in (
        ("cpu", resolution.has_cpu, on_cpus()),
        ("gpu", resolution.has_gpu, places.of_gpus(base, resolution, notes)),
    ):
        if is_built and engine not in other.engines:
            notes.append(f"The {engine.upper()} is not compared: {library} has no such engine.")
        elif is_built:
            found += own
    return found, other.release


def _problems(
    place: Place, resolution: Resolution, logged: Sequence[Problem], count: int, seed: int
) -> list[Drawn]:
    """The log's own problems, and `count` more, of which half are variations if there is a log."""
    is_gpu = place.engine == "gpu"
    kept = [name for name in resolution.primitives_on(place.engine) if name in generator.MAKERS]
    dtypes = resolution.dtypes or resolution.release.dtypes
    space = Space(
        primitives=tuple(kept),
        # The CPU engine has no f64, yet some of its primitives accept it and write nothing.
        dtypes=tuple(name for name in dtypes if is_gpu or name != "f64"),
        cut_post_ops=() if is_gpu else tuple(post_ops.cut_by(resolution.post_ops)),
        trains=resolution.workload == "training",
        engine=place.engine,
        is_large=place.depth != probe.COMPUTE,
    )
    own = [p for p in logged if p.engine == place.engine and p.primitive in generator.MAKERS]
    makers = [partial(generator.problem_in, space)] * bool(kept)
    makers += [partial(variations.variation_of, own)] * bool(own)
    # Each machine gets other problems, and the same ones whichever other machines there are.
    random = Random(f"{seed} {place.title}")
    count = -(-count // _GPU_SHARE) if is_gpu else count
    made = [drawn(makers[at % len(makers)], random) for at in range(count if makers else 0)]
    return [*(as_it_is(each) for each in own), *made]


def _judged(judging: Judge, place: Place, problems: Sequence[Problem]) -> list[Judgement]:
    answers = zip(problems, place.answers(problems), strict=True)
    return [judging(place, problem, *both) for problem, both in answers]


def _difference(judging: Judge, alike: Sequence[_Met], folder: Path, shrinks: bool) -> Difference:
    first = min(alike, key=lambda met: sum(met.drawn.choices.values()))
    problem, judgement = first.drawn.problem, first.judgement
    seen: dict[Problem, Judgement] = {problem: judgement}

    def still_show(problems: Sequence[Problem]) -> list[bool]:
        seen.update(zip(problems, _judged(judging, first.place, problems), strict=True))
        return [
            p.primitive == problem.primitive and seen[p].kind == judgement.kind for p in problems
        ]

    small = shrinker.shrunk(first.drawn, still_show).problem if shrinks else problem
    titles = tuple(dict.fromkeys(met.place.title for met in alike))
    command = first.place.replay_command.format(shlex.quote(str(folder)))
    return Difference(seen[small], small, len(alike), titles, command)
