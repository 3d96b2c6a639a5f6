"""Compile a plan's units with ninja, through the launcher."""

import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from onednn_config.builder import overlay
from onednn_config.builder.seals import Seals
from onednn_config.machine import launcher as launchers
from onednn_config.machine.launcher import Launcher
from onednn_config.machine.toolchain import Toolchain
from onednn_config.plan.commands import TREE
from onednn_config.plan.plan import Plan, Unit
from onednn_config.util import paths, process
from onednn_config.util.journal import Journal

_START_UP_COST = 15_000
"""What any unit costs, in characters of code, for the time left."""
_FINISHED = re.compile(r"\[\d+/\d+\] (\S+)$")
_DEPENDENCY = re.compile(r"(?:\\.|[^\s\\])+")
_REDEFINED = re.compile(r"warning: .* redefined")
_UNUSABLE_HEADER = re.compile(r"\[-Winvalid-pch\]|\[-Wignored-gch\]")
_ERROR = re.compile(r"^\S.*:\d+(:\d+)?: (fatal )?error: ", re.M)
_HERE = "/proc/self/cwd"
"""A name for the working folder that is the same everywhere, for debug information to record."""
_RULE = """\
rule compile
  command = $command_line -MD -MF $out.d -o $out.$$$$ && mv $out.$$$$ $out
  description = $out
"""


@dataclass(frozen=True)
class _Job:
    unit: Unit
    command: list[str]
    prefix: str | None
    """The header that it takes precompiled."""


@dataclass(frozen=True)
class Compiled:
    objects: dict[str, Unit]
    """By path."""
    failed: dict[Unit, str]
    """With the compiler's messages."""


