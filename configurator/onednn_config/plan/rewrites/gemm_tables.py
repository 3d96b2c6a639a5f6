"""Turn the CPU's machine-written GEMM generators into data for one small interpreter.

The `*_autogen.cpp` sources are some 95,000 calls of the assembler, of which few differ, and each
call compiles to code of its own. Here the distinct calls go into one table, and each run of
consecutive calls becomes a string of indices into that table. The interpreter makes the same calls
on the same assembler, so the kernels are upstream's, byte for byte. A call that the table cannot
hold stays as C++, and the string says when to make it.
"""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import NamedTuple

from onednn_config.plan.rewrites import packed_data, shared_code
from onednn_config.plan.rewrites.rewrite import Original
from onednn_config.upstream import cpp, spans

SUFFIX = "_autogen.cpp"
_RUN = re.compile(r"(?:(?<=[;{}]\n)|(?<=\n\n))(?: +\w+\(.*\);\n+){4,}")
"""A run: four or more lines in a row that each hold nothing but one call."""
_STATEMENT = re.compile(r"(\w+)\((.*)\);")
_DEFINE = re.compile(r"^#define (\w+) (.*)", re.M)
_BASE_CLASS = re.compile(r": (jit_generator\w*)\(")
_NUMBER = r"0x[0-9a-f]{1,7}|[1-9]\d{0,8}|0"
_ADDRESS = re.compile(
    rf"(ptr|byte|[dqxyz]?word)\[(\w+)(?: \+ (\w+) \* ([1248]))?(?: ([-+]) ({_NUMBER}))?\]"
)
_VECTOR = re.compile(r"([xyz])mm(\d+)")
_LABEL = re.compile(r"labels\[(\d+)\]")
_REGISTERS = tuple(
    f"r{name}" for name in ("ax", "cx", "dx", "bx", "sp", "bp", "si", "di", *range(8, 16))
)
"""The general registers, in the order of the numbers that x86-64 gives them."""
_FRAMES = ("ptr", "byte", "word", "dword", "qword", "xword", "yword", "zword")
"""The operand sizes of an address. After `ptr`, the one at index `i` has `4 << i` bits."""
_MOST_NUMBERS = 16
_PLAY = "int play_gemm_calls(GENERATOR &g, const char *&calls, Xbyak::Label *labels)"
_INTERPRETER = """
namespace dnnl { namespace impl { namespace cpu { namespace x64 {
TABLES
static Xbyak::Address gemm_address(const int *n) {
    Xbyak::RegExp at = Xbyak::Reg64(n[1]);
    if (n[3]) at = at + Xbyak::Reg64(n[2]) * n[3];
    return Xbyak::AddressFrame(n[0] ? 4 << n[0] : 0)[at + n[4]];
}
// Stops at a call that the generator must make itself, and gives its number. 0 is the end.
PLAY {
    while (*calls) {
        auto at = (const unsigned char *)calls;
        const auto index = gemm_varint(at);
        calls = (const char *)at;
        if (index % 2 == 0) return int(index / 2);
        int n[MOST] = {};
        at = gemm_calls + gemm_call_starts[index / 2];
        const auto form = gemm_varint(at);
        for (int *to = n; at != gemm_calls + gemm_call_starts[index / 2 + 1]; ++to) {
            const int folded = int(gemm_varint(at));
            *to = folded % 2 ? -(folded / 2) : folded / 2;
        }
        switch (form) {
CASES
        }
    }
    return 0;
}
}}}}
"""


class Call(NamedTuple):
    """One assembler call, split so that calls which differ only in numbers share their code.

    `add(rcx, 8)` has the form `g.add(Xbyak::Reg64(n[0]), n[1])` and the numbers `(1, 8)`. The
    interpreter has one `case` for each form.
    """

    form: str
    """The C++ that makes the call on the generator `g`, from the array of numbers `n`."""
    numbers: tuple[int, ...]


