"""A rewrite is mostly regular expressions, so its docstring must show what it does to C++."""

import inspect
import re
from functools import partial

import pytest

from onednn_config.plan.rewrites.rewrite_table import EVERY_REWRITE


@pytest.mark.parametrize("rewrite", EVERY_REWRITE, ids=lambda rewrite: rewrite.name)
def test_a_rewrite_shows_its_code_before_and_after(rewrite):
    function = rewrite.change.func if isinstance(rewrite.change, partial) else rewrite.change
    assert re.search(r"^Before: +\S.*^After: +\S", inspect.getdoc(function) or "", re.M | re.S), (
        f"Give {function.__module__}.{function.__name__} a docstring with a few lines of C++ "
        "after 'Before:' and 'After:'."
    )
