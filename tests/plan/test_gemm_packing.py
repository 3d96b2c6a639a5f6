"""An rnn gives a whole oneDNN's numbers in a library that lacks AVX-512's GEMM kernels."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import debian_onednn
from onednn_config import api
from onednn_config.plan import rewrites
from onednn_config.plan.rewrites import gemm_packing
from onednn_config.verify.loader.loadable import stock
from places import PROGRAMS


@pytest.mark.parametrize(
    ("primitives", "gemm", "is_rewritten"),
    [
        ("rnn", "sse41", True),
        ("rnn", "avx2", True),
        ("rnn", "avx512", False),
        ("rnn", "none", False),
        ("matmul", "avx2", False),
    ],
)
def test_only_an_rnn_that_could_miss_its_kernels_is_rewritten(tree, primitives, gemm, is_rewritten):
    texts, _ = rewrites.apply(tree, api.resolve(api.select(primitives=primitives, gemm=gemm)))
    assert [path in texts for path in gemm_packing.REWRITE.paths(tree.version)] == [
        is_rewritten
    ] * 2


def results(*command):
    env = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX512_CORE"}
    rows = map(str.split, subprocess.check_output(command, env=env, text=True).splitlines())
    return {name: np.array(numbers, float) for name, *numbers in rows}


@pytest.mark.compiles
@pytest.mark.long
@pytest.mark.parametrize("gemm", ["sse41", "avx2"])
def test_an_lstm_of_each_narrow_type_on_avx512(built, tmp_path, gemm):
    if "avx512bw" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("only a CPU with AVX-512 packs these weights")
    folder = built("--primitives", "rnn,reorder", "--workload", "inference", "--gemm", gemm)
    program = tmp_path / "lstm"
    linking = f"-L{folder}/lib", "-ldnnl", f"-Wl,--enable-new-dtags,-rpath,{folder}/lib"
    source = PROGRAMS / "narrow_lstm.cpp", f"-I{folder}/include"
    subprocess.run(["c++", *source, *linking, "-o", program], check=True)
    whole = stock(debian_onednn.library())
    loader = whole.get("loader", "/lib64/ld-linux-x86-64.so.2")
    theirs = results(loader, "--library-path", Path(whole["library"]).parent, program)
    ours = results(program)
    assert [*ours] == [*theirs] == ["u8", "s8", "bf16"]
    for name, numbers in ours.items():
        assert len(set(numbers)) > 3
        # The 8-bit sums are exact. The reference loop adds bf16's in another order.
        np.testing.assert_allclose(numbers, theirs[name], atol=0.01 if name == "bf16" else 0)
