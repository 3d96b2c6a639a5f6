"""The rewrites that cut branches of kernel generators change no pick, no kernel and no bit."""

import pytest

from onednn_config import api
from onednn_config.builder import build_lock
from onednn_config.export import flag_table
from onednn_config.plan.rewrites import forward, isa_range, rewrite_table
from onednn_config.selection import manifest
from onednn_config.selection.importers.verbose import problems
from onednn_config.verify.loader import child
from onednn_config.verify.loader.loadable import stock
from replay_lines import line, md, seeded
from selections import asked

pytestmark = [pytest.mark.compiles, pytest.mark.long]

# The first rewrite of `isa_range` changes a header, and test_rewritten_headers.py has it.
UNDER_TEST = (forward.REWRITE, *isa_range.REWRITES[1:])
RECIPE = build_lock.recipe()
PRIMITIVES = ("matmul", "inner_product", "eltwise", "batch_normalization", "reorder")
RELU = "attr-post-ops:eltwise_relu+binary_mul:f32:2"
AIMED = (
    line(
        "matmul",
        [md("src", "ab"), md("wei", "any"), md("dst", "ab")],
        "64x96:96x80",
        attributes=RELU,
    ),
    line(
        "inner_product",
        [md("src", "ab"), md("wei", "ab"), md("dst", "ab")],
        "mb16ic40oc24",
        prop="forward_inference",
        attributes=RELU,
    ),
    line("reorder", [md("src", "aBcd16b"), md("dst", "aBcd16b")], "2x32x5x5"),
)
"""One for each factory, so that the seeded lines need not happen to reach it."""


def test_a_library_for_avx2_with_them_and_without(any_tree, given_source, tmp_path, monkeypatch):
    selection = api.select(
        primitives=PRIMITIVES,
        workload="inference",
        dtypes="f32",
        cpu_isa="avx2",
        min_cpu_isa="avx2",
        gemm="none",
        **asked({"inner_product": ["x64:gemm:jit"]}) | {"recorded_with": any_tree.version},
    )
    lines = [*AIMED, *seeded(25, 20, *PRIMITIVES)]
    (tmp_path / "run.log").write_text("".join(lines))
    job = {"problems": [vars(each) for each in problems(tmp_path / "run.log")]}

    # What is compared is the source's meaning, and this halves the time to compile it.
    unoptimised = [row for row in flag_table.COMPILING if not row.flags.startswith("-O")]
    monkeypatch.setattr(flag_table, "COMPILING", unoptimised)

    def build(name):
        # The cache knows the tool by its files, and so would not see what this test patches.
        monkeypatch.setattr(build_lock, "recipe", lambda: f"{RECIPE} {name}")
        api.build(selection, tmp_path / name, source=given_source)
        built = manifest.read(tmp_path / name)
        assert [note for note in built.extra["notes"] if "rewrite" in note] == []
        findings = child.run("cpu_kernels", job | stock(built.library), patience=60)
        return findings, built.library.stat().st_size

    ours, our_size = build("ours")
    others = [each for each in rewrite_table.REWRITES if each not in UNDER_TEST]
    monkeypatch.setattr(rewrite_table, "REWRITES", others)
    theirs, their_size = build("theirs")
    assert ours == theirs
    assert our_size < their_size - 50_000
    kernels = " ".join(finding.detail for finding in ours if finding.status == "ok")
    for generator in ("pp_kernel", "jit_uni_kernel", "bnorm"):
        assert generator in kernels