class Compiler:
    """Turns units into objects in `folder`.

    Every generated file is named after its content and used by a relative path, so a command is
    the same in every selection's folder. An object is used again only if its seal is intact.
    """

    def __init__(
        self,
        folder: Path,
        root: Path,
        toolchain: Toolchain,
        launcher: Launcher,
        journal: Journal,
        jobs: int,
        debug_symbols: bool = False,
    ) -> None:
        self._debugging = ("-g",) if debug_symbols else ()
        self._folder, self._root, self._toolchain = folder, root, toolchain
        self._launcher, self._journal, self._jobs = launcher, journal, jobs
        self._write = cache(self._write_file)
        self._precompiling: dict[str, list[str]] = {}
        self.seals = Seals(folder)
        self.inputs: set[str] = set()
        """Every file that an object was made from."""
        self.notes: set[str] = set()
        """Of how this run went. They say nothing of the library."""
        for name, place in launcher.links:
            (folder / name).unlink(missing_ok=True)
            (folder / name).symlink_to(place)
        (folder / "objects").mkdir(exist_ok=True)
        shutil.rmtree(folder / "precompiled", ignore_errors=True)

    def compile(self, plan: Plan) -> Compiled:
        overlay.lay(self._folder / TREE, self._root, plan.rewritten_headers)
        jobs = dict(self._job(unit, plan.headers) for unit in plan.units)
        self.seals.begin()
        stale = {}
        for path, job in jobs.items():
            if sealed := self.seals.intact(path):
                self.inputs.update(sealed["inputs"])
            else:
                stale[path] = job
        self._precompile({job.prefix for job in stale.values() if job.prefix})
        self._journal.expect(sum(job.unit.size + _START_UP_COST for job in stale.values()))
        waiting = set(stale)

        def finish(path: str) -> str:
            job = stale[path]
            if path in waiting:
                waiting.remove(path)
                self._journal.advance(job.unit.size + _START_UP_COST)
            if (self._folder / path).exists():
                inputs = self._read_by(path, *([f"{job.prefix}.gch"] if job.prefix else []))
                self.seals.write(path, inputs, [path])
                self.inputs.update(inputs)
            return job.unit.label

        commands = {path: job.command for path, job in stale.items()}
        failed = {}
        for path, said in self._launched(commands, finish).items():
            unit = stale[path].unit
            # In a group, the macro that wins may be another source's.
            if not (self._folder / path).exists() or (unit.sources[1:] and _REDEFINED.search(said)):
                (self._folder / f"{path}.seal").unlink(missing_ok=True)
                failed[unit] = said
            elif _UNUSABLE_HEADER.search(said):
                self.notes.add(f"The precompiled header of {unit.label} was of no use.")
        return Compiled({path: job.unit for path, job in jobs.items()}, failed)

    def tidy(self, kept: Iterable[str]) -> None:
        """Remove the precompiled headers, which are large, and objects that are not `kept`."""
        shutil.rmtree(self._folder / "precompiled", ignore_errors=True)
        wanted = {self._folder / f"{path}{ending}" for path in kept for ending in ("", ".seal")}
        for file in set((self._folder / "objects").iterdir()) - wanted:
            file.unlink(missing_ok=True)
        self.inputs = {path for path in self.inputs if path.startswith(("/", f"{TREE}/"))}

    def _write_file(self, path: str, text: str) -> str:
        (self._folder / path).parent.mkdir(parents=True, exist_ok=True)
        paths.write_atomic(self._folder / path, text)
        return path

    def _job(self, unit: Unit, headers: Mapping[str, str]) -> tuple[str, _Job]:
        view = f"config/{paths.digest(unit.config_header)}"
        for name, text in {**headers, "dnnl_config.h": unit.config_header}.items():
            self._write(f"{view}/oneapi/dnnl/{name}", text)
        command = self._toolchain.compile_command(unit.flags, unit.role)
        command += ["-iquote", view, f"-I{view}", "-iquote", TREE, f"-ffile-prefix-map={TREE}/="]
        command += self._debugging
        if any(flag.startswith("-g") for flag in command):
            command.append(f"-fdebug-prefix-map={_HERE}=.")
        prefix = None
        if unit.precompiled:
            text = "".join(f'#include "{name.removeprefix("src/")}"\n' for name in unit.precompiled)
            prefix = f"precompiled/{paths.digest(text, command)}.hpp"
            self._precompiling[self._write(prefix, text)] = [*command, "-x", "c++-header", "-c"]
            command += ["-include", prefix]
            prefix = None if self._launcher.distributes else prefix
        command += unit.options
        command += (word for name in unit.folders for word in ("-iquote", f"{TREE}/{name}"))
        first = Path(unit.sources[0])
        file = self._write(f"units/{first.stem}-{paths.digest(unit.text)}{first.suffix}", unit.text)
        command += ["-c", file]
        return f"objects/{first.stem}-{paths.digest(command)}.o", _Job(unit, command, prefix)

    def _read_by(self, *outputs: str) -> list[str]:
        """The files that the compiler says it read. The precompiled header itself is left out."""
        rules = (os.fsdecode((self._folder / f"{path}.d").read_bytes()) for path in outputs)
        words = _DEPENDENCY.findall(" ".join(rule.partition(": ")[2] for rule in rules))
        found = (re.sub(r"\\(.)|\$(\$)", r"\1\2", word) for word in words)
        # clang gives absolute paths for what is in a precompiled header: under `_HERE`, or under
        # whichever folder the launcher first compiled it in. The header's own list has them all.
        builds = f"{self._folder.parent}/", f"{_HERE}/"
        return sorted({p for p in found if not p.startswith(builds) and not p.endswith(".gch")})

    def _precompile(self, prefixes: set[str]) -> None:
        is_shared = self._launcher.is_ccache and self._toolchain.family.has_portable_pch
        commands = {
            f"{prefix}.gch": [*self._precompiling[prefix], prefix]
            for prefix in sorted(prefixes)
            if not (self._folder / f"{prefix}.gch").exists()
        }
        for path in (self._launched if is_shared else self._ninja)(commands, str):
            if not (self._folder / path).exists():
                raise self._journal.failure("the headers that every source includes do not compile")
            summary = self.seals.digest(self._read_by(path))
            paths.write_atomic(self._folder / f"{path}.sum", summary)

    def _launched(
        self, commands: Mapping[str, list[str]], finish: Callable[[str], str]
    ) -> dict[str, str]:
        """`_ninja` through the launcher, and without it wherever the launcher itself fails."""
        launcher = self._launcher.command
        said = self._ninja({path: [*launcher, *each] for path, each in commands.items()}, finish)
        self._report_on_launcher(said.values())
        lost = {
            path: commands[path]
            for path in said
            if launcher and not (self._folder / path).exists() and not _ERROR.search(said[path])
        }
        again = self._ninja(lost, finish)
        if mended := [path for path in lost if (self._folder / path).exists()]:
            why = said[mended[0]].splitlines()[2:]  # After ninja's verdict and the command.
            self.notes.add(
                f"{Path(launcher[0]).name} failed, so files were compiled without it"
                + (f": {why[0][:200]}" if why else ".")
            )
        return said | again

    def _report_on_launcher(self, outputs: Iterable[str]) -> None:
        if counted := launchers.counts(self._folder):
            hits = counted["direct_cache_hit"] + counted["preprocessed_cache_hit"]
            self._journal.write(
                f"ccache: {hits} hits, {counted['remote_storage_hit']} of them remote; "
                f"{counted['cache_miss']} misses"
            )
        if counted["remote_storage_error"] or counted["remote_storage_timeout"]:
            self.notes.add("ccache's remote storage was down or slow, so more was compiled here.")
        if complaint := next(filter(None, map(launchers.COMPLAINT.search, outputs)), None):
            self.notes.add(f"The launcher said: {complaint[0][:200]}")

    def _ninja(
        self, commands: Mapping[str, list[str]], finish: Callable[[str], str]
    ) -> dict[str, str]:
        """Make each file afresh, and give what its command printed."""
        said: dict[str, list[str]] = {}
        current: list[str] = []

        def on_line(line: str) -> None:
            nonlocal current
            if (finished := _FINISHED.match(line)) and finished[1] in commands:
                current = said[finished[1]] = []
                line = line.replace(finished[1], finish(finished[1]))
            else:
                current.append(line)
            self._journal.write(line)

        edges = []
        for path, command in commands.items():
            (self._folder / path).unlink(missing_ok=True)
            line = shlex.join(command).replace("$", "$$")
            edges.append(f"build {path}: compile\n  command_line = {line}\n")
        if edges:
            paths.write_atomic(self._folder / "build.ninja", _RULE + "".join(edges))
            variables = {
                "NINJA_STATUS": "[%f/%t] ",
                "LC_ALL": "C",
                "PWD": _HERE,
                **dict(self._launcher.variables),
            }
            command = ["ninja", f"-j{self._jobs}", "-k0", *commands]
            process.stream(command, on_line, cwd=self._folder, env=variables)
        if said.keys() != commands.keys():
            raise self._journal.failure("ninja stopped before it had run every compiler")
        return {path: "\n".join(lines) for path, lines in said.items()}
