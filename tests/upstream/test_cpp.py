"""The reader of C++ text, against the compiler's preprocessor."""

import random
import re
import subprocess

from onednn_config.upstream import cpp

KNOWN = {"ON": 1, "ZERO": 0, "UNSET": None}


def random_code(rng, words, depth=0):
    def condition():
        forms = [
            "{}",
            "!{}",
            "defined({})",
            "!defined {}",
            "({} == 1)",
            "({} || ZERO)",
            "!(ON && {})",
        ]
        terms = [rng.choice(forms).format(name()) for _ in range(rng.randint(1, 3))]
        return "".join(rng.choice([" && ", " || \\\n"]) * bool(n) + t for n, t in enumerate(terms))

    def name():
        return rng.choice([*KNOWN, "OPEN"])

    code = f"w{next(words)} /* #if 0\n#else */ // #endif\n"
    if depth < 3:
        heads = [rng.choice([f"#if {condition()}", f"# ifdef {name()}", f"#ifndef {name()}"])]
        heads += [f"#elif {condition()}"] * rng.randint(0, 1) + ["#else"] * rng.randint(0, 1)
        code += "".join(f"{head}\n{random_code(rng, words, depth + 1)}" for head in heads)
        code += f"#endif\nw{next(words)}\n"
    return code


def test_what_is_sure_is_compiled_and_what_is_compiled_is_kept():
    def macros(name, is_defined):
        if name not in KNOWN:
            return None
        return KNOWN[name] is not None if is_defined else bool(KNOWN[name])

    rng, words = random.Random(0), iter(range(10**6))
    code = "".join(random_code(rng, words) for _ in range(300))
    stretches = list(cpp.branches(cpp.without_comments(code), macros))
    kept = set(re.findall(r"w\d+", "".join(text for text, _ in stretches)))
    sure = set(re.findall(r"w\d+", "".join(text for text, is_sure in stretches if is_sure)))
    for flag in ("-DOPEN=1", "-UOPEN"):
        command = ["g++", "-E", "-P", "-DON=1", "-DZERO=0", flag, "-x", "c++", "-"]
        compiled = set(subprocess.check_output(command, input=code, text=True).split())
        assert sure <= compiled <= kept
    assert 900 < len(sure) < len(kept) < 0.7 * next(words)


def test_comments_inside_literals_and_quotes_inside_comments():
    text = 'a "//b" // "c\nd \'"\' /* e\n" */ f'
    assert cpp.without_comments(text).split() == ["a", '"//b"', "d", "'\"'", "f"]
    assert cpp.bare(text).split() == cpp.masked(text).split() == ["a", "d", "f"]
    assert cpp.masked(text).index("f") == text.index("f")
