"""Store the GPU's cost models for convolutions without the bytes that their trees' shapes imply.

A model is mostly decision trees, which upstream serializes node by node:

    node     upstream's bytes                                  its head
    branch   feature, threshold, offset of right child (2)     feature and threshold
    leaf     the marker 0xFF, a float (4)                      the marker and the float's top byte

Few heads are common, so all of them go into one Huffman code. A float's other bytes are as good as
random, and stay as they are. The order of the heads gives the offsets. The library puts upstream's
exact bytes together again on first use, so the code that reads a model is unchanged.
"""

import re
import struct

from onednn_config.plan.rewrites import compression, packed_data
from onednn_config.plan.rewrites.rewrite import Original
from onednn_config.upstream import cpp

_WORD = re.compile(r"0x([0-9a-f]{16})\b")
_LISTED_WORD = re.compile(rf"\b{_WORD.pattern}\s*(?:,|(?=\}}))")
_DATA = re.compile(
    r"(?:static const uint64_t _data\[\] = \{[^}]*\};\s*)?"
    r"(const std::vector<uint64_t> &(\w+)\(\)) \{.*?^\};?",
    re.S | re.M,
)
_LEAF = 0xFF
_MOST_FEATURES = 64
_MOST_DEPTH = 64
_READER = """\
static void NAME_node(const unsigned *&heads, const unsigned char *&at, unsigned char *&out,
        const unsigned char *root) {
    const unsigned head = *heads++;
    *out++ = head >> 8;
    if (head >> 8 == 0xFF) {
        for (int i = 0; i < 3; ++i) *out++ = *at++;
        *out++ = head & 0xFF;
        return;
    }
    unsigned char *own = out;
    out += 3;
    NAME_node(heads, at, out, root);
    own[0] = head & 0xFF;
    own[1] = (out - root) & 0xFF;
    own[2] = (out - root) >> 8 & 0xFF;
    NAME_node(heads, at, out, root);
}
SIGNATURE {
    static const std::vector<uint64_t> words = [] {
        const unsigned char *at = NAME_packed;
        std::vector<uint64_t> made(NAME_varint(at));
        const auto all_heads = NAME_decoded(at);
        const unsigned *heads = all_heads.data();
        // Every CPU that hosts an Intel GPU stores a word's lowest byte first.
        for (auto *out = reinterpret_cast<unsigned char *>(made.data());;) {
            for (auto plain = NAME_varint(at); plain; --plain) *out++ = *at++;
            if (at == NAME_packed + sizeof NAME_packed) return made;
            NAME_node(heads, at, out, out);
        }
    }();
    return words;
}
"""


def _node(data: bytes, root: int, at: int, starts: list[int], depth: int = 0) -> int:
    """Add the offsets of the node at `at` and its children to `starts`. Gives that of its end.

    `root` is where the tree starts. Raises `IndexError` if the bytes are not a well-formed node.
    """
    starts.append(at)
    if data[at] == _LEAF and depth and at + 5 <= len(data):
        return at + 5
    right = root + data[at + 2] + (data[at + 3] << 8)
    if data[at] >= _MOST_FEATURES or depth > _MOST_DEPTH or right <= at:
        raise IndexError
    if _node(data, root, at + 4, starts, depth + 1) != right:
        raise IndexError
    return _node(data, root, right, starts, depth + 1)


def _packed(data: bytes) -> bytes:
    """The number of the model's words, the heads, and then the rest in pieces.

    A piece is a count, that many bytes as they are, and the low bytes of one tree's floats. The
    last piece has no tree. Trees are found by trying every offset, so the rest of the format need
    not be known. Other bytes that happen to read as a tree unpack to the same bytes too.
    """
    heads, rest = list[int](), bytearray()
    start = at = 0
    while at < len(data):
        nodes: list[int] = []
        try:
            end = _node(data, at, at, nodes)
        except IndexError:
            at += 1
            continue
        rest += packed_data.varints([at - start]) + data[start:at]
        for node in nodes:
            is_leaf = data[node] == _LEAF
            heads.append(data[node] << 8 | data[node + 4 if is_leaf else node + 1])
            rest += data[node + 1 : node + 4] * is_leaf
        start = at = end
    rest += packed_data.varints([at - start]) + data[start:]
    return packed_data.varints([len(data) // 8]) + compression.coded(heads) + rest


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
    own = packed_data.byte_array(f"{name}_packed", _packed(data))
    own += compression.decoder(name)
    own += _READER.replace("NAME", name).replace("SIGNATURE", signature)
    return {file.path: file.text[: found.start()] + own + file.text[found.end() :]}
