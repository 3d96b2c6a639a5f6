"""The reorders that share a class and a loop pick and compute as those of a whole oneDNN do."""

import re

import pytest

import debian_onednn
import every_reorder

pytestmark = pytest.mark.compiles


def test_every_pair_of_types_and_every_layout_of_weights_gives_the_same_bytes(
    built, tree, tmp_path
):
    folder = built("--preset", "inference-matmul")
    libraries = folder / "lib/libdnnl.so.3", debian_onednn.library()
    program = every_reorder.compiled(tree, folder, tmp_path)
    ours, whole = (every_reorder.lines(program, library) for library in libraries)
    assert ours == whole
    on_loops = [name for name, result in ours.items() if result.startswith("simple:any")]
    assert len({name.partition(",")[0] for name in on_loops}) >= 40
    layouts = (re.match(r"(\w+) to s8, weights (\w+ \w+)", name) for name in on_loops)
    assert len({found.groups() for found in layouts if found}) == 3 * 16
