"""Which rows of the GPU's GEMM catalogs a selection can reach.

A row is one tuned strategy. It starts with a one-letter tag for its GPU, and has a letter for the
type of each input. oneDNN also tries rows of other GPUs and of other types, by rules that change
between releases: 3.13 serves bf16 from f16 rows, and 3.7 does not.

Cutting a row that was needed causes no error, but leaves its problems to a far slower reference
kernel. So a rule here applies only to the source that it was read from, and with any other source
every row stays.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from onednn_config.plan.rewrites import reviews
from onednn_config.selection.model import Resolution
from onednn_config.upstream import cpp
from onednn_config.util import paths

_TAGS_OF = {
    **{"gen9": "9C", "gen11": "BC", "xelp": "C", "xehp": "DC", "xehpg": "E"},
    **{"xehpc": "F", "xe2": "GF", "xe3": "HGF", "xe3p": "IHGF"},
}
"""The tags of the rows that each ISA reads: its own, then any it falls back on in some release."""
TAGS = "tags of the GPU GEMM catalogs"
"""The name under which `reviews` has the code that `_TAGS_OF` was read from."""
_TAG_FILES = (
    *("kernel_catalog.hpp", "kernel_selector.cpp", "gen_gemm_kernel.cpp", "gen_kernel.cpp"),
    *("generator/microkernel_provider.cpp", "generator/microkernel_selector.cpp"),
)
_TAG_LINE = re.compile(r"^(?:if\b[^;\n]*\n)?.*HWTag.*", re.M)
GEMM_FOLDERS = ("src/gpu/jit/gemm", "src/gpu/intel/jit/gemm", "src/gpu/intel/gemm/jit")
_SELECTOR_FOLDERS = ("", "selector/", "include/", "include/gemmstone/")

_BYTE_FLOATS, _NIBBLES = {"f8_e5m2", "f8_e4m3"}, {"s4", "u4"}
_TYPES_OF = {
    "D": {"f64"},
    "H": {"f16", *_BYTE_FLOATS},
    "B": {"bf16", *_BYTE_FLOATS},
    "Q": _BYTE_FLOATS,
    "O": {"s8", "u8", *_NIBBLES},
    "F": _NIBBLES,
}
"""For each letter of an input's type in memory, the data types whose problems can match it."""
_MATCHING_FOLDER = "src/gpu/intel/jit/gemm"
_TYPES_READ_FROM = {
    "gen_gemm_kernel.cpp": "a71537b888e3c918",
    "generator/microkernel_provider.cpp": "f7fe635b7bf81b25",
    "include/problem.hpp": "77f9b2f9a76bc000",
    "include/type.hpp": "7cbd12cbc844f431",
    "selector/kernel_selector.cpp": "ab32ba230e9edbcd",
}
"""The files of 3.7.2 that `_TYPES_OF` was read from, each with the start of its SHA-256.

They hold the code that matches a problem to rows. If any differs, no row is cut by type.
"""

_HEAD = re.compile(r"""\{\{'(.)', "\w+", \{"\[?(.)[^"]*", "\[?(.)""")


@dataclass(frozen=True)
class Reach:
    """The GPU ISAs and data types whose rows stay. None keeps those of every GPU, or every type."""

    gpu_isas: tuple[str, ...] | None
    dtypes: tuple[str, ...] | None

    def takes_in(self, row: str) -> bool:
        """Whether `row` stays. A shape, tag or letter that is not known is no reason to cut it."""
        if not (head := _HEAD.match(row)):
            return True
        tag, *letters = head.groups()
        is_known = any(tag in tags for tags in _TAGS_OF.values())
        if is_known and self.gpu_isas and not any(tag in _TAGS_OF[isa] for isa in self.gpu_isas):
            return False
        return self.dtypes is None or not any(
            _TYPES_OF.get(letter.upper(), {"f32"}).isdisjoint(self.dtypes) for letter in letters
        )


def beside_selector(name: str) -> list[str]:
    """Every path at which some release has this file of the code that chooses a row."""
    return [f"{top}/{folder}{name}" for top in GEMM_FOLDERS for folder in _SELECTOR_FOLDERS]


def choosing_of_tags(root: Path) -> list[str]:
    """Each line that names a tag in the code that chooses a row, with its condition."""
    files = (root / path for name in _TAG_FILES for path in beside_selector(name))
    code = (line for file in files if file.is_file() for line in cpp.code_lines(cpp.read(file)))
    return _TAG_LINE.findall("\n".join(code))


def _matches_types_as_read(root: Path) -> bool:
    files = {root / _MATCHING_FOLDER / name: start for name, start in _TYPES_READ_FROM.items()}
    return all(file.is_file() and paths.checksum(file).startswith(files[file]) for file in files)


def knows_tags(root: Path) -> bool:
    """Whether this source chooses rows by their tags as `_TAGS_OF` says."""
    return reviews.covers(TAGS, choosing_of_tags(root))


def reach_of(root: Path, resolution: Resolution) -> Reach:
    is_known = _TAGS_OF.keys() >= {*resolution.gpu_isa} and knows_tags(root)
    return Reach(
        resolution.gpu_isa if is_known else None,
        resolution.dtypes if _matches_types_as_read(root) else None,
    )


def caveat(root: Path, resolution: Resolution) -> str:
    """A note for the user if rows that the selection does not need may have stayed, or ""."""
    reach = reach_of(root, resolution)
    uncut = {"GPU": reach.gpu_isas is None, "data type": reach.dtypes != resolution.dtypes}
    if not (kinds := " and ".join(kind for kind in uncut if uncut[kind])):
        return ""
    return (
        f"The GPU's GEMM catalogs keep the rows of every {kinds}: it is not known which rows "
        f"this source of oneDNN {resolution.onednn} tries for a problem."
    )
