"""oneDNN's implementation lists: where they are, and the entries in a preprocessed one."""

import os
import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from onednn_config.upstream import catalog, cpp

_LIST_FILE = re.compile(r"[cg]pu_(?!impl_)(\w+)_list\.cpp|cpu_(concat|sum|reorder(?=_))\w*\.cpp")
_ALSO_FOR_AVX2 = re.compile(r"\bCPU_INSTANCE_AVX512(?=\(\s*brdgmm_dw_convolution_fwd_t\b)")
_KEY_OR_ENTRY = re.compile(
    r"\{\s*\{(?P<key>[^{}()]*)\}\s*,\s*\{"
    r"|(?P<end>\bnullptr\b)"
    r"|impl_list_item_t\s*\(\s*impl_list_item_t\s*::\s*\w*type_deduction_helper_t\s*<"
    r"(?P<cls>[^;{}]*?)::\s*pd_t\s*>\s*\(\s*\)\s*\)\s*,"
)


@dataclass(frozen=True)
class Entry:
    """One implementation in a list."""

    cls: str
    """Its class, as the list spells it: 'x64::brgemm_matmul_t<avx2>'."""
    key: tuple[str, ...]
    """The words of its map key, as ('forward', 'f32', 'f32', 'f32'); () in a flat list."""
    start: int
    end: int
    """Offsets in the list's text. They take in the trailing comma."""


@dataclass(frozen=True)
class ImplList:
    """A list file after preprocessing. `text` compiles in place of the file."""

    path: str
    engine: catalog.Engine
    primitive: str | None
    """None for a list that no option selects, such as the GPU's gemm."""
    text: str
    entries: tuple[Entry, ...]

    @classmethod
    def parse(
        cls, path: str, text: str, primitives: Container[str] = catalog.PRIMITIVE
    ) -> "ImplList":
        engine: catalog.Engine = "gpu" if path.startswith("src/gpu/") else "cpu"
        return cls(
            path, engine, _primitive(Path(path).name, primitives), text, tuple(_entries(text))
        )

    def without(self, entries: Iterable[Entry]) -> "ImplList":
        """The list with these entries cut out. Nothing takes their place: nullptr ends a list."""
        pieces, position = [], 0
        for entry in sorted(set(entries), key=lambda entry: entry.start):
            pieces.append(self.text[position : entry.start])
            position = entry.end + self.text.startswith("\n", entry.end)
        return self.with_text("".join(pieces) + self.text[position:])

    def with_text(self, text: str) -> "ImplList":
        return replace(self, text=text, entries=tuple(_entries(text)))


def find_files(root: Path, engine: catalog.Engine) -> list[str]:
    """The engine's list files, relative to `root`."""
    return sorted(
        Path(folder, name).relative_to(root).as_posix()
        for folder, _, names in os.walk(root / "src" / engine)
        for name in names
        if _LIST_FILE.fullmatch(name)
    )


def read_file(file: Path) -> str:
    """A list file's text, with each entry under the macro of the lowest ISA that it runs on.

    Upstream lists its fastest depthwise convolution for AVX-512 alone, though a whole oneDNN picks
    that convolution on AVX2 too. Under upstream's macro, `--cpu-isa avx2` would drop it.
    """
    return _ALSO_FOR_AVX2.sub("CPU_INSTANCE_AVX2", cpp.read(file))


def _primitive(file_name: str, primitives: Container[str]) -> str | None:
    match = _LIST_FILE.fullmatch(file_name)
    name = match and (match[1] or match[2])
    return name if name in primitives else None


def _entries(text: str) -> Iterator[Entry]:
    key: tuple[str, ...] = ()
    for match in _KEY_OR_ENTRY.finditer(text):
        if match["cls"]:
            cls = re.sub(r" ?([<>,]|::) ?", r"\1", " ".join(match["cls"].split()))
            yield Entry(cls.replace(",", ", "), key, *match.span())
        elif match["end"]:
            key = ()
        else:
            key = tuple(re.findall(r"[\w*]+", re.sub(r"\w+\s*::", "", match["key"])))
