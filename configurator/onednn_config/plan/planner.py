"""The planner, which runs the steps that the package's docstring lists and makes a `Plan`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from onednn_config.check import ImplList, check_tree
from onednn_config.plan import (
    line_numbers,
    list_texts,
    misses,
    opencl_texts,
    rewrites,
    stubs,
    trim,
    upstream_cmake,
)
from onednn_config.plan.commands import GENERATED, Command, Upstream
from onednn_config.plan.inputs import Inputs, gather
from onednn_config.plan.plan import Link, Plan, Unit, is_header
from onednn_config.plan.rewrites import blas, miss_hooks
from onednn_config.plan.rewrites.gpu import REGISTERS
from onednn_config.plan.scan import components
from onednn_config.plan.scan.components import CORE
from onednn_config.plan.scan.index import Index
from onednn_config.plan.unity import units
from onednn_config.plan.unity.config_views import Views
from onednn_config.plan.unity.option_flags import OptionFlags
from onednn_config.plan.unity.roles import SMALL, TABLE
from onednn_config.plan.unity.sources import Describer
from onednn_config.plan.unity.units import Group, Source
from onednn_config.selection.model import Resolution, Selection
from onednn_config.selection.source_release import with_release
from onednn_config.upstream import cpp
from onednn_config.upstream.source import Tree
from onednn_config.util.journal import Journal

_MICROKERNEL_API = re.compile("/(ukernel|brgemm/capi)/")


def make_plan(inputs: Inputs, journal: Journal) -> Plan:
    """Check the selection against the tree, ask upstream's CMake how it would build, and plan."""
    resolution, tree = inputs.resolution, inputs.tree
    journal.begin("checking")
    check_tree(resolution, tree).require()
    journal.begin("configuring")
    upstream = upstream_cmake.configure(resolution, tree, inputs.toolchain, journal)
    journal.begin("checking the generated dnnl_config.h")
    report = check_tree(resolution, tree, upstream.config_header)
    journal.write(report.summary())
    report.require()
    journal.begin("planning")
    return Planner(resolution, tree, upstream, report.lists).plan()


def plan_for(selection: Selection, source: Path | None = None) -> tuple[Plan, Path]:
    """What a build would compile, and the tree's folder. Needs a compiler, and compiles nothing."""
    inputs = gather(with_release(selection, source), source)
    return make_plan(inputs, Journal()), inputs.tree.root