def _operand(text: str, registers: Mapping[str, int], place: int) -> Call | None:
    """One argument as a `Call` whose numbers start at `n[place]`, or None if it is unknown."""
    if text in registers:
        return Call(f"Xbyak::Reg64(n[{place}])", (registers[text],))
    if vector := _VECTOR.fullmatch(text):
        return Call(f"Xbyak::{vector[1].upper()}mm(n[{place}])", (int(vector[2]),))
    if re.fullmatch(f"-?(?:{_NUMBER})", text):
        return Call(f"n[{place}]", (int(text, 0),))
    if label := _LABEL.fullmatch(text):
        return Call(f"labels[n[{place}]]", (int(label[1]),))
    if address := _ADDRESS.fullmatch(text):
        frame, base, index, scale, sign, offset = address.groups()
        if base in registers and (index or base) in registers:
            indexed = (registers[index], int(scale)) if index else (0, 0)
            where = (registers[base], *indexed, int(sign + offset, 0) if sign else 0)
            return Call(f"gemm_address(n + {place})", (_FRAMES.index(frame), *where))
    return Call("g.T_NEAR", ()) if text == "T_NEAR" else None


def _call(statement: str, registers: Mapping[str, int], mnemonics: set[str]) -> Call | None:
    """`statement` as a `Call`, or None if the table cannot hold it and it must stay as C++."""
    parsed = _STATEMENT.fullmatch(statement)
    if not parsed or parsed[1] not in mnemonics:
        return None
    forms: list[str] = []
    numbers: tuple[int, ...] = ()
    for text in parsed[2].split(", ") if parsed[2] else ():
        if not (operand := _operand(text, registers, len(numbers))):
            return None
        forms.append(operand.form)
        numbers += operand.numbers
    fits = len(numbers) <= _MOST_NUMBERS
    return Call(f"g.{parsed[1]}({', '.join(forms)})", numbers) if fits else None


def _registers(file: Original, text: str) -> dict[str, int]:
    """The number of each name that stands for one general register throughout the source `text`.

    The sources name registers through macros, which differ between Windows and Linux, so only the
    branches for this target are read. A macro with several meanings is left out, and the calls that
    use it stay as C++.
    """
    own = (file.root / "src" / name for name in cpp.INCLUDE.findall(text) if "_autogen" in name)
    foreign = file.resolution.target.foreign_macros
    code = "".join(
        stretch
        for each in (*map(cpp.read, own), text)
        for stretch, _ in cpp.branches(each, lambda name, _: False if name in foreign else None)
    )
    meanings: dict[str, set[str]] = {name: {name} for name in _REGISTERS}
    for name, meaning in _DEFINE.findall(code):
        meanings.setdefault(name, set()).add(meaning.strip())
    return {
        name: _REGISTERS.index(min(each))
        for name, each in meanings.items()
        if len(each) == 1 and min(each) in _REGISTERS
    }


def _statements(run: str) -> Iterator[str]:
    return (line.strip() for line in run.splitlines() if line)


def _played(run: str, calls: Mapping[str, Call | None], places: Mapping[Call, int]) -> str:
    """The loop that takes the place of one run.

    In its string, an odd index `2 * p + 1` means the call at place `p` of the table. An even index
    `2 * k` means the loop's own `case k`, a call that stayed as C++.
    """
    own: dict[str, int] = {}
    indices = [
        2 * places[call] + 1 if (call := calls[each]) else 2 * own.setdefault(each, len(own) + 1)
        for each in _statements(run)
    ]
    # No index is 0, so the indices make a C string. The linker stores equal strings once, however
    # many generators have them.
    data = packed_data.varints(indices)
    pieces = (data[at : at + 24] for at in range(0, len(data), 24))
    text = "\n".join('"' + "".join(f"\\{byte:o}" for byte in piece) + '"' for piece in pieces)
    cases = "".join(f"case {number}: {each} break;\n" for each, number in own.items())
    labels = "labels.data()" if "labels[" in run else "nullptr"
    playing = f"int own_call = play_gemm_calls(*this, calls, {labels})"
    loop = f"for (const char *calls =\n{text};\n{playing};) switch (own_call) {{\n{cases}}}\n"
    return textwrap.indent(loop, " " * 8)


