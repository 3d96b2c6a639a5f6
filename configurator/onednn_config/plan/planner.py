"""Put the graph, the rewrites, the roles and the groups together into a Plan."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from onednn_config.check import ImplList
from onednn_config.model import Resolution
from onednn_config.plan import components, gpu_rewrites, graph_api, repair, rewrites, roles, units
from onednn_config.plan.commands import Command, Upstream
from onednn_config.plan.components import CORE, Link
from onednn_config.plan.config_views import Views
from onednn_config.plan.index import Index
from onednn_config.plan.trim import trim
from onednn_config.plan.units import Settings, Source, Unit
from onednn_config.source import Tree

_PRECOMPILED = {
    "src/cpu/": ("src/cpu/x64/jit_generator.hpp", "src/common/primitive.hpp"),
    "src/gpu/gpu_": ("src/gpu/intel/gpu_primitive.hpp",),
    "src/gpu/intel/ocl/": ("src/gpu/intel/gpu_primitive.hpp",),
}
"""The heavy headers that the sources whose paths start so share."""

_ENTRY_SIZE = 1500
"""What a list entry costs to compile, in characters of ordinary code."""


class Plan:
    """The sources that a selection needs, why it needs them, and the units to compile."""

    def __init__(
        self, resolution: Resolution, tree: Tree, upstream: Upstream, lists: Sequence[ImplList]
    ) -> None:
        self.root = tree.root
        self.upstream = upstream
        trimmed, self.notes = trim(lists, resolution, tree)
        self._lists = {one.path: one for one in trimmed}
        self._texts = rewrites.core_rewrites(tree.root, resolution)
        self._texts |= gpu_rewrites.rewrites(tree.root, resolution)
        self._texts |= graph_api.rewrites(tree, resolution)
        scanned = {command.source for command in upstream.commands if command.is_scanned}
        folders = upstream.include_folders(tree.root)
        self._index = Index(tree.root, scanned, folders, self._texts, upstream.undefined_macros)
        self._views = Views(self._index, upstream.config_header)
        core = self._core()
        listed = {path: one.primitive or CORE for path, one in self._lists.items()}
        self._owners = components.owners(self._index, core, listed)
        self._passes = components.passes(self._index, core, listed)
        if resolution.selection.exports == "all":
            exported = sorted(self._index.exported_sources() - core.keys())
            core |= dict.fromkeys(exported, 'it exports internal symbols, and exports is "all"')
        self.graph = components.Graph(self._index, {p: one.text for p, one in self._lists.items()})
        self.links = self.graph.reach(core | {p: _reason(one) for p, one in self._lists.items()})
        for command in upstream.commands:
            if not command.is_scanned:
                self.links[command.source] = Link(None, "it is C, assembly or generated text")
        self.units = self._group(self.links)

    def _core(self) -> dict[str, str]:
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

    def component(self, path: str) -> str:
        if path in self._lists and not self._lists[path].entries:
            return CORE
        default = frozenset() if path.endswith(".cpp") else frozenset({CORE})
        return components.component(path, self._owners.get(path, default))

    def _group(self, paths: Iterable[str]) -> list[Unit]:
        wanted = set(paths)
        commands = (command for command in self.upstream.commands if command.source in wanted)
        return units.group(map(self._source, commands))

    def _source(self, command: Command) -> Source:
        path = command.source
        if not command.is_scanned:
            return self._unscanned(command)
        facts = self._index.facts(path)
        alone = facts.defines_before_includes or len(self._index.parts(path)) > 1
        role = roles.role_of(self._index, path)
        # The tables make too few groups to pay for a precompiled header of their own.
        shares = not alone and role != roles.TABLE
        headers = next((h for at, h in _PRECOMPILED.items() if path.startswith(at) and shares), ())
        local_names, renamable = self._index.local_names(path)
        included = filter(None, (self._index.locate(path, h) for h in facts.sure_includes))
        source = Source(
            path=path,
            component=self.component(path),
            settings=Settings(
                command.flags,
                role,
                self._views.of(path, expanded=path in self._lists),
                headers,
            ),
            cell=(path,) if alone else self._cell(path),
            size=sum(self._index.facts(part).code_size for part in self._index.parts(path)),
            text=self._texts.get(path),
            headers=tuple(header for header in included if self._index.facts(header).is_guarded),
            unguarded=self._index.unguarded(path),
            macros=frozenset(facts.macros),
            local_names=local_names,
            renamable=renamable,
            aliases=facts.aliases,
            words=facts.words,
        )
        return self._as_list(source, self._lists[path]) if path in self._lists else source

    def _cell(self, path: str) -> tuple[str, ...]:
        # A rewritten file changes with the selection, and would take its group along.
        if path in self._texts:
            return (path,)
        return (self._passes.get(path, ""), *sorted(self._owners.get(path, ())))

    def _as_list(self, source: Source, impl_list: ImplList) -> Source:
        classes = rewrites.class_names(impl_list)
        settings = replace(
            source.settings, role=roles.role_of_list(self._index, source.path, classes)
        )
        return replace(
            source,
            settings=settings,
            cell=("list", impl_list.engine),
            size=_ENTRY_SIZE * len({entry.cls for entry in impl_list.entries}),
            text=rewrites.without_unused_includes(self._index, impl_list),
            cautious_text=impl_list.text,
            headers=(),
        )

    def _unscanned(self, command: Command) -> Source:
        is_kernel_text = command.source.endswith(("_kernel.cpp", "_header.cpp"))
        return Source(
            path=command.source,
            component=self.component(command.source),
            settings=Settings(command.flags, roles.SMALL, self._views.neutral, ()),
            cell=("generated",) if is_kernel_text else (command.source,),
            size=1000,
            # Inlined, so that the unit does not depend on the folder it was generated in.
            text=Path(command.source).read_text() if command.is_generated else None,
        )

    def mend(self, symbols: Sequence[str]) -> bool:
        """Change the units so that `symbols` may be defined, by the cheapest step not yet taken."""
        # A symbol of another library is not worth compiling anything for.
        ours = [symbol for symbol in symbols if repair.may_be_in_tree(symbol)]
        if not ours:
            return False
        unused = [source for source in self._index.sources if source not in self.links]
        opaque = sorted(self._index.opaque_sources().intersection(unused))
        return (
            self._add(repair.definers(self._index, ours, unused))
            or self._add(dict.fromkeys(opaque, ours[0]))
            or self._ungroup(ours)
            or self._add(dict.fromkeys(unused, ours[0]))
        )

    def _add(self, found: Mapping[str, str]) -> bool:
        reasons = {source: f"the link was missing {symbol}" for source, symbol in found.items()}
        links = self.graph.reach(reasons, stop=self.links)
        self.links |= links
        self.units += self._group(links)
        return bool(links)

    def _ungroup(self, symbols: Sequence[str]) -> bool:
        """A group can compile and still change a name, so its files get a try on their own."""
        scanned = [source for source in self._index.sources if source in self.links]
        suspects = repair.definers(self._index, symbols, scanned)
        groups = [
            unit
            for unit in self.units
            if len(unit.sources) > 1 and any(source.path in suspects for source in unit.sources)
        ]
        self.units = [unit for unit in self.units if unit not in groups]
        self.units += [single for unit in groups for single in unit.fallback("")]
        return bool(groups)


def _reason(impl_list: ImplList) -> str:
    what = (
        f"the {impl_list.engine.upper()} engine's list for {impl_list.primitive or 'its own use'}"
    )
    return f"it is {what}, which keeps {len(impl_list.entries)} entries"
