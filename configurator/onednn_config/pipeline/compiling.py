"""Compile units with ninja, through one ccache that every selection shares."""

import re
import shlex
import shutil
import time
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from onednn_config import paths, process
from onednn_config.pipeline.journal import Journal
from onednn_config.plan import roles
from onednn_config.plan.commands import Upstream
from onednn_config.plan.units import Settings, Unit
from onednn_config.source import Tree

_FLAGS = ("-w", "-pipe", "-ffunction-sections", "-fdata-sections")
_START_UP_COST = 15_000
"""What any unit costs, in characters of code, for the time left."""
_FINISHED = re.compile(r"\[\d+/\d+\] (objects/\S+)$")

_RULES = """\
rule precompile
  command = $command_line -o $out
  description = $out
rule compile
  command = $command_line -MD -MF $out.$$$$.d -o $out.$$$$ && rm $out.$$$$.d && mv $out.$$$$ $out
  description = $out
"""


def _ccache_settings() -> dict[str, str]:
    return {
        "CCACHE_DIR": str(paths.cache_dir() / "objects/ccache"),
        # The compiler's own list of headers serves as the key, so a miss preprocesses nothing.
        "CCACHE_DEPEND": "1",
        "CCACHE_INODECACHE": "1",
        # A precompiled header differs from run to run, so its .sum file stands for it.
        "CCACHE_PCH_EXTSUM": "1",
        "CCACHE_SLOPPINESS": "pch_defines,time_macros,include_file_ctime,include_file_mtime",
    }


