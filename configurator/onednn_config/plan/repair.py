"""Find the sources that define the symbols a link is missing."""

from collections.abc import Iterable

from onednn_config.plan import scan
from onednn_config.plan.index import Index

_QUALIFIERS = ("vtable for ", "typeinfo for ", "VTT for ", "non-virtual thunk to ")


def symbol_path(symbol: str) -> tuple[str, ...]:
    """The qualified name in a demangled symbol, without its type, templates or arguments."""
    for qualifier in _QUALIFIERS:
        symbol = symbol.removeprefix(qualifier)
    name = scan.without_templates(symbol).partition("(")[0].partition("[abi:")[0]
    before, operator, _ = name.partition("operator")
    return tuple(f"{before}{operator}".split()[-1].split("::"))


def may_be_in_tree(symbol: str) -> bool:
    path = symbol_path(symbol)
    return path[0].startswith("dnnl") or (len(path) > 1 and path[0] not in ("std", "tbb"))


def _closeness(wanted: tuple[str, ...], item: scan.Item) -> int:
    """0 for unrelated; the more of the name that the definition spells, the higher."""
    if item.is_static:
        return 0
    spelled = tuple(part.partition(" ")[0].rstrip("=<>!+-*/&|^~[]") for part in item.path)
    if not item.is_type and wanted[-len(spelled) :] == spelled:
        return 1 + len(spelled)
    # Another member of the class: enough for a vtable, or a definition that a macro writes.
    classes = [part for part in wanted[-3:] if part not in ("pd_t", "dnnl", "impl")]
    return int(len(spelled) > 1 and spelled[0] in classes)


def definers(index: Index, symbols: Iterable[str], candidates: Iterable[str]) -> dict[str, str]:
    """Those of `candidates` that are likeliest to define `symbols`, each with one of them."""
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
