"""The platform tags that are still true of a wheel once it holds our library."""

import re
from collections.abc import Collection, Sequence

from onednn_config.builder.portability import Needs, is_on_every_system

_OLD_NAMES = {"manylinux1": 5, "manylinux2010": 12, "manylinux2014": 17}
"""Each with the minor version of the glibc that it stands for."""
NEWEST_VERSIONS = {
    17: {"GLIBCXX": "3.4.19", "CXXABI": "1.3.7", "GCC": "4.8.0"},
    24: {"GLIBCXX": "3.4.22", "CXXABI": "1.3.10", "GCC": "4.8.0"},
    28: {"GLIBCXX": "3.4.24", "CXXABI": "1.3.11", "GCC": "7.0.0"},
    31: {"GLIBCXX": "3.4.28", "CXXABI": "1.3.12", "GCC": "7.0.0"},
    34: {"GLIBCXX": "3.4.29", "CXXABI": "1.3.13", "GCC": "7.0.0"},
    35: {"GLIBCXX": "3.4.30", "CXXABI": "1.3.13", "GCC": "12.0.0"},
    39: {"GLIBCXX": "3.4.33", "CXXABI": "1.3.15", "GCC": "14.0.0"},
}
"""For manylinux_2_N, the newest symbol versions that it promises. A test holds it to auditwheel."""


def _number(version: str | None) -> list[int]:
    return [int(part) for part in (version or "0").split(".")]


def _least_glibc(needs: Needs) -> int | None:
    """The N of the oldest manylinux_2_N that can load the library, or None."""
    for minor, limits in NEWEST_VERSIONS.items():
        if all(_number(needs.newest(series)) <= _number(top) for series, top in limits.items()):
            return max(minor, _number(needs.newest("GLIBC") or "2.0")[1])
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
