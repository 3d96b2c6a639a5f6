"""What a failed compile or link teaches about a tree that the planner misread."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from onednn_config import paths
from onednn_config.plan.plan import Unit
from onednn_config.plan.units import Group

_BLAMED = re.compile(r"^(.+\.cpp):\d+(?::\d+: (?:(?:fatal )?error| +required from)|[,:]$)", re.M)


def _key(sources: Sequence[str]) -> str:
    return paths.digest(*sources)


@dataclass(frozen=True)
class Corrections:
    """Given to the planner, they make another plan. A pinned release should need none."""

    failed: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each group that failed, its sources that were blamed."""
    added: Mapping[str, str] = field(default_factory=dict)
    """Sources that the link lacked, each with a symbol."""

    def after_failure(self, unit: Unit, messages: str = "") -> "Corrections":
        files = set(_BLAMED.findall(messages))
        blamed = [path for path in unit.sources if any(file.endswith(path) for file in files)]
        return replace(self, failed={**self.failed, _key(unit.sources): blamed})

    def parts(self, group: Group) -> Iterator[Group]:
        """What to compile for `group`.

        The files that were blamed are set apart. If that cannot help, all are compiled one by
        one, the way upstream does.
        """
        blamed = self.failed.get(_key([source.path for source in group]))
        if blamed is None:
            yield group
        elif 0 < len(blamed) < len(group):
            yield from self.parts(tuple(s for s in group if s.path not in blamed))
            yield from self.parts(tuple(s for s in group if s.path in blamed))
        else:
            for source in group:
                plain = replace(source.settings, precompiled=())
                yield (replace(source, text=source.cautious_text or source.text, settings=plain),)
