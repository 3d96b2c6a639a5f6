"""Write data as compact C++ that any compiler reads quickly, for the rewrites that make tables."""

from collections.abc import Iterable

_LINE = 32
_PROBES = (24, 10, 5)
"""The lengths by which `compressed` looks for earlier text. A shorter copy would save nothing."""


def byte_array(name: str, data: bytes) -> str:
    """A C++ array that holds `data`. It lists numbers, since MSVC limits the length of a string."""
    rows = (",".join(map(str, data[at : at + _LINE])) for at in range(0, len(data), _LINE))
    listed = ",\n".join(rows)
    return f"static const unsigned char {name}[] = {{\n{listed or 0}\n}};\n"


def varints(numbers: Iterable[int]) -> bytes:
    """Encode `numbers` so that small ones take one byte: 5 is `05`, and 300 is `AC 02`.

    Each byte holds seven bits, lowest first. Its top bit says that more bytes follow.
    """
    data = bytearray()
    for number in numbers:
        rest = number
        while rest > 0x7F:
            data.append(rest & 0x7F | 0x80)
            rest >>= 7
        data.append(rest)
    return bytes(data)


def varint_reader(name: str) -> str:
    """A C++ function `name` that reads one number of `varints`, and moves its pointer past it."""
    return f"""\
static unsigned long long {name}(const unsigned char *&at) {{
    unsigned long long number = 0;
    for (int shift = 0;; shift += 7) {{
        number |= (*at & 0x7Full) << shift;
        if (*at++ < 0x80) return number;
    }}
}}
"""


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

    The result is a row of pieces: a count, that many bytes as they are, and the length of a copy
    with how far back it starts. A length of 0 ends the row. zlib is not used: its bytes can
    differ between its versions, and oneDNN has no code to unpack them.
    """
    packed, last_seen = bytearray(), dict[bytes, int]()
    plain = at = 0
    while at < len(data):
        length, start = _longest_copy(data, at, last_seen)
        if length:
            packed += varints([at - plain]) + data[plain:at] + varints([length, at - start])
            plain = at + length
        for place in range(at, at + min(length or 1, _PROBES[0])):
            last_seen.update({data[place : place + probe]: place for probe in _PROBES})
        at += length or 1
    return bytes(packed + varints([at - plain]) + data[plain:] + varints([0]))


def decompressor(name: str) -> str:
    """A C++ function `name` that gives the data of `compressed` as a `std::string`."""
    return f"""{varint_reader(f"{name}_varint")}\
static std::string {name}(const unsigned char *at) {{
    std::string text;
    for (;;) {{
        const auto plain = {name}_varint(at);
        text.append(at, at + plain);
        at += plain;
        auto length = {name}_varint(at);
        if (!length) return text;
        for (auto from = text.size() - {name}_varint(at); length; --length) text += text[from++];
    }}
}}
"""
