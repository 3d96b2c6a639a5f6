"""Give a CMake option's `-D` flag only to the units that read its macro.

Upstream passes flags such as `-DDNNL_ENABLE_ITT_TASKS` to every source. The compiler's cache goes
by the command line, so changing one option would compile the whole library again.
"""

import re
from functools import cache

from onednn_config.plan.scan.index import Index
from onednn_config.plan.unity.units import Group, Settings

_OPTION = re.compile(r"-D(DNNL_(?:ENABLE|DISABLE)_\w+)(=.*)?")


class OptionFlags:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._reads = cache(self._file_reads)

    def _file_reads(self, path: str, macro: str) -> bool:
        return any(macro in self._index.facts(file).words for file in self._index.closure(path))

    def split(self, settings: Settings, group: Group) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The flags that `group` shares with its precompiled header, and the options of its own.

        An option that neither reads is dropped. A group with a source that was not scanned keeps
        every flag, since what it reads is not known.
        """
        if not all(source.path in self._index.sources for source in group):
            return settings.flags, ()
        shared, own = [], []
        for flag in settings.flags:
            option = _OPTION.fullmatch(flag)
            if not option or any(self._reads(header, option[1]) for header in settings.precompiled):
                shared.append(flag)
            elif any(self._reads(source.path, option[1]) for source in group):
                own.append(flag)
        return tuple(shared), tuple(own)
