"""Describe each source as a `units.Source`, which holds all that decides how it is grouped.

That is its role (`roles`), its view of the configuration (`config_views`), the names that it
declares or must not see (`lookups`), and its cell. Only sources of one cell can share a unity
group, so a source whose cell is its own path is compiled alone.
"""

import re
from collections.abc import Mapping, Set
from dataclasses import replace

from onednn_config.check import ImplList
from onednn_config.machine.target import Target
from onednn_config.plan import list_texts, opencl_texts
from onednn_config.plan.commands import Command
from onednn_config.plan.scan.index import Index
from onednn_config.plan.scan.lookups import Lookups
from onednn_config.plan.unity import roles
from onednn_config.plan.unity.config_views import Views
from onednn_config.plan.unity.roles import FAST, SMALL, TABLE
from onednn_config.plan.unity.units import Settings, Source

_GPU_CELL = ("gpu",)
"""The GPU engine's sources share one cell, since they are small beside their headers."""
_ENTRY_SIZE = 1500
"""What a list entry costs to compile, in characters of ordinary code."""
_SPECIAL_CASE = re.compile(r"^template <>[^;{(]*?(\w+)<[^;{(<>]*>::\s*(\w+)\(", re.M)
_DEVICE_CODE = {"single_task", "parallel_for_work_group", "nd_item"}
"""Words that mark a SYCL kernel written in C++, whose source must be compiled for the device.

Most sources have none, since the kernels for Intel's GPUs are OpenCL text or are generated.
"""


def _for_the_host(flags: tuple[str, ...]) -> tuple[str, ...]:
    """`flags` without SYCL's, under which every file is compiled a second time, for the device."""
    return tuple(flag for flag in flags if not flag.startswith(("-fsycl", "-fno-sycl")))


class Describer:
    """Makes the `Source` for each of upstream's commands.

    `texts` are the rewritten files by path, and `changing` are the sources whose text differs
    between selections.
    """

    def __init__(
        self,
        index: Index,
        views: Views,
        target: Target,
        texts: Mapping[str, str],
        changing: Set[str] = frozenset(),
        *,
        has_cpu: bool = True,
        has_gpu: bool = False,
    ) -> None:
        self._has_cpu = has_cpu
        self._changing = changing
        self._index, self._target, self._texts = index, target, texts
        self._views = views
        self._lookups = Lookups(index, has_gpu=has_gpu)
        self.notes: set[str] = set()

    def _precompiled(self, path: str) -> tuple[str, ...]:
        """The heavy headers to precompile for `path`. Only the CPU engine's sources have any."""
        if not path.startswith("src/cpu/"):
            return ()
        if not set(self._target.architecture.heavy_headers).issubset(self._index.files):
            self.notes.add("The CPU engine's heavy headers were not found to precompile.")
            return ()
        return self._target.architecture.heavy_headers

    def _uses_acl(self, path: str) -> bool:
        """Whether `path` includes the Arm Compute Library, and so cannot follow another source.

        That library's headers bring arm_neon.h, which fails after any `using namespace dnnl::impl`.
        """
        included = (self._index.facts(each).includes for each in self._index.closure(path))
        return any(name.startswith("arm_compute/") for names in included for name in names)

    def scanned(self, command: Command, component: str, cell: tuple[str, ...]) -> Source:
        """Describe a C++ source of the tree. It goes into `cell`, unless a rule here moves it."""
        path, index = command.source, self._index
        facts, closure = index.facts(path), index.closure(path)
        alone = facts.defines_before_includes or len(index.parts(path)) > 1
        # A global `using namespace dnnl` would put the C++ API's names, if another source's headers
        # declare them, beside the internal names that are spelled the same.
        alone |= ((), ("dnnl",)) in facts.usings
        alone |= self._uses_acl(path)
        role = roles.role_of(index, path, self._target, has_cpu=self._has_cpu)
        included = filter(None, (index.locate(path, name) for name in facts.sure_includes))
        hoisted = tuple(header for header in included if index.facts(header).is_guarded)
        misled_by = self._lookups.misled_by(path, hoisted)
        # Sources with the `TABLE` role make too few groups to pay for a precompiled header of their
        # own.
        headers = () if alone or role == TABLE else self._precompiled(path)
        flags = _for_the_host(command.flags)
        if any(not _DEVICE_CODE.isdisjoint(index.facts(each).words) for each in closure):
            # The compiler's pass for the SYCL device cannot use a precompiled header.
            flags, headers = command.flags, headers if flags == command.flags else ()
        # A precompiled header is read first, so it too must declare nothing that misleads.
        if any(misled_by & self._lookups.declares(header) for header in headers):
            headers = ()
        local_names, renamable = index.local_names(path)
        view = self._views.of(path, expanded=False)
        if path.startswith("src/gpu/"):
            cell = _GPU_CELL
            # This text changes with the GPU ISAs. Group it with the sources that read those ISAs,
            # which are compiled again for each choice of them anyway.
            if path in self._changing:
                view = self._views.with_gpu_isas()
        # This text depends on the selection. In its usual cell it would make a whole unity group
        # compile again for each selection.
        elif path in self._changing:
            cell = ("changing",)
        if role == FAST and any("pd" in words for words in facts.macros.values()):
            # Compile alone a source whose macros use the primitive descriptor, `pd`. Its loops make
            # virtual calls, and gcc guesses their target only where it sees few classes.
            cell = (path,)
        return Source(
            path=path,
            component=component,
            settings=Settings(flags, role, view, headers),
            cell=(path,) if alone else cell,
            size=sum(index.facts(part).code_size for part in index.parts(path)),
            text=self._texts.get(path),
            headers=hoisted,
            unguarded=index.unguarded(path),
            macros=facts.undefines.union(facts.macros),
            header_macros=frozenset[str]().union(*map(self._lookups.lasting_macros, closure)),
            declares=self._lookups.declares(path),
            misled_by=misled_by,
            local_names=local_names,
            renamable=renamable,
            aliases=facts.aliases,
            specialises=frozenset(_SPECIAL_CASE.findall(index.text(path))),
            words=facts.words,
        )

    def as_list(self, source: Source, impl_list: ImplList) -> Source:
        """Adjust `source` for an implementation list, which is compiled from its trimmed text.

        The CPU's lists get a cell of their own, since their texts differ between selections.
        """
        role = roles.role_of_list(self._index, source.path, list_texts.class_names(impl_list))
        view = self._views.of(source.path, expanded=True)
        cell = source.cell if self._uses_acl(source.path) else ("list",)
        return replace(
            source,
            settings=replace(source.settings, role=role, config_header=view),
            cell=_GPU_CELL if impl_list.engine == "gpu" else cell,
            size=_ENTRY_SIZE * len({entry.cls for entry in impl_list.entries}),
            text=list_texts.without_unused_includes(self._index, impl_list),
            cautious_text=impl_list.text,
            headers=(),
            # The scanner read the untrimmed file, so its findings came from entries and headers
            # that the list has since lost.
            misled_by=frozenset(),
        )

    def unscanned(self, command: Command, component: str) -> Source:
        """Describe a C, assembly or generated source. Of these, only OpenCL texts share a group."""
        return Source(
            path=command.source,
            component=component,
            settings=Settings(_for_the_host(command.flags), SMALL, self._views.neutral, ()),
            cell=("generated",) if opencl_texts.is_text(command) else (command.source,),
            size=1000,
            text=command.text,
        )
