"""A rewritten source keeps upstream's line numbers, as the compiler counts them."""

import random
import re
import subprocess

import pytest

from onednn_config.plan import line_numbers

AROUND = (
    "{}",
    "{}",
    "#if 0\nskipped {n};\nskipped again {n};\n#else\n{}\n#endif",
    "#define LONG_{n} one \\\n  two {n} \\\n  three {n}\n{}",
    "/* a comment {n}\n that goes on {n}\n*/\n{}",
    'auto raw_{n} = R"x(text {n}\nmore "text" {n}\n)x";\n{}',
)


def preprocessed(text):
    command = ["c++", "-E", "-P", "-Werror", "-x", "c++", "-"]
    return subprocess.run(command, input=text, text=True, capture_output=True, check=True).stdout


def numbers(text):
    return dict(re.findall(r"int (statement_\d+) = (\d+);", preprocessed(text)))


@pytest.mark.parametrize("seed", range(25))
def test_each_line_that_was_kept_has_its_old_number(seed):
    rng = random.Random(seed)
    parts = (rng.choice(AROUND).format(f"int statement_{n} = __LINE__;", n=n) for n in range(40))
    original, lines = "\n".join(parts), []
    for place, line in enumerate(original.split("\n")):
        if not (line.startswith(("int", "skipped", " that")) and rng.random() < 0.3):
            lines.append(line)
        if rng.random() < 0.2:
            lines.append(f"new {place}" + " \\" * line.endswith("\\"))
    rewritten = "\n".join(lines)
    restored = line_numbers.restored(original, rewritten)
    assert numbers(rewritten).keys() == numbers(restored).keys()
    assert numbers(restored).items() <= numbers(original).items()
    without_numbers = (re.sub(r"= \d+;|\s", "", preprocessed(t)) for t in (restored, rewritten))
    assert len(set(without_numbers)) == 1


def test_a_change_within_a_line_adds_nothing():
    text = "int first_function();\n#if A\nint b;\n#endif\nint last_function();\n"
    assert line_numbers.restored(text, text.replace("b;", "c;")) == text.replace("b;", "c;")
