"""Read from the tree's headers the name that each implementation class prints in a log.

A log says `jit_1x1:avx2`, while a list has a C++ class. The class declares its name, or the start
of it, in a `DECLARE_..._PD_T` macro. Reading that declaration links the two in any release, with no
table to keep up to date.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from onednn_config.check import ImplList
from onednn_config.upstream import cpp

_INCLUDE = re.compile(r'^#\s*include\s+"(cpu/(?![^"]*xbyak)[^"]+\.hpp)"', re.MULTILINE)
_STRUCT = re.compile(r"^(?:struct|class) (\w+)([^;{]*)\{(.*?)^\};", re.MULTILINE | re.DOTALL)
_ALIAS = re.compile(r"^using (\w+)\s*=\s*(?:\w+::)*(\w+)", re.MULTILINE)
_NAME_MACRO = re.compile(r'^#define (\w+_IMPL_STR) "([^"]+)"', re.MULTILINE)
_DECLARED = re.compile(r"\bDECLARE_\w+_PD_[Tt]\(([^;]*);")
_COMPUTED = re.compile(r"\bname_\s*=[^;]*;|\bimpl_name\(\) const \{[^}]*\}")
_NESTED = re.compile(r"shared_ptr<(?:impl::)?primitive_desc_t>+ (?!\w*reorder)\w+")


@dataclass(frozen=True)
class Facts:
    """What the headers say about one class."""

    names: frozenset[str] = frozenset()
    """The strings that the class's name in a log can begin with. Empty if none was found."""
    nests: bool = False
    """Whether the class nests a primitive other than a reorder: creates one, and gives it work."""
    borrows_name: bool = False
    """Whether a log shows the class under the name of the implementation that it nests."""

    def __or__(self, other: "Facts") -> "Facts":
        borrows_name = self.borrows_name or other.borrows_name
        return Facts(self.names | other.names, self.nests or other.nests, borrows_name)


def base_name(cls: str) -> str:
    """A class without its namespace and arguments: `x64::matmul_t<avx2>` gives `matmul_t`."""
    return cls.partition("<")[0].rpartition("::")[2]


def template_words(cls: str) -> list[str]:
    return re.findall(r"\w+", cls.partition("<")[2])


def read_classes(root: Path, lists: Iterable[ImplList]) -> dict[str, Facts]:
    """The facts, by name, of each class and alias in the CPU headers that `lists` reach."""
    return _facts_in(list(_headers(root, [each.text for each in lists if each.entries])))


def read_own_classes(root: Path, impl_list: ImplList) -> dict[str, Facts]:
    """Like `read_classes`, for one GPU list and only the headers that it includes directly."""
    files = (root / "src" / name for name in cpp.INCLUDE.findall(impl_list.text))
    return _facts_in([cpp.read(file) for file in files if file.is_file()])


def _facts_in(headers: list[str]) -> dict[str, Facts]:
    """A class that declares no name takes its base class's facts, and an alias its target's."""
    macros: dict[str, set[str]] = {}
    for text in headers:
        for macro, name in _NAME_MACRO.findall(text):
            macros.setdefault(macro, set()).add(name)
    facts: dict[str, Facts] = {}
    parents: dict[str, str] = {}
    for text in headers:
        parents.update(_ALIAS.findall(text))
        for name, heading, body in _STRUCT.findall(text):
            if declared := _DECLARED.search(body):
                names = _names(declared[1], body, macros)
                own = Facts(names, bool(_NESTED.search(body)), "->name()" in declared[1])
                facts[name] = facts.get(name, Facts()) | own
            elif parent := re.search(r"public (?:\w+::)*(\w+)", heading):
                parents[name] = parent[1]
    while heirs := {n: facts[p] for n, p in parents.items() if p in facts and n not in facts}:
        facts |= heirs
    return facts


def _headers(root: Path, texts: list[str]) -> Iterator[str]:
    seen = set()
    while texts:
        for name in _INCLUDE.findall(texts.pop()):
            if name not in seen and (root / "src" / name).is_file():
                seen.add(name)
                texts.append(cpp.read(root / "src" / name))
                yield texts[-1]


def _names(declaration: str, body: str, macros: dict[str, set[str]]) -> frozenset[str]:
    """The names in a `declaration`: literals, macros, or a string that the class puts together."""
    names = set(re.findall(r'"([^"]*)"', declaration))
    names.update(n for word in re.findall(r"\w+", declaration) for n in macros.get(word, ()))
    if not names:
        names.update(re.findall(r'"([^"]*)"', " ".join(_COMPUTED.findall(body))))
    return frozenset(name for name in names if name[:1].isalpha())
