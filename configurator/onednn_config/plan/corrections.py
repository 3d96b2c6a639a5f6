"""What a failed compile or link teaches about a tree that the planner misread.

A unity group that does not compile is split, and a source that the link lacked is added. So a wrong
guess costs another round of compiling, and does not fail the build.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from onednn_config.plan.plan import Unit
from onednn_config.plan.unity.units import Group
from onednn_config.util import paths

_BLAMED = re.compile(r"^(.+\.cpp):\d+(?::\d+: (?:(?:fatal )?error| +required from)|[,:]$)", re.M)
"""A source that the compiler names as the place of an error, or on the way to one."""


def _key(sources: Sequence[str]) -> str:
    return paths.digest(*sources)


@dataclass(frozen=True)
class Corrections:
    """The lessons so far, from which `Planner.plan` makes a better plan.

    A pinned release should need none.
    """

    failed: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each group that failed, by a digest of its paths, the sources that were blamed."""
    added: Mapping[str, str] = field(default_factory=dict)
    """The sources that the link lacked, each with a missing symbol that it may define."""

    def after_failure(self, unit: Unit, messages: str = "") -> "Corrections":
        """These corrections, and that `unit` failed with the compiler's `messages`."""
        files = set(_BLAMED.findall(messages))
        blamed = [path for path in unit.sources if any(file.endswith(path) for file in files)]
        return replace(self, failed={**self.failed, _key(unit.sources): blamed})

    def parts(self, group: Group) -> Iterator[Group]:
        """The groups to compile in place of `group`, which is itself if it has never failed.

        Otherwise the blamed sources are set apart from the rest. If none or all were blamed, that
        cannot help, so each source is compiled alone as upstream does: with no precompiled header,
        and from its `cautious_text` if it has one.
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
