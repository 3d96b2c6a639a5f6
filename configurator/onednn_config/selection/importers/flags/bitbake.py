"""Read a Yocto recipe's PACKAGECONFIG, which picks the flags of each feature.

`PACKAGECONFIG[gpu] = "-DA=ON,-DA=OFF,dependencies"` gives its first field if `gpu` is listed in
PACKAGECONFIG, and its second if not.
"""

import re

from onednn_config.selection.importers.flags import names
from onednn_config.selection.importers.imported import listing

_VALUE = r"""[ \t]*+(?P<quote>["'])(?P<value>.{0,16000}?)(?P=quote)[ \t]*+$"""
_FEATURE = re.compile(
    rf"^[ \t]*+PACKAGECONFIG\[(?P<name>[\w.+-]++)\][ \t]*+[?:]{{0,2}}={_VALUE}", re.MULTILINE
)
_LIST = re.compile(
    rf"^[ \t]*+PACKAGECONFIG(?P<overrides>[:_][\w:${{}}-]*+|)"
    rf"[ \t]*+(?P<how>[?:+.=]{{1,3}}){_VALUE}",
    re.MULTILINE,
)
_COMPUTED = re.compile(r"\$\{.*\}")
_FIELD = re.compile(r"(?:^|,)((?>(?:\$\{[^}]*+\}|[^,])*))")


def with_features_chosen(text: str, notes: list[str]) -> str:
    """`text` with each feature's line replaced by the flags that the recipe's own list picks."""
    if "PACKAGECONFIG[" not in text:
        return text
    text = text.replace("\\\n", " ")
    enabled, doubtful = _features(text)
    open_ended = []

    def flags(feature: re.Match[str]) -> str:
        on, off, *_ = [*_FIELD.findall(feature["value"]), ""]
        if feature["name"] in doubtful and names.PREFIXED.search(on + off):
            open_ended.append(feature["name"])
        return f"cmake {on if feature['name'] in enabled else off}"

    text = _FEATURE.sub(flags, text)
    if open_ended:
        notes.append(
            "PACKAGECONFIG leaves these features to the machine or the distribution, and they "
            f"count as on: {listing(open_ended)}."
        )
    return text


def _features(text: str) -> tuple[set[str], set[str]]:
    """Those that may be on, and those among them that a condition decides."""
    weak: set[str] = set()
    strong: set[str] | None = None
    appended: set[str] = set()
    removed: set[str] = set()
    conditional: set[str] = set()
    for line in _LIST.finditer(text):
        overrides = set(re.split("[:_]", line["overrides"])) - {""}
        listed = set(_COMPUTED.sub(" ", line["value"]).split())
        conditional.update(re.findall(r"[\w.+-]+", " ".join(_COMPUTED.findall(line["value"]))))
        if overrides - {"append", "prepend", "remove"}:
            conditional |= listed - removed if "remove" not in overrides else set()
        elif overrides:
            (removed if "remove" in overrides else appended).update(listed)
        elif line["how"] == "??=":
            weak = listed
        elif line["how"] in ("=", ":=") or strong is None:
            strong = listed
        elif line["how"] != "?=":
            strong |= listed
    certain = ((weak if strong is None else strong) | appended) - removed
    return certain | (conditional - removed), conditional - removed - certain
