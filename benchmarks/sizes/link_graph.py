"""What refers to what in a linked library, read from its map, its code and its relocations."""

import re
import subprocess
from bisect import bisect_right
from collections import defaultdict

from onednn_config.builder import link_facts
from onednn_config.machine import linkers

GOLD = linkers.identify("GNU gold ")

_REFERENCE = re.compile(r" *([0-9a-f]+):\t.*(?:# |call +|j\w+ +)(?:0x)?([0-9a-f]{4,})\b")
_RELOCATION = re.compile(
    r"([0-9a-f]{16}) +\w+ R_(?:X86_64|AARCH64)_(?:RELATIVE|(?:ABS)?64|GLOB_DAT|JUMP_SLOT) +(\w+)"
)
_INSTRUCTION = re.compile(r" *([0-9a-f]+):\t(\S+)\s*([^/]*)|[0-9a-f]+ <")
_LOW_BITS = re.compile(r"\w+, (x\d+), #(\w+)$|.*\[(x\d+)(?:, #(\d+))?\]$")
_UNWIND_ENTRY = re.compile(r"\w+ (\w+) \w+ FDE cie=\w+ pc=(\w+)")
_OUTPUT_SECTION = re.compile(r" *\[ *\d+\] (\S+) +PROGBITS +(\w+) \w+ (\w+) \w+ +\w*A")
_RELOCATION_BYTES, _UNWIND_INDEX_BYTES = 24, 12


def _matches(pattern, *command):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        yield from (match.groups() for line in child.stdout if (match := pattern.match(line)))
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)


def symbols(file, *options):
    """The address and the demangled name of each symbol that `file` defines."""
    found = _matches(re.compile(r"(\w+) \w (.*)"), "nm", "-C", "--defined-only", *options, file)
    return [(int(address, 16), name) for address, name in found]


def _x86_references(library):
    # With symbols, objdump starts afresh at each function. Without, it reads padding as code.
    for source, target in _matches(_REFERENCE, "objdump", "-d", "--no-show-raw-insn", library):
        yield int(source, 16), int(target, 16)


def _arm_references(library):
    """An address is put together from a page, which adrp loads, and its low bits."""
    pages = {}
    command = "aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", library
    for source, name, operands in _matches(_INSTRUCTION, *command):
        if source is None:
            pages.clear()
            continue
        first, operands = operands.partition(",")[0], operands.strip()
        if address := re.search(r"([0-9a-f]+) <", operands):
            if name == "adrp":
                pages[first] = int(address[1], 16)
                continue
            yield int(source, 16), int(address[1], 16)
        low = name.startswith(("add", "ld", "st")) and _LOW_BITS.match(operands)
        if low and (page := pages.get(low[1] or low[3])) is not None:
            yield int(source, 16), page + int(low[2] or low[4] or "0", 0)
        if name == "mov" and (copied := pages.get(operands.rpartition(" ")[2])) is not None:
            pages[first] = copied
        elif not name.startswith(("st", "cb", "tb", "cmp", "ldp")):  # An epilogue is no overwrite.
            pages.pop(first.replace("w", "x"), None)


class LinkGraph:
    """The nodes are addresses: of each input section, and of each merged string or table slot."""

    def __init__(self, folder, is_arm=False):
        self.library = folder / link_facts.LINKED
        references = list((_arm_references if is_arm else _x86_references)(self.library))
        relocations = [
            (int(source, 16), int(target, 16))
            for source, target in _matches(_RELOCATION, "readelf", "-rW", self.library)
        ]
        self.sections = {
            address: (name, size, file)
            for name, address, size, file in GOLD.sections((folder / link_facts.MAP).read_text())
            if size and address and file.startswith("CMakeFiles/")
        }
        self._cut({target for _, target in references + relocations})
        self.edges = defaultdict(set)
        for source, target in references + relocations:
            self.edges[self.node(source)].add(self.node(target))
        self._add_tables([source for source, _ in relocations])

    def _cut(self, targets):
        """Set `size`: the bytes from each node to the next."""
        loaded = [
            range(int(address, 16), int(address, 16) + int(size, 16))
            for name, address, size in _matches(_OUTPUT_SECTION, "readelf", "-SW", self.library)
            if not name.startswith((".eh_frame", ".gcc_except_table"))
        ]
        self._starts = sorted({0, *self.sections})
        loose = {t for t in targets if t >= (n := self.node(t)) + self.sections.get(n, (0, 0))[1]}
        ends = {end for each in loaded for end in (each.start, each.stop)}
        self._starts = sorted({*self._starts, *loose, *ends})
        self.size = defaultdict(int)
        for start, end in zip(self._starts, self._starts[1:], strict=False):
            if any(start in each for each in loaded):
                self.size[start] = end - start

    def _add_tables(self, relocated):
        """Charge each node for its relocations, its unwind entry and its exception table."""
        for address in relocated:
            self.size[self.node(address)] += _RELOCATION_BYTES
        for length, address in _matches(_UNWIND_ENTRY, "readelf", "-wf", self.library):
            self.size[self.node(int(address, 16))] += int(length, 16) + _UNWIND_INDEX_BYTES
        code = {
            (name.rpartition("._Z")[2], file): address
            for address, (name, _, file) in self.sections.items()
            if name.startswith(".text")
        }
        for name, size, file in self.sections.values():
            function = code.get((name.rpartition("._Z")[2], file))
            if function and name.startswith(".gcc_except_table"):
                self.size[function] += size

    def node(self, address):
        return self._starts[bisect_right(self._starts, address) - 1]

    def holders(self, roots, gates):
        """For each node, a bit for each holder that reaches it. No path enters one of `gates`."""
        held = defaultdict(int)
        for holder, nodes in roots.items():
            for node in nodes:
                held[node] |= 1 << holder
        fresh = set(held)
        while fresh:
            sources, fresh = fresh, set()
            for source in sources:
                for target in self.edges[source]:
                    if target not in gates and held[source] & ~held[target]:
                        held[target] |= held[source]
                        fresh.add(target)
        return held