def _interpreter(calls: list[Call], signature: str) -> str:
    """The C++ of the table of `calls`, and of `play_gemm_calls`, which reads it.

    A row is the number of the call's form and then its numbers, each with its sign in the lowest
    bit so that small negative numbers stay short.
    """
    forms = {form: place for place, form in enumerate(dict.fromkeys(call.form for call in calls))}
    rows = [
        packed_data.varints([forms[call.form], *(2 * abs(n) + (n < 0) for n in call.numbers)])
        for call in calls
    ]
    starts = ",\n".join(map(str, accumulate(map(len, rows), initial=0)))
    tables = packed_data.byte_array("gemm_calls", b"".join(rows)) + packed_data.varint_reader(
        "gemm_varint"
    )
    tables += f"static const unsigned gemm_call_starts[] = {{\n{starts}\n}};"
    cases = "\n".join(f"case {place}: {form}; break;" for form, place in forms.items())
    parts = {"TABLES": tables, "PLAY": signature, "MOST": str(_MOST_NUMBERS), "CASES": cases}
    return re.sub("|".join(parts), lambda word: parts[word[0]], _INTERPRETER)


def relies_on(file: Original) -> Iterator[str]:
    """How the assembler makes an address and numbers its registers, as the interpreter does too."""
    xbyak = file.read(*shared_code.XBYAK.values())
    yield from spans.statements(xbyak, r"^class AddressFrame \{")
    yield from re.findall(r"^\s*, (?:ptr|rax)\(.*", xbyak, re.M)
    yield from re.findall(r"\bRAX = 0, .*", xbyak)


def change(file: Original) -> dict[str, str] | None:
    """Rewrite each `*_autogen.cpp` in the folders beside `file`, and give `file` the interpreter.

    `file` is the source that creates the generators, so it is compiled whenever they are. The
    commonest calls get the lowest indices, which take one byte.

    Before:  add(rcx, 8); vmovups(ymm1, ptr[rcx]); my_helper(); sub(rdx, 1);
    After:   for (const char *calls = "<four indices>";
                     int own_call = play_gemm_calls(*this, calls, nullptr);)
                 switch (own_call) { case 1: my_helper(); break; }
    """
    found = sorted((file.root / file.path).parent.glob(f"*/*{SUFFIX}"))
    texts = {path: file.read(path) for path in (f.relative_to(file.root).as_posix() for f in found)}
    listings = [*file.root.glob("src/cpu/x64/xbyak/*mnemonic.h")]
    listings += file.root.glob("third_party/xbyak/**/*mnemonic.h")
    if not (listings and (base := _BASE_CLASS.search("".join(texts.values())))):
        return None
    mnemonics = {*re.findall(r"^void (\w+)\(", cpp.read(listings[0]), re.M)}
    # Xbyak declares these in xbyak.h, and not in its listing of mnemonics.
    mnemonics |= {"mov", "imul", "test", "jmp", "align", "L"}
    calls: dict[str, dict[str, Call | None]] = {}
    uses: Counter[Call] = Counter()
    for path, text in texts.items():
        registers, counts = (
            _registers(file, text),
            Counter(_statements("".join(_RUN.findall(text)))),
        )
        calls[path] = {each: _call(each, registers, mnemonics) for each in counts}
        uses.update({call: counts[each] for each, call in calls[path].items() if call})
    if not uses:
        return None
    places = {call: place for place, (call, _) in enumerate(uses.most_common())}
    signature = _PLAY.replace("GENERATOR", base[1])

    def rewritten(path: str) -> str:
        text = _RUN.sub(lambda run: _played(run[0], calls[path], places), texts[path])
        return text.replace("namespace x64 {\n", f"namespace x64 {{\nextern {signature};\n", 1)

    host = file.text + _interpreter(list(places), signature)
    return {path: rewritten(path) for path in texts} | {file.path: host}
