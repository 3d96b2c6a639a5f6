"""`verify` must not pass, or say "verified", for what it has not shown."""

import re
import shutil
from pathlib import Path

import pytest

from library_folders import MATMUL as SAID
from onednn_config import api
from onednn_config.machine.target import LINUX_AARCH64
from onednn_config.selection import lock_file, manifest
from onednn_config.selection.model import Problem
from onednn_config.verify import checksums
from onednn_config.verify.loader.child import Finding
from onednn_config.verify.replay import remedies
from onednn_config.verify.verifier import Verification
from selections import MATMUL
from small_binaries import c_binary, caller

CPU = Finding("cpu matmul", "ok", "right numbers")
GPU = Finding("gpu matmul", "ok", "right numbers")
SIMULATED = Finding("bmg matmul", "ok", "created, as by the untrimmed library")
BLAS = Finding("dnnl_sgemm", "ok", "right numbers")
START = "onednn_verbose,v1,"
AB = "src:f32::blocked:ab::f0 wei:f32::blocked:ab::f0 dst:f32::blocked:ab::f0"
RUNS = f"{START}primitive,exec,cpu,matmul,gemm:jit,undef,{AB},,,4x8:8x16,0.1\n"


@pytest.mark.parametrize(
    ("engines", "findings", "verdict"),
    [
        ("cpu", [CPU], "verified"),
        ("cpu", [BLAS, Finding("cpu primitives", "not run")], "not verified"),
        ("cpu", [Finding("a CPU below the minimum on a72", "ok")], "not verified"),
        ("gpu", [Finding("gpu device", "ok"), GPU], "verified"),
        ("gpu", [Finding("gpu device", "noted"), GPU], "not verified"),
        ("gpu", [SIMULATED], "not verified, only simulated"),
        ("cpu gpu", [CPU, SIMULATED], "verified on the CPU only"),
    ],
)
def test_verified_means_that_the_kept_primitives_ran(engines, findings, verdict):
    result = Verification(Path(), tuple(findings), tuple(engines.split()))
    assert result.summary().partition(":")[0] == verdict
    assert result.ok and result.is_verified == (verdict == "verified")


@pytest.mark.parametrize(
    ("kind", "direction", "memory", "said", "flags"),
    [
        ("matmul", "undef", "", {}, []),
        ("zero_pad", "undef", "", {}, []),
        ("sdpa", "undef", "", {}, ["--with sdpa"]),
        ("brgemm", "undef", "", {}, ["--with ukernel"]),
        ("brgemm", "undef", "", {"options": {"EXPERIMENTAL_UKERNEL": True}}, []),
        ("matmul", "undef", "src:f32::sparse:csr::f0", {"onednn": "3.9"}, []),
        (
            "matmul",
            "undef",
            "src:f32::sparse:csr::f0",
            {},
            ["--option ONEDNN_EXPERIMENTAL_SPARSE=ON"],
        ),
        ("lrn", "backward_data", "", {"primitives": "lrn"}, ["--workload training"]),
        ("shuffle", "backward_data", "", {"primitives": "shuffle"}, []),
        ("gemm_api", "undef", "", {}, []),
        ("gemm_api", "undef", "", {"blas": False}, ["--with blas"]),
    ],
)
def test_what_the_manifest_alone_shows_to_be_lacking(kind, direction, memory, said, flags):
    problem = Problem("cpu", kind, "", direction, memory, "", "", "", False, 1, None)
    assert remedies.certainly_lacking(problem, api.resolve(api.select(**SAID | said))) == flags


def test_a_remedy_does_not_deny_a_cut_that_could_be_the_cause():
    problem = Problem("gpu", "matmul", "jit:gemm:any", "undef", AB, "", "", "", False, 1, None)

    def remedy(**said):
        return remedies.of(problem, "slower", api.resolve(api.select(gpu_isa="xe2", **said)))

    assert remedy().startswith("the selection cuts nothing")
    assert remedy(dtypes="f32").startswith("try --dtypes all")
    assert remedy(gpu_implementations={"matmul": ["jit:gemm:any"]}).startswith("try --untrim all")


@pytest.fixture
def folder(built, tmp_path):
    return Path(shutil.copytree(built(*MATMUL), tmp_path / "copy", symlinks=True))


@pytest.mark.compiles
def test_lines_that_cannot_be_rebuilt_fail_if_their_primitive_or_api_was_cut(cli, folder, tmp_path):
    lines = {
        f"ukernel,exec,cpu,brgemm,,undef,{AB},,bs:2 beta:0,16x96:96x48": "--with ukernel",
        "graph,exec,cpu,100002,sdp,a;b,,,strict,k": "--with graph",
        f"primitive,exec,cpu,sdpa,ref:any,undef,{AB},,,4x8": "--with sdpa",
    }
    for line, flag in lines.items():
        (log := tmp_path / "run.log").write_text(f"{RUNS}{START}{line},0.1\n")
        report = cli("verify", folder, "--replay", log, code=1).stdout
        assert flag in report and report.endswith("1 ok, 1 unimplemented\n")


@pytest.mark.compiles
def test_a_binary_of_another_architecture_is_not_served(cli, folder, tmp_path):
    compiler = LINUX_AARCH64.cross_compiler
    other = tmp_path / "libdnnl.so.3"
    c_binary(other, "int dnnl_sgemm;", "-shared", "-Wl,-soname,libdnnl.so.3", compiler=compiler)
    program = caller(tmp_path / "program", ["sgemm"], other, compiler=compiler)
    report = cli("verify", folder, "--for", program, code=1).stdout
    assert "it is for Linux on aarch64, not Linux on x86_64" in report


@pytest.mark.compiles
def test_the_imported_primitives_that_are_refused_are_named(cli, folder, tmp_path):
    kinds = "matmul", "lstm_forward", "softmax_forward", "softmax_backward"
    functions = [f"{kind}_primitive_desc_create" for kind in kinds]
    program = caller(tmp_path / "program", functions, manifest.read(folder).library)
    report = cli("verify", folder, "--for", program).stdout
    assert re.search(r"^noted .* which the library refuses: rnn, softmax$", report, re.M)


@pytest.mark.compiles
def test_the_name_that_linkers_take_must_lead_to_the_library(cli, folder, tmp_path):
    link, library = folder / "lib/libdnnl.so", manifest.read(folder).library
    for content in (library.read_bytes(), b"INPUT(libdnnl.so.3)\n"):
        link.unlink()
        link.write_bytes(content)
        assert checksums.finding(manifest.read(folder)).status == "ok"
    c_binary(link, "int other;", "-shared")
    assert "lib/libdnnl.so is not libdnnl.so.3" in cli("verify", folder, code=1).stdout
    for place in (c_binary(tmp_path / "other.so", "int other;", "-shared"), "nowhere"):
        link.unlink()
        link.symlink_to(place)
        assert checksums.finding(manifest.read(folder)).status == "failed"


@pytest.mark.compiles
def test_a_lock_that_lists_no_files_hides_no_change(cli, folder):
    lock = folder / lock_file.LOCK_PATH
    lock.write_text(lock.read_text().partition("[files]")[0] + "[files]\n")
    with manifest.read(folder).library.open("ab") as library:
        library.write(b"\0")
    report = cli("verify", folder, code=1).stdout
    assert "lib/libdnnl.so.3 was changed" in report and "the lock is not whole" in report
