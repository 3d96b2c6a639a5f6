"""TOML values for presets, made new or edited so that their comments stay."""

from collections.abc import Mapping, Sequence

import tomlkit
from tomlkit.items import Array, Item

from onednn_config.upstream import catalog
from onednn_config.util.toml_text import string

_LINE_WIDTH = 80
_INDENT = "    "


def comment(text: str | None) -> str | None:
    return " ".join("".join(c if c.isprintable() else " " for c in text or "").split()) or None


def _array(names: Sequence[str], comments: Mapping[str, str]) -> Array:
    # Parsed from text: tomlkit takes longer to add an item the more there are.
    items = [string(name).as_string() for name in names]
    if len(repr(list(names))) <= _LINE_WIDTH and not any(map(comments.get, names)):
        return tomlkit.array(f"[{', '.join(items)}]")
    remarks = (comment(comments.get(name)) for name in names)
    lines = (
        f"{_INDENT}{item},{f' # {remark}' if remark else ''}\n"
        for item, remark in zip(items, remarks, strict=True)
    )
    return tomlkit.array(f"[\n{''.join(lines)}]")


def new(value: object, comments: Mapping[str, str]) -> Item:
    if isinstance(value, list):
        return _array(value, comments)
    return string(value) if isinstance(value, str) else tomlkit.item(bool(value))


def _canonical(word: object) -> object:
    known = (*catalog.PRIMITIVES, *catalog.GPU_ISAS, *catalog.DTYPES)
    choice = catalog.find(word, known) if isinstance(word, str) else None
    return choice.name if choice else word


def _edit(array: Array, names: Sequence[str], comments: Mapping[str, str]) -> None:
    """Make `array` hold `names`. Those it has keep their place, spelling and comment."""
    wanted = set(names)
    for index in reversed(range(len(array))):
        if _canonical(array[index]) not in wanted:
            del array[index]
    present = set(map(_canonical, array))
    has_lines = "\n" in array.as_string()
    for name in names:
        if name in present:
            continue
        if has_lines:
            array.add_line(string(name), indent=_INDENT, comment=comment(comments.get(name)))
        else:
            array.append(string(name))


def replace(old: object, value: object, comments: Mapping[str, str]) -> Item | None:
    """The item to put in place of `old`, or None if `old` could be edited to hold `value`."""
    if not (isinstance(old, Array) and isinstance(value, list)):
        return new(value, comments)
    if "\n" not in old.as_string() and any(map(comments.get, value)):
        return new(value, comments)  # One line has no room for a comment on each name.
    _edit(old, value, comments)
    return None
