"""Write data as compact C++ that any compiler reads quickly, for the rewrites that make tables."""

from collections.abc import Iterable

_LINE = 32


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
