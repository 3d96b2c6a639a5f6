"""Store the GPU's cost models for convolutions without the bytes that their trees' shapes imply.

A model is mostly decision trees, which upstream serializes node by node:

    node     upstream's bytes                                  packed
    branch   feature, threshold, offset of right child (2)     feature and two flags, threshold
    leaf     the marker 0xFF, a float (4)                      the float

The flags are two spare bits of the feature, and say which children are leaves. That makes the
markers and the offsets redundant. The library puts upstream's exact bytes together again on first
use, so the code that reads a model is unchanged.
"""

import re
import struct
from collections.abc import Iterator

from onednn_config.plan.rewrites import packed_data
from onednn_config.plan.rewrites.rewrite import Original
from onednn_config.upstream import cpp

_WORD = re.compile(r"0x([0-9a-f]{16})\b")
_LISTED_WORD = re.compile(rf"\b{_WORD.pattern}\s*(?:,|(?=\}}))")
_DATA = re.compile(
    r"(?:static const uint64_t _data\[\] = \{[^}]*\};\s*)?"
    r"(const std::vector<uint64_t> &(\w+)\(\)) \{.*?^\};?",
    re.S | re.M,
)
_LEAF, _LEFT_IS_LEAF, _RIGHT_IS_LEAF = 0xFF, 0x40, 0x80
_MOST_DEPTH = 64
_READER = """\
static void NAME_node(const unsigned char *&at, std::vector<unsigned char> &out, std::size_t root,
        bool is_leaf) {
    const unsigned char *own = at;
    at += is_leaf ? 4 : 2;
    if (is_leaf) {
        out.insert(out.end(), {0xFF, own[0], own[1], own[2], own[3]});
        return;
    }
    out.insert(out.end(), {(unsigned char)(own[0] & 0x3F), own[1], 0, 0});
    const std::size_t left = out.size();
    NAME_node(at, out, root, own[0] & 0x40);
    out[left - 2] = (out.size() - root) & 0xFF;
    out[left - 1] = (out.size() - root) >> 8;
    NAME_node(at, out, root, own[0] & 0x80);
}
SIGNATURE {
    static const std::vector<uint64_t> words = [] {
        std::vector<unsigned char> out;
        for (const unsigned char *at = NAME_packed;;) {
            const auto plain = NAME_varint(at);
            out.insert(out.end(), at, at + plain);
            if ((at += plain) == NAME_packed + sizeof NAME_packed) break;
            NAME_node(at, out, out.size(), false);
        }
        std::vector<uint64_t> made(out.size() / 8);
        for (std::size_t i = 0; i < out.size(); ++i) made[i / 8] |= uint64_t(out[i]) << i % 8 * 8;
        return made;
    }();
    return words;
}
"""


def _node(data: bytes, root: int, at: int, packed: bytearray, depth: int = 0) -> int:
    """Pack the node at offset `at`, and its children, into `packed`. Gives the offset of its end.

    `root` is where the tree starts. Raises `IndexError` if the bytes are not a well-formed node.
    """
    if data[at] == _LEAF and depth and at + 5 <= len(data):
        packed += data[at + 1 : at + 5]
        return at + 5
    right = root + data[at + 2] + (data[at + 3] << 8)
    if data[at] >= _LEFT_IS_LEAF or depth > _MOST_DEPTH or right <= at:
        raise IndexError
    leaves = _LEFT_IS_LEAF * (data[at + 4] == _LEAF) | _RIGHT_IS_LEAF * (data[right] == _LEAF)
    packed += bytes([data[at] | leaves, data[at + 1]])
    if _node(data, root, at + 4, packed, depth + 1) != right:
        raise IndexError
    return _node(data, root, right, packed, depth + 1)


def _pieces(data: bytes) -> Iterator[bytes]:
    """The packed model, in pieces: a count, that many bytes as they are, and then a packed tree.

    The last piece has no tree. Trees are found by trying every offset, so the rest of the format
    need not be known. Other bytes that happen to read as a tree unpack to the same bytes too.
    """
    start = at = 0
    while at < len(data):
        tree = bytearray()
        try:
            end = _node(data, at, at, tree)
        except IndexError:
            at += 1
        else:
            yield packed_data.varints([at - start]) + data[start:at] + tree
            start = at = end
    yield packed_data.varints([at - start]) + data[start:]


def frame(file: Original) -> list[str]:
    """All that is replaced but the words that `change` packs. Any other word shows up here."""
    return [_LISTED_WORD.sub("", found[0]) for found in _DATA.finditer(cpp.masked(file.text))]


def change(file: Original) -> dict[str, str] | None:
    """Replace a model's array, and the function that returns it, with packed bytes and a reader.

    Before:  const words_t &model() { static words_t all {0x0123..., ...}; return all; }
    After:   static const unsigned char model_packed[] = {12, 7, ...};
             const words_t &model() { static words_t all = unpack(model_packed); return all; }
    """
    found = _DATA.search(cpp.masked(file.text))
    if not found or not (words := _WORD.findall(found[0])):
        return None
    signature, name = found.groups()
    data = struct.pack(f"<{len(words)}Q", *(int(word, 16) for word in words))
    own = packed_data.byte_array(f"{name}_packed", b"".join(_pieces(data)))
    own += packed_data.varint_reader(f"{name}_varint")
    own += _READER.replace("NAME", name).replace("SIGNATURE", signature)
    return {file.path: file.text[: found.start()] + own + file.text[found.end() :]}
