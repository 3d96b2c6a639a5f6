"""Give a rewritten source upstream's line numbers, for debuggers and for oneDNN's own messages."""

import re
from difflib import SequenceMatcher

from onednn_config.upstream import cpp

_ENDS_A_BRANCH = re.compile(r"\s*#\s*(else|elif|endif)\b")
"""After such a line the count is lost: the branch, and any `#line` in it, may have been skipped."""
_LEAST_TELLING = 12
"""The characters that a run of equal lines must have to count, since braces match anywhere."""


def _places(original: list[str], rewritten: list[str]) -> dict[int, int]:
    """For each line of `rewritten` that was kept, by its index, its index in `original`."""
    old, new = ([line.strip() for line in lines] for lines in (original, rewritten))
    return {
        block.b + step: block.a + step
        for block in SequenceMatcher(None, old, new).get_matching_blocks()
        if sum(map(len, new[block.b : block.b + block.size])) >= _LEAST_TELLING
        for step in range(block.size)
    }


def restored(original: str, rewritten: str) -> str:
    """`rewritten`, with a `#line` wherever a kept line would otherwise get the wrong number.

    New lines count on from the last line that was kept. In the example, a rewrite has added the
    second line.

    Before:  read_the_input();
             added_by_a_rewrite();
             write_the_output();
    After:   read_the_input();
             added_by_a_rewrite();
             #line 2
             write_the_output();
    """
    lines = rewritten.split("\n")
    places, free = _places(original.split("\n"), lines), cpp.free_lines(rewritten)
    numbered: list[str] = []
    counted: int | None = 0
    for index, line in enumerate(lines):
        if index in places and index in free and places[index] != counted:
            counted = places[index]
            numbered.append(f"#line {counted + 1}")
        numbered.append(line)
        is_lost = line.startswith("#line") or (numbered[index + 1 :] and _ENDS_A_BRANCH.match(line))
        counted = None if counted is None or is_lost else counted + 1
    return "\n".join(numbered)
