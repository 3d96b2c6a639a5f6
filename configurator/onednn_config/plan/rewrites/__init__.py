"""The rewrites: changed copies of oneDNN's files, which are compiled in place of the originals.

Trimming a list removes the code that only its entries refer to. Other code stays in the library
because one line names it (a `switch` over every ISA, say), or is large because of how it is written
(a table spelled out as calls). Most rewrites change such lines. A few serve another end: they
report misses, or keep a trimmed library correct. The source tree itself is never edited.

To add a rewrite, write a function that turns an `Original` into new texts, show a few lines of C++
before and after in its docstring, and put a `Rewrite` for it in `REWRITES`. Name the spans of
upstream's text that it relies on, review them in each release, and record them with
scripts/record-release. Two rewrites may change one file: the later is given the earlier's text.
"""

from onednn_config.plan.rewrites.rewrite_table import (
    REWRITES,
    after_scan,
    apply,
    changing_paths,
    name_for,
)

__all__ = ["REWRITES", "after_scan", "apply", "changing_paths", "name_for"]
