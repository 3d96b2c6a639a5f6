import dataclasses
import shutil

import pytest

from onednn_config import check
from onednn_config.check import config_header, scanner
from onednn_config.selection import choices
from onednn_config.selection.model import Selection
from onednn_config.selection.resolver import resolve
from onednn_config.util import paths
from onednn_config.util.errors import FailedError

REGISTRATION = "src/common/impl_registration.hpp"
MATMUL_LIST = "src/cpu/matmul/cpu_matmul_list.cpp"
MATMUL = ("--primitives", "matmul", "--workload", "inference")


@pytest.fixture(autouse=True)
def cache(tree, tmp_path, monkeypatch):
    monkeypatch.setenv(paths.CACHE_VARIABLE, str(tmp_path / "cache"))
    return tmp_path / "cache"


def resolution(**said):
    return resolve(choices.apply(Selection(), {"workload": "inference"} | said))


@pytest.fixture
def small_tree(tree, tmp_path):
    """A copy of the files that a check of matmul, reorder and softmax reads."""
    for name in (
        "CMakeLists.txt",
        config_header.TEMPLATE,
        REGISTRATION,
        MATMUL_LIST,
        "src/common/z_magic.hpp",
        "src/cpu/platform.hpp",
        "src/cpu/cpu_engine.hpp",
        "src/cpu/cpu_softmax_list.cpp",
        "src/cpu/reorder/cpu_reorder.hpp",
        "src/cpu/reorder/cpu_reorder_regular_f32_f32.cpp",
    ):
        (tmp_path / "tree" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(tree.root / name, tmp_path / "tree" / name)
    return dataclasses.replace(tree, root=tmp_path / "tree")


def edit(file, old, new):
    text = file.read_text()
    assert old in text
    file.write_text(text.replace(old, new))


def test_deconvolution_keeps_backward_data_in_inference(tree):
    report = check.check_tree(resolution(primitives="deconv"), tree)
    report.require()
    convolution = next(each for each in report.lists if each.primitive == "convolution")
    assert {entry.key[0] for entry in convolution.entries} == {"forward", "backward_data"}
    assert report.kept["cpu"]["convolution"] == len(convolution.entries)
    assert report.kept["cpu"]["softmax"] == 0
    assert "gpu" not in report.kept


@pytest.mark.parametrize(
    ("file", "old", "new", "named"),
    [
        (REGISTRATION, "|| BUILD_MATMUL", "|| BUILD_LRN", "REG_MATMUL_P is off"),
        (REGISTRATION, "|| BUILD_LRN", "|| 1", "REG_LRN_P is on"),
        (REGISTRATION, "REG_SUM_P", "REG_ADD_P", "REG_SUM_P is not defined"),
        (REGISTRATION, "#if BUILD_TRAINING", "#error stop\n#if 0", "#error stop"),
        (REGISTRATION, "#if BUILD_TRAINING", "#ifdef", "malformed"),
        ("src/cpu/platform.hpp", "#if __BUILD_AMX", "#if 0", "REG_AMX_ISA is off"),
        (MATMUL_LIST, "REG_MATMUL_P", "REG_SUM_P", "matmul keeps no CPU implementation"),
        (MATMUL_LIST, "CPU_INSTANCE_AMX", "CPU_INSTANCE_NEW", "uses CPU_INSTANCE_NEW"),
        ("src/cpu/cpu_softmax_list.cpp", "REG_SOFTMAX_P", "REG_MATMUL_P", "REG_SOFTMAX_P should"),
    ],
)
def test_a_tampered_tree_fails_and_names_the_macro(small_tree, file, old, new, named):
    matmul = resolution(primitives="matmul")
    assert check.check_tree(matmul, small_tree).ok  # Remembered, and must not be reused.
    edit(small_tree.root / file, old, new)
    with pytest.raises(FailedError, match=named):
        check.check_tree(matmul, small_tree).require()


def test_backward_entries_that_leak_into_inference_fail(small_tree, cli):
    edit(small_tree.root / "src/cpu/cpu_softmax_list.cpp", "REG_BWD_PK", "REG_SOFTMAX_P")
    flags = ("check", "--source", small_tree.root, "--primitives", "softmax")
    assert "softmax" in cli(*flags).stdout
    assert "REG_BWD_PK should be off" in cli(*flags, "--workload", "inference", code=1).stdout


def test_a_macro_that_the_catalog_lacks_is_only_noted(small_tree):
    edit(small_tree.root / REGISTRATION, "// Workload", "#define REG_FFT_P(...)\n//")
    report = check.check_tree(resolution(primitives="matmul"), small_tree)
    assert report.ok
    assert "REG_FFT_P" in report.text()


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("BUILD_GEMM_KERNELS_ALL 1", "BUILD_GEMM_KERNELS_ALL 0", "BUILD_GEMM_KERNELS_ALL"),
        ("BUILD_LRN 0", "BUILD_LRN 1", "BUILD_LRN"),
        ("CPU_RUNTIME DNNL_RUNTIME_OMP", "CPU_RUNTIME DNNL_RUNTIME_SEQ", "DNNL_CPU_RUNTIME"),
    ],
)
def test_a_stale_generated_header_is_a_mismatch(small_tree, old, new, named):
    matmul = resolution(primitives="matmul")
    header = config_header.render((small_tree.root / config_header.TEMPLATE).read_text(), matmul)
    assert check.check_tree(matmul, small_tree, header).ok
    assert named in check.check_tree(matmul, small_tree, header.replace(old, new)).mismatches[0]


