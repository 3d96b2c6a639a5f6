"""Write data as C++ that any compiler reads quickly."""

from collections.abc import Iterable

_LINE = 32


def byte_array(name: str, data: bytes) -> str:
    """As numbers, since MSVC limits the length of a string."""
    rows = (",".join(map(str, data[at : at + _LINE])) for at in range(0, len(data), _LINE))
    listed = ",\n".join(rows)
    return f"static const unsigned char {name}[] = {{\n{listed or 0}\n}};\n"


def varints(numbers: Iterable[int]) -> bytes:
    """Seven bits to a byte, lowest first. The top bit says that more follow."""
    data = bytearray()
    for number in numbers:
        rest = number
        while rest > 0x7F:
            data.append(rest & 0x7F | 0x80)
            rest >>= 7
        data.append(rest)
    return bytes(data)


def varint_reader(name: str) -> str:
    return f"""\
static unsigned long long {name}(const unsigned char *&at) {{
    unsigned long long number = 0;
    for (int shift = 0;; shift += 7) {{
        number |= (*at & 0x7Full) << shift;
        if (*at++ < 0x80) return number;
    }}
}}
"""