class Compiler:
    """Turns units into objects in `folder`.

    Every generated file is named after its content and used by a relative path, so a command
    is the same in every selection's folder. An object appears whole, so one that exists is good.
    """

    def __init__(
        self,
        folder: Path,
        tree: Tree,
        upstream: Upstream,
        journal: Journal,
        *,
        jobs: int,
        use_cache: bool,
    ) -> None:
        self._folder, self._tree, self._upstream = folder, tree, upstream
        self._journal, self._jobs = journal, jobs
        self._launcher = ["ccache"] if use_cache and shutil.which("ccache") else []
        self._failures = (paths.cache_dir() / "objects" if use_cache else folder) / "failed-groups"
        self._errors: dict[str, list[str]] = {}
        self._failed: dict[str, str] = {}
        self._flags = cache(self._flags_for)
        for name in ("units", "objects", "precompiled"):
            (folder / name).mkdir(exist_ok=True)

    def compile(self, units: Sequence[Unit]) -> dict[str, Unit]:
        """The objects, by path. A unit that fails is replaced by smaller ones."""
        objects = self._run([part for unit in units for part in self._as_remembered(unit)])
        failed = {path: unit for path, unit in objects.items() if not self._exists(path)}
        if not failed:
            return objects
        errors = {path: "\n".join(self._errors.pop(path, ())) for path in failed}
        smaller = []
        for path, unit in failed.items():
            if not (parts := unit.fallback(errors[path])):
                raise self._journal.failure(f"{unit.label} does not compile")
            self._journal.write(f"{unit.label} failed as one unit; trying it as {len(parts)}")
            smaller += parts
        objects |= self.compile(smaller)
        self._failures.mkdir(parents=True, exist_ok=True)
        self._failed |= errors
        for path in failed:
            # A compiler that was killed says nothing about the next build.
            if "error:" in errors[path] and "Killed" not in errors[path]:
                paths.write_atomic(self._marker(path), errors[path])
        return {path: unit for path, unit in objects.items() if path not in failed}

    def _as_remembered(self, unit: Unit) -> list[Unit]:
        path, _ = self._job(unit)
        if self._marker(path).exists():
            self._failed[path] = self._marker(path).read_text()
        if path not in self._failed:
            return [unit]
        parts = unit.fallback(self._failed[path])
        return [smaller for part in parts for smaller in self._as_remembered(part)]

    def tidy(self, kept: Iterable[str]) -> None:
        """Remove the precompiled headers, which are large, and objects that are not `kept`."""
        shutil.rmtree(self._folder / "precompiled")
        wanted = {self._folder / path for path in kept}
        for file in set((self._folder / "objects").iterdir()) - wanted:
            file.unlink(missing_ok=True)

    def _exists(self, path: str) -> bool:
        return (self._folder / path).exists()

    def _marker(self, path: str) -> Path:
        return self._failures / paths.digest(self._tree.sha256, path)

    def _write(self, path: str, text: str) -> str:
        if not self._exists(path):
            (self._folder / path).parent.mkdir(parents=True, exist_ok=True)
            paths.write_atomic(self._folder / path, text)
        return path

    def _flags_for(self, settings: Settings) -> list[str]:
        headers = self._upstream.headers | {"dnnl_config.h": settings.config_header}
        view = f"config/{paths.digest(sorted(headers.items()))}"
        for name, text in headers.items():
            self._write(f"{view}/oneapi/dnnl/{name}", text)
        root = self._tree.root
        own = roles.FLAGS[settings.role]
        return [
            *(flag for flag in settings.flags if not (own and flag.startswith("-O"))),
            *own,
            *_FLAGS,
            *("-iquote", view, f"-I{view}", "-iquote", str(root), f"-ffile-prefix-map={root}/="),
        ]

    def _prefix_header(self, settings: Settings) -> str | None:
        present = [h for h in settings.precompiled if (self._tree.root / h).is_file()]
        if not present:
            return None
        key = paths.digest(self._tree.sha256, present, self._flags(settings))
        self._write(f"precompiled/{key}.hpp.gch.sum", key)
        text = "".join(f'#include "{header.removeprefix("src/")}"\n' for header in present)
        return self._write(f"precompiled/{key}.hpp", text)

    def _job(self, unit: Unit) -> tuple[str, list[str]]:
        first = Path(unit.sources[0].path)
        file = self._write(f"units/{first.stem}-{paths.digest(unit.text)}{first.suffix}", unit.text)
        command = [*self._flags(unit.settings)]
        for source in unit.sources:
            if source.text is not None and not source.path.startswith("/"):
                command += ["-iquote", str((self._tree.root / source.path).parent)]
        if prefix := self._prefix_header(unit.settings):
            command += ["-include", prefix]
        command += ["-c", file]
        return f"objects/{first.stem}-{paths.digest(command)}.o", command

    def _run(self, units: list[Unit]) -> dict[str, Unit]:
        objects, edges, costs = {}, {}, {}
        for unit in units:
            path, command = self._job(unit)
            objects[path] = unit
            if self._exists(path):
                continue
            after = ""
            if prefix := self._prefix_header(unit.settings):
                header_command = [*self._flags(unit.settings), "-x", "c++-header", "-c", prefix]
                edges[prefix] = self._edge(f"{prefix}.gch: precompile", header_command)
                after = f" || {prefix}.gch"
            edges[path] = self._edge(f"{path}: compile{after}", command)
            costs[path] = unit.size + _START_UP_COST
        if costs:
            paths.write_atomic(self._folder / "build.ninja", _RULES + "".join(edges.values()))
            self._ninja(costs, objects)
        return objects

    def _edge(self, head: str, command: list[str]) -> str:
        line = shlex.join([*self._launcher, *command]).replace("$", "$$")
        return f"build {head}\n  command_line = {line}\n"

    def _ninja(self, costs: dict[str, int], units: dict[str, Unit]) -> None:
        total, done = sum(costs.values()), 0
        # Cache hits come in a rush, so the pace is taken from when they end.
        paced_since, paced_from = time.monotonic(), 0
        last = paced_since
        output: list[str] = []

        def on_line(line: str) -> None:
            nonlocal done, paced_since, paced_from, last, output
            if (finished := _FINISHED.match(line)) and finished[1] in costs:
                now = time.monotonic()
                done += costs[finished[1]]
                if now - last < 0.2 and now - paced_since < 1:
                    paced_since, paced_from = now, done
                last, paced = now, done - paced_from
                left = (now - paced_since) * (total - done) / paced if paced else None
                self._journal.advance(done / total, left)
                line = line.replace(finished[1], units[finished[1]].label)
                output = self._errors[finished[1]] = []
            else:
                output.append(line)
            self._journal.write(line)

        process.stream(
            ["ninja", f"-j{self._jobs}", "-k0", *costs],
            on_line,
            cwd=self._folder,
            env={"NINJA_STATUS": "[%f/%t] ", **_ccache_settings()},
        )