def test_results_are_remembered_for_the_same_input_only(small_tree, cache, monkeypatch):
    matmul = resolution(primitives="matmul")
    first = check.check_tree(matmul, small_tree)
    with monkeypatch.context() as patch:
        patch.delattr(scanner, "scan")
        assert check.check_tree(matmul, small_tree) == first
    (remembered,) = (cache / "scans").iterdir()
    remembered.write_text('{"cut')
    assert check.check_tree(matmul, small_tree) == first
    assert check.check_tree(resolution(primitives="softmax"), small_tree).kept != first.kept


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.rstrip(),
    ],
)
def test_a_header_is_checked_without_a_tree(tree, tmp_path, cache, cli, save):
    header = tmp_path / "registration.hpp"
    header.write_bytes(save((tree.root / REGISTRATION).read_text()).encode())
    assert "agrees" in cli("check", "--header", header, *MATMUL).stdout
    assert not cache.exists()
    header.write_bytes(header.read_bytes().replace(b"|| BUILD_MATMUL", b""))
    assert "REG_MATMUL_P is off" in cli("check", "--header", header, *MATMUL, code=1).stdout


def test_a_newer_header_is_judged_as_its_own_release(shared, cli):
    flags = ("check", "--header", shared / "oracle/impl_registration.hpp")
    assert "note:" not in cli(*flags, "--primitives", "gated_mlp", "--gpu-isa", "xe3p").stdout
    assert "REG_XE3P_ISA" in cli(*flags, "--onednn", "3.7.2").stdout
    assert "REG_GEN9_ISA" in cli(*flags, "--onednn", "3.7.2", "--gpu-isa", "gen9", code=1).stdout


def test_bad_headers_exit_2(tmp_path, cli):
    (tmp_path / "other.h").write_text("#define BUILD_TRAINING 1\n")
    (tmp_path / "binary").write_bytes(bytes(range(256)))
    (tmp_path / "huge").write_text("x" * 2_000_001)
    causes = {"missing": "cannot read", "other.h": "no REG_", "binary": "no REG_", "huge": "limit"}
    for name, cause in causes.items():
        assert cause in cli("check", "--header", tmp_path / name, code=2).stderr


def test_macros_that_grow_without_end_are_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr("onednn_config.check.preprocessor.MAX_TOKENS", 10_000)
    doubling = "".join(f"#define M{n} M{n + 1} M{n + 1}\n" for n in range(60))
    (tmp_path / "h").write_text(f"{doubling}#define REG_MATMUL_P(...) M0\n")
    assert "limit" in check.check_header(resolution(), tmp_path / "h").mismatches[0]
