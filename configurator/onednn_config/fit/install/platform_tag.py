"""The platform tags that are still true of a wheel once it holds our library."""

import re
from collections.abc import Collection, Sequence

from onednn_config.builder.portability import NEWEST_VERSIONS, Needs, is_on_every_system

_OLD_NAMES = {"manylinux1": 5, "manylinux2010": 12, "manylinux2014": 17}
"""Each with the minor version of the glibc that it stands for."""


def _least_glibc(needs: Needs) -> int | None:
    """The N of the oldest manylinux_2_N that can load the library, or None."""
    for minor, limits in NEWEST_VERSIONS.items():
        if not needs.beyond(limits):
            return max(minor, int((needs.newest("GLIBC") or "2.0").split(".")[1]))
    return None


def still_true(tags: Sequence[str], needs: Needs, available: Collection[str]) -> list[str]:
    """`available` are the libraries that the wheel holds, or that its original needed too."""
    is_met = all(is_on_every_system(name) or name in available for name in needs.libraries)
    least, found = _least_glibc(needs) if is_met else None, []
    for tag in tags:
        parts = re.fullmatch(
            r"(manylinux\d+|manylinux_2_(\d+)|(?:musl)?linux(?:_\d+_\d+)?)_(\w+)", tag
        )
        if not parts:
            found.append(tag)
        elif not parts[1].startswith("manylinux") or least is None:
            found.append(f"linux_{parts[3]}")
        else:
            stated = int(parts[2] or _OLD_NAMES.get(parts[1], 0))
            found.append(tag if stated >= least else f"manylinux_2_{least}_{parts[3]}")
    return list(dict.fromkeys(found))
