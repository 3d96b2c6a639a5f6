import os
import re
import subprocess
import sys

import pytest

import debian_onednn
from library_folders import MATMUL, after_executing, altered, copy_of, promise
from onednn_config.selection import manifest
from onednn_config.upstream import catalog, releases
from onednn_config.util.errors import FailedError
from onednn_config.verify import gpu_evidence, probe
from onednn_config.verify import verifier as verification
from onednn_config.verify.cases import CASES
from onednn_config.verify.loader import child
from onednn_config.verify.loader.headers import Headers
from onednn_config.verify.loader.loadable import link_flags, stock
from onednn_config.verify.promise import Promise
from onednn_config.verify.verifier import verify

compiles = pytest.mark.compiles


@pytest.fixture
def matmul(built):
    return built("--preset", "inference-matmul")


def failures(folder):
    return {finding.name: finding.detail for finding in verify(folder).having("failed")}


def test_every_public_primitive_has_a_case():
    public = {primitive.name for primitive in catalog.PRIMITIVES if not primitive.graph_only}
    assert {case.primitive for case in CASES} == public


def test_verification_needs_only_what_the_build_backend_asks_for():
    code = (
        "import sys; before = set(sys.modules); import onednn_config.verify.probe; "
        "print(*{name.partition('.')[0] for name in set(sys.modules) - before "
        "if 'cython' not in name})"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert set(loaded) - sys.stdlib_module_names == {"onednn_config", "numpy"}


@compiles
def test_headers_are_read_as_the_compiler_reads_them(matmul):
    headers = Headers(matmul / "include")
    assert len(headers.constants) > 1500
    wanted = "".join(
        f'_Static_assert({name} == {value}, "{name}");\n'
        for name, value in headers.constants.items()
        if not re.search("_graph_|_interop_|^CL_", name)  # Other headers declare these.
    )
    command = ["cc", "-fsyntax-only", "-x", "c", "-", "-I", matmul / "include"]
    subprocess.run(command, input=f'#include "dnnl.h"\n{wanted}', text=True, check=True)
    create = headers.functions["dnnl_engine_create"]
    assert list(create.parameters) == ["engine", "kind", "index"]


@compiles
def test_a_built_library_verifies(matmul, cli):
    disturbing = os.environ | {"ONEDNN_VERBOSE": "all", "ONEDNN_DEFAULT_FPMATH_MODE": "bf16"}
    lines = cli("verify", matmul.name, cwd=matmul.parent, env=disturbing).stdout.splitlines()
    rows = [line.split() for line in lines]
    assert any(row[:5] == ["ok", "cpu", "matmul", "right", "numbers"] and row[5] for row in rows)
    assert any(row[:4] == ["out", "cpu", "convolution", "unimplemented,"] for row in rows)
    assert any(row[:4] == ["ok", "dnnl_sgemm", "right", "numbers"] for row in rows)
    assert lines[-1].startswith("verified: ")


@compiles
@pytest.mark.parametrize(
    ("said", "name", "detail"),
    [
        ({"with": "softmax"}, "cpu softmax", "unimplemented"),
        ({"without": "blas"}, "dnnl_sgemm", "the library has it"),
        ({"with": "graph"}, "exports", "Graph API"),
        ({"primitives": "reorder"}, "cpu matmul", "the library has it"),
        ({"without": "reorder"}, "cpu reorder", "the library has it"),
        ({"threading": "tbb"}, "release and runtimes", "not TBB"),
        ({"gpu_isa": "xe2"}, "release and runtimes", "not OCL"),
        ({"onednn": "3.13.4"}, "release and runtimes", "not 3.13.4"),
    ],
)
def test_a_false_promise_fails(matmul, tmp_path, said, name, detail):
    assert detail in failures(promise(copy_of(matmul, tmp_path / "copy"), **MATMUL | said))[name]


@compiles
def test_a_failure_exits_1_and_raises(matmul, tmp_path, cli):
    folder = promise(copy_of(matmul, tmp_path / "copy"), **MATMUL | {"with": "lrn"})
    assert "verification failed: cpu lrn" in cli("verify", folder, code=1).stdout
    with pytest.raises(FailedError, match="cpu lrn"):
        verify(folder).require()


@compiles
def test_a_function_that_is_not_exported_fails(matmul, tmp_path):
    folder = copy_of(matmul, tmp_path / "copy")
    with (folder / "include/oneapi/dnnl/dnnl.h").open("a") as header:
        header.write("dnnl_status_t DNNL_API dnnl_lost(int);\n")
        header.write("#ifdef DNNL_UNSET\ndnnl_status_t DNNL_API dnnl_unasked(int);\n#endif\n")
    assert failures(folder) == {"exports": "1 declared functions are not exported: dnnl_lost"}


@compiles
def test_wrong_numbers_fail(matmul, tmp_path):
    found = failures(altered(matmul, tmp_path / "idle", "int dnnl_primitive_execute(){return 0;}"))
    assert set(found) == {
        *("cpu matmul", "cpu matmul, any layout", "cpu matmul, other types"),
        *("cpu reorder", "cpu reorder, other types"),
    }
    assert all("wrong numbers" in detail for detail in found.values())


@compiles
@pytest.mark.parametrize(("place", "side"), [("-1", "before"), ("size", "after")])
def test_a_write_beside_a_result_fails(matmul, tmp_path, place, side):
    code = after_executing(f"result[{place}] = 0;")
    found = failures(altered(matmul, tmp_path / "overrunning", code))
    assert found["cpu matmul"].endswith(f"it wrote to the bytes {side} dst")


@compiles
def test_a_fault_in_one_data_type_fails(matmul, tmp_path):
    code = after_executing("if (type == dnnl_u8) result[0] += 3;")
    found = failures(altered(matmul, tmp_path / "unsigned", code))
    assert set(found) == {"cpu matmul, other types", "cpu reorder, other types"}
    assert all("for u8" in detail for detail in found.values())


@compiles
def test_other_types_are_computed_without_a_reorder(matmul, tmp_path):
    code = "int dnnl_reorder_primitive_desc_create(){return 3;}"  # dnnl_unimplemented
    findings = verify(altered(matmul, tmp_path / "no-reorder", code)).findings
    found = {finding.name: finding for finding in findings}
    assert found["cpu reorder"].status == "failed"
    assert found["cpu matmul, other types"].status == "ok"
    assert re.search(r"\bs8, u8\b", found["cpu matmul, other types"].detail)


def whole_failures(library):
    """Of the cases of every primitive, in both directions."""
    promised = Promise(
        version=catalog.DEFAULT_RELEASE,
        primitives=[case.primitive for case in CASES],
        dtypes=releases.named(catalog.DEFAULT_RELEASE).dtypes,
        lacking_passes=[],
        cpu_runtime="OMP",
        gpu_runtime="NONE",
        gpu_isa=[],
        graph=True,
        blas=True,
        stubs=[],
    )
    job = library | {"part": "cpu", "promise": vars(promised), "is_below": False}
    findings = child.run(probe.__name__, job, patience=60, variables={"OMP_NUM_THREADS": "1"})
    assert sum(finding.detail.startswith("right numbers") for finding in findings) > 40
    return {finding.name for finding in findings if finding.status == "failed"}


def test_a_whole_library_passes_every_case():
    assert whole_failures(stock(debian_onednn.library())) == set()


def test_a_fault_that_shows_only_in_place_fails(tmp_path):
    code = after_executing("if (result == source) ((float *)result)[0] += 1;")
    found = whole_failures(debian_onednn.altered(tmp_path, code))
    assert {"cpu eltwise", "cpu softmax", "cpu binary", "cpu layer_normalization"} < found
    assert {"cpu matmul", "cpu pooling", "cpu reorder"}.isdisjoint(found)


def test_a_wrong_gradient_fails(tmp_path):
    code = after_executing("((float *)result)[1] += 1;", "DNNL_ARG_DIFF_SRC")
    found = whole_failures(debian_onednn.altered(tmp_path, code))
    assert {"cpu convolution, backward_data", "cpu batch_normalization, backward"} < found
    assert all("backward" in name for name in found)


@compiles
def test_a_crash_is_named_and_the_rest_still_runs(matmul, tmp_path):
    code = "int dnnl_lrn_forward_primitive_desc_create(){__builtin_trap();}"
    result = verify(altered(matmul, tmp_path / "crashing", code))
    (failed,) = result.having("failed")
    assert (failed.name, failed.detail[:7]) == ("cpu lrn", "crashed")
    assert [f.name for f in result.findings] == [f.name for f in verify(matmul).findings]


@compiles
def test_a_hang_is_a_failure(matmul, tmp_path, monkeypatch):
    monkeypatch.setitem(verification.PATIENCE, "cpu", 2)
    code = "int pause(void); int dnnl_version(){for (;;) pause();}"
    (detail,) = failures(altered(matmul, tmp_path / "hanging", code)).values()
    assert detail.startswith("hung")


@compiles
def test_a_library_that_does_not_load_fails(matmul, tmp_path):
    folder = altered(matmul, tmp_path / "open", "int lost(void); int f(){return lost();}")
    assert "undefined symbol: lost" in failures(folder)["loading"]
    (folder / "lib/libdnnl.so.3").write_text("not a library")
    assert list(failures(folder)) == ["loading"]


def static_over(original, folder, c_code):
    """A static folder whose archive holds `c_code`, hidden, and whose Libs bring in the rest."""
    lib = promise(copy_of(original, folder), static=True, **MATMUL) / "lib"
    command = ["cc", "-c", "-fPIC", "-fvisibility=hidden", "-x", "c", "-", "-o", lib / "own.o"]
    subprocess.run(command, input=c_code, text=True, check=True)
    subprocess.run(["ar", "rc", lib / "libdnnl.a", lib / "own.o"], check=True)
    (lib / "pkgconfig/dnnl.pc").write_text(
        "libdir=${pcfiledir}/..\n"
        "Libs: -ldnnl -Wl,--no-as-needed ${libdir}/libdnnl.so.3 -Wl,-rpath,${libdir}\n"
    )
    return folder


@compiles
def test_a_static_library_is_linked_whole_and_probed(matmul, tmp_path):
    folder = static_over(matmul, tmp_path / "a b", "int dnnl_sgemm(){return 0;}")
    # The folder's lock is still that of the shared library.
    assert list(failures(folder)) == ["dnnl_sgemm", "checksums"]
    with pytest.raises(FailedError, match=r"(?s)does not link.*lost"):
        verify(static_over(matmul, tmp_path / "open", "int lost(void); int f(){return lost();}"))


def test_link_flags_keep_a_path_with_spaces_whole(tmp_path):
    (pc_file := tmp_path / "a b" / "dnnl.pc").parent.mkdir()
    pc_file.write_text("prefix=${pcfiledir}/..\r\nLibs: -L${prefix}/lib -ldnnl -fopenmp\r\n")
    assert link_flags(pc_file) == [f"-L{tmp_path}/a b/../lib", "-fopenmp"]


@pytest.mark.parametrize(
    ("primitives", "cores", "status"),
    [
        ("matmul", [8], "ok"),
        ("matmul", [0, 8], "ok"),
        ("matmul", [], "failed"),
        ("matmul", [6], "failed"),
        ("matmul", [6, 8], "failed"),
        ("softmax", [], "ok"),
        ("softmax", [6], "failed"),
    ],
)
def test_compiled_isas_must_be_the_selected_ones(tmp_path, primitives, cores, status):
    promise(tmp_path, primitives=primitives, gpu_isa="xe2", extra={"gpu_cores": cores})
    assert gpu_evidence.compiled_isas(manifest.read(tmp_path)).status == status


def test_no_folder_and_no_installed_library_is_bad_input(cli):
    assert "Name a built folder" in cli("verify", code=2).stderr
