"""Compress data that a library carries, and write the C++ that unpacks it.

No library does this job here. The bytes that zlib or liblzma write can differ between their
versions, which would break a lock, and oneDNN has no code to unpack them.
"""

import heapq
from collections import Counter
from collections.abc import Sequence
from itertools import count, pairwise

from onednn_config.plan.rewrites.packed_data import varint_reader, varints

_PROBES = (24, 10, 5)
"""The lengths by which `compressed` looks for earlier text. A shorter copy would save nothing."""
_DECODER = """\
static std::vector<unsigned> NAME_decoded(const unsigned char *&at) {
    std::vector<unsigned> counts(NAME_varint(at)), symbols;
    for (auto &count : counts) {
        count = unsigned(NAME_varint(at));
        for (unsigned i = 0, symbol = 0; i < count; ++i)
            symbols.push_back(symbol += unsigned(NAME_varint(at)));
    }
    std::vector<unsigned> all(NAME_varint(at));
    const unsigned *of_length = counts.data(), *known = symbols.data();
    std::size_t bit = 0;
    for (auto &each : all)
        for (unsigned length = 0, first = 0, rank = 0;; first += of_length[length++]) {
            rank = rank * 2 + (at[bit / 8] >> (7 - bit % 8) & 1);
            ++bit;
            if (rank < of_length[length]) {
                each = known[first + rank];
                break;
            }
            rank -= of_length[length];
        }
    at += (bit + 7) / 8;
    return all;
}
"""
_DECOMPRESSOR = """\
static std::string NAME(const unsigned char *at) {
    std::string text(NAME_varint(at), 0);
    const auto pieces = NAME_decoded(at), pages = NAME_decoded(at);
    const unsigned *page = pages.data();
    char *end = &text[0];
    for (const unsigned piece : pieces) {
        if (piece < 256) {
            *end++ = char(piece);
            continue;
        }
        const char *from = end - (*page++ * 256 + *at++);
        for (unsigned left = piece - 256; left; --left) *end++ = *from++;
    }
    return text;
}
"""


def _by_code_length(symbols: Sequence[int]) -> list[list[int]]:
    """The distinct `symbols` whose Huffman codes have 1 bit, then those with 2, and so on."""
    uses, made = Counter(symbols), count()
    trees = [(uses[symbol], next(made), [symbol]) for symbol in sorted(uses)]
    heapq.heapify(trees)
    lengths = Counter(uses.keys() if len(uses) == 1 else ())
    while len(trees) > 1:
        (weight, _, some), (other_weight, _, others) = heapq.heappop(trees), heapq.heappop(trees)
        lengths.update(some + others)
        heapq.heappush(trees, (weight + other_weight, next(made), some + others))
    every_length = range(1, max(lengths.values(), default=0) + 1)
    return [sorted(each for each in uses if lengths[each] == length) for length in every_length]


def coded(symbols: Sequence[int]) -> bytes:
    """`symbols` in a Huffman code, which gives the commonest the fewest bits.

    A table of the symbols by the length of their codes comes first, then their number, and then the
    bits. The table is all that a reader needs, since the codes of each length count up in order.
    """
    rows = _by_code_length(symbols)
    table, codes, code = [len(rows)], dict[int, str](), 0
    for length, row in enumerate(rows, start=1):
        table += [len(row), *(later - earlier for earlier, later in pairwise([0, *row]))]
        codes |= {symbol: f"{code + rank:0{length}b}" for rank, symbol in enumerate(row)}
        code = (code + len(row)) * 2
    bits = "".join(map(codes.__getitem__, symbols))
    bits += "0" * (-len(bits) % 8)
    return varints([*table, len(symbols)]) + int(bits or "0", 2).to_bytes(len(bits) // 8)


def decoder(name: str) -> str:
    """A C++ function `name`_decoded, which reads the symbols of `coded` and moves past them.

    It needs <vector>, and brings `name`_varint.
    """
    return varint_reader(f"{name}_varint") + _DECODER.replace("NAME", name)


def _longest_copy(data: bytes, at: int, last_seen: dict[bytes, int]) -> tuple[int, int]:
    """The length and the start of earlier bytes that equal those from `at` on. They may overlap."""
    for length in _PROBES:
        if (start := last_seen.get(data[at : at + length])) is not None:
            most, length = len(data) - at, min(length, len(data) - at)
            while length < most and data[start + length] == data[at + length]:
                length += 1
            return length, start
    return 0, 0


def compressed(data: bytes) -> bytes:
    """`data` with each repeated stretch replaced by a reference to its earlier place.

    The result has the size, the `coded` pieces, and how far back each copy starts. A piece is a
    byte, or 256 plus the length of a copy. The low byte of a distance is as good as random, so only
    the rest is `coded`.
    """
    pieces, distances, last_seen = list[int](), list[int](), dict[bytes, int]()
    at = 0
    while at < len(data):
        length, start = _longest_copy(data, at, last_seen)
        pieces.append(256 + length if length else data[at])
        if length:
            distances.append(at - start)
        for place in range(at, at + min(length or 1, _PROBES[0])):
            last_seen.update({data[place : place + probe]: place for probe in _PROBES})
        at += length or 1
    pages, rests = [each // 256 for each in distances], [each % 256 for each in distances]
    return varints([len(data)]) + coded(pieces) + coded(pages) + bytes(rests)


def decompressor(name: str) -> str:
    """A C++ function `name` that gives the data of `compressed`. It needs <string> and <vector>."""
    return decoder(name) + _DECOMPRESSOR.replace("NAME", name)