class Planner:
    """Reads a tree for one selection, and makes its plan.

    The constructor does the slow work: trimming, rewriting, scanning and finding what is reached.
    `plan` then forms the units.
    """

    def __init__(
        self, resolution: Resolution, tree: Tree, upstream: Upstream, lists: Sequence[ImplList]
    ) -> None:
        trimmed, kept = trim.trim(lists, resolution, tree)
        self._lists = {one.path: one for one in trimmed}
        texts, notes = rewrites.apply(tree, resolution, kept.gemm)
        losses = trim.losses(lists, kept, resolution)
        own = {
            misses.SOURCE: misses.text(resolution, losses, miss_hooks.gated(texts)),
            stubs.SOURCE: stubs.text(tree.root, resolution),
        }
        # Our own sources are compiled with the flags of an ordinary source of upstream's.
        flags = next(command.flags for command in upstream.commands if command.is_scanned)
        commands = (Command(GENERATED + name, flags, own[name]) for name in own if own[name])
        upstream = replace(upstream, commands=(*upstream.commands, *commands))
        self._upstream, self._target = upstream, resolution.target
        self._notes = (*kept.notes, *notes)
        scanned = {command.source for command in upstream.commands if command.is_scanned}
        undefined = upstream.undefined_macros.union(resolution.undefined_macros)
        folders = upstream.include_folders
        self._index = Index(tree.root, scanned, folders, texts, undefined, upstream.experiments)
        self._headers = {p: self._with_lines(p, text) for p, text in texts.items() if is_header(p)}
        self._options = OptionFlags(self._index)
        # The roots are the sources that are compiled whatever the lists hold, each with a reason.
        roots = self._core()
        for path in scanned.intersection(REGISTERS.paths(tree.version)):
            roots[path] = "it defines the registers that every GPU kernel generator names"
        for path in sorted(scanned):
            if any(folder in path for folder in self._target.architecture.assembler_folders):
                roots[path] = "it is part of the assembler, which every kernel generator calls"
        listed = {path: one.primitive or CORE for path, one in self._lists.items()}
        # The BLAS functions own what they call, as a primitive does. As part of the core they would
        # have `size` count every GEMM kernel among the bytes that no selection can cut.
        # The same goes for the microkernel API and brgemm.
        of_apis = dict.fromkeys(roots.keys() & {blas.SOURCE}, "blas")
        of_apis |= dict.fromkeys(filter(_MICROKERNEL_API.search, roots), "ukernel")
        self._owners = components.owners(self._index, roots.keys() - of_apis, listed | of_apis)
        self._passes = components.passes(self._index, roots, listed)
        if resolution.selection.exports == "all":
            exported = sorted(self._index.exported_sources() - roots.keys())
            roots |= dict.fromkeys(exported, 'it exports internal symbols, and exports is "all"')
        self._graph = components.Graph(self._index, {p: one.text for p, one in self._lists.items()})
        self._links = self._graph.reach(roots | {p: _reason(one) for p, one in self._lists.items()})
        if resolution.selection.compile == "all":
            self._links = (
                dict.fromkeys(sorted(scanned), Link(None, 'compile is "all"')) | self._links
            )
        self._read = self._files_read()
        texts, notes = rewrites.after_scan(tree, resolution, texts, self._read, self._index)
        self._notes += tuple(notes)
        self._describer = Describer(
            self._index,
            Views(self._index, upstream.config_header, resolution.release),
            self._target,
            texts,
            rewrites.changing_paths(texts, tree.version),
            has_cpu=resolution.has_cpu,
            has_gpu=resolution.has_gpu,
        )
        self._last_resorts = self._reached_only_by(kept, lists, roots)
        self._has_gpu = resolution.has_gpu
        self._is_grouped = resolution.selection.grouping == "unity"

    def _reached_only_by(
        self, kept: trim.Kept, lists: Sequence[ImplList], roots: Mapping[str, str]
    ) -> set[str]:
        """The sources and lists that nothing but `kept.last_resorts` needs."""
        if not kept.last_resorts:
            return set()
        others = {one.path: {*kept.entries[one.path]} - kept.last_resorts for one in lists}
        texts = {one.path: one.without({*one.entries} - others[one.path]).text for one in lists}
        needed = components.Graph(self._index, texts).reach({**roots, **dict.fromkeys(texts, "")})
        idle = {path for path in others if kept.entries[path] and not others[path]}
        return self._links.keys() - needed.keys() | idle

    def _files_read(self) -> set[str]:
        """The sources that are reached, but for the lists, and all that they include."""
        index, files = self._index, self._links.keys() - self._lists.keys()
        # On disk, a list still includes the headers of its cut entries, which name kernels of their
        # own. So follow only the includes that the trimmed list keeps.
        for one in self._lists.values():
            names = cpp.INCLUDE.findall(list_texts.without_unused_includes(index, one))
            files.update(filter(None, (index.locate(one.path, name) for name in names)))
        return {path for file in files for path in index.closure(file)}

    def _commands(self, notes: list[str]) -> list[Command]:
        """Upstream's commands, less those for OpenCL texts that no compiled source names."""
        commands, index = self._upstream.commands, self._index
        if not self._has_gpu:
            return list(commands)
        read = {path for path in self._read if "/cpu/" not in path}
        changed = opencl_texts.trimmed(commands, opencl_texts.literals(map(index.text, read)))
        if changed is None:
            notes.append("The table of OpenCL kernels was not understood, so all of them are kept.")
        elif any(opencl_texts.is_plain(each) for each in changed.values() if each):
            notes.append("Some OpenCL kernels were not understood, so they are not compressed.")
        return [new for old in commands if (new := (changed or {}).get(old.source, old))]

    def _core(self) -> dict[str, str]:
        """The sources of the public API: all of src/common, and any that defines a `dnnl_*`."""

        def is_public(source: str) -> bool:
            return any(
                item.has_body and not item.is_type and re.match(r"dnnl_\w+$", "::".join(item.path))
                for item in self._index.items(source)
            )

        return {
            source: "it is part of the public API, which is always linked"
            for source in self._index.sources
            if source.startswith("src/common/") or is_public(source)
        }

    def _component(self, path: str) -> str:
        if path.removeprefix(GENERATED) in (misses.SOURCE, stubs.SOURCE) or (
            path.startswith("src/cpu/") and path in self._lists and not self._lists[path].entries
        ):
            return CORE
        default = frozenset() if path.endswith(".cpp") else frozenset({CORE})
        return components.component(path, self._owners.get(path, default), self._target)

    def _describe(self, command: Command) -> Source:
        """Describe a source for grouping. By default its cell is its pass and its owners."""
        path, describer = command.source, self._describer
        if not command.is_scanned:
            return describer.unscanned(command, self._component(path))
        cell = (self._passes.get(path, ""), *sorted(self._owners.get(path, ())))
        source = describer.scanned(command, self._component(path), cell)
        if path in self._lists:
            source = describer.as_list(source, self._lists[path])
        if path in self._last_resorts and source.settings.role != TABLE:
            return replace(source, settings=replace(source.settings, role=SMALL))
        return source

    def _numbered(self, source: Source, text: str) -> str:
        """The rewritten `text` of `source`, with upstream's line numbers restored."""
        # Skip the machine-written tables: their rewrites keep hardly a line, and comparing them
        # with the originals takes long.
        if source.path.startswith(GENERATED) or source.settings.role == TABLE:
            return text
        return self._with_lines(source.path, text)

    def _with_lines(self, path: str, text: str) -> str:
        return line_numbers.restored((self._index.root / path).read_text(errors="replace"), text)

    def plan(self) -> Plan:
        links, notes = dict(self._links), list(self._notes)
        commands = [c for c in self._commands(notes) if c.source in links or not c.is_scanned]
        other = Link(None, "it is C, assembly or generated text")
        links |= {each.source: other for each in commands if not each.is_scanned}
        sources = map(self._describe, commands)
        groups = units.group(sources) if self._is_grouped else [*map(units.alone, sources)]
        made = [_unit(group, *self._options.split(group[0].settings, group)) for group in groups]
        owner = {source.path: source.component for group in groups for source in group}
        needs = {
            (owner[source], owner[needed])
            for source in links.keys() & set(self._index.sources)
            for needed in self._graph.needs(source).keys() & links.keys()
        }
        return Plan(
            units=tuple(sorted(made, key=lambda unit: (-unit.size, unit.sources))),
            headers=self._upstream.headers,
            texts=self._headers
            | {s.path: self._numbered(s, s.text) for g in groups for s in g if s.text is not None},
            options=self._upstream.options,
            libraries=self._upstream.libraries,
            reasons=links,
            components=owner,
            dependencies=tuple(sorted((a, b) for a, b in needs if a != b)),
            unused=tuple(source for source in self._index.sources if source not in links),
            notes=(*notes, *sorted(self._describer.notes)),
        )


def _unit(group: Group, flags: tuple[str, ...], options: tuple[str, ...] = ()) -> Unit:
    settings = group[0].settings
    return Unit(
        sources=tuple(source.path for source in group),
        text=units.text_of(group),
        component=group[0].component,
        role=settings.role,
        flags=flags,
        options=options,
        config_header=settings.config_header,
        precompiled=settings.precompiled,
        size=sum(source.size for source in group),
    )


def _reason(impl_list: ImplList) -> str:
    what = (
        f"the {impl_list.engine.upper()} engine's list for {impl_list.primitive or 'its own use'}"
    )
    return f"it is {what}, which keeps {len(impl_list.entries)} entries"
