"""Find the sources that define the symbols which a link is missing.

The planner reads C++ by guesswork, so on an unfamiliar tree it can leave out a source that is
needed. The linker then names the symbols, and this module matches them to scanned definitions.
"""

from collections.abc import Iterable

from onednn_config.plan.scan import scanner
from onednn_config.plan.scan.index import Index

_QUALIFIERS = ("vtable for ", "typeinfo for ", "VTT for ", "non-virtual thunk to ")


def symbol_path(symbol: str) -> tuple[str, ...]:
    """The qualified name in a demangled symbol, without its type, templates or arguments.

    `int dnnl::pool_t<float>::init(long)` gives ("dnnl", "pool_t", "init").
    """
    for qualifier in _QUALIFIERS:
        symbol = symbol.removeprefix(qualifier)
    name = scanner.without_templates(symbol).partition("(")[0].partition("[abi:")[0]
    before, operator, _ = name.partition("operator")
    return tuple(f"{before}{operator}".split()[-1].split("::"))


def may_be_in_tree(symbol: str) -> bool:
    """Whether `symbol` could be oneDNN's, and not that of the C or C++ library or of TBB."""
    path = symbol_path(symbol)
    return path[0].startswith("dnnl") or (len(path) > 1 and path[0] not in ("std", "tbb"))


def _closeness(wanted: tuple[str, ...], item: scanner.Item) -> int:
    """How likely `item` is to define `wanted`: 0 if unrelated, and higher for a longer match."""
    if item.is_static:
        return 0
    spelled = tuple(part.partition(" ")[0].rstrip("=<>!+-*/&|^~[]") for part in item.path)
    if not item.is_type and wanted[-len(spelled) :] == spelled:
        return 1 + len(spelled)
    # Another member of the same class is a weak match. It is enough to find a vtable, or a
    # definition that a macro writes.
    classes = [part for part in wanted[-3:] if part not in ("pd_t", "dnnl", "impl")]
    return int(len(spelled) > 1 and spelled[0] in classes)


def definers(index: Index, symbols: Iterable[str], candidates: Iterable[str]) -> dict[str, str]:
    """Those of `candidates` that are likeliest to define `symbols`, each with one such symbol.

    If no definition resembles a symbol, every candidate that mentions its name is taken.
    """
    unused = list(candidates)
    found: dict[str, str] = {}
    for symbol in symbols:
        wanted = symbol_path(symbol)
        scores = {
            source: max((_closeness(wanted, item) for item in index.items(source)), default=0)
            for source in unused
        }
        if best := max(scores.values(), default=0):
            likeliest = [source for source in unused if scores[source] == best]
        else:
            likeliest = [source for source in unused if wanted[-1] in index.facts(source).words]
        found |= {source: symbol for source in likeliest if source not in found}
    return found
