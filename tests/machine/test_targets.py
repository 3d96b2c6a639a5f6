"""Other targets, as far as no cross compiler is needed."""

import json
import os
import re
import subprocess

import pytest

from describers import describer_of
from onednn_config import api
from onednn_config.machine import target
from onednn_config.plan import trim
from onednn_config.plan.commands import Command
from onednn_config.plan.scan.index import Index
from onednn_config.selection import manifest
from onednn_config.selection.importers import import_files
from onednn_config.tui import editing
from onednn_config.util import paths
from onednn_config.util.errors import InputError
from onednn_config.verify.loader import child, emulation
from onednn_config.verify.loader.emulation import Machine
from onednn_config.verify.replay import verdicts
from onednn_config.verify.verifier import verify
from selections import ARM_STEPS, asked

ARM = "--target", "linux-aarch64"


def kept(tree, **settings):
    selection = api.select(target="arm64", **settings)
    report = api.check(selection)
    report.require()
    entries = trim.trim(report.lists, api.resolve(selection), tree)[1].entries
    return {entry.cls for each in entries.values() for entry in each}


def having(pattern, classes):
    return {cls for cls in classes if re.search(pattern, cls)}


def test_the_lists_are_the_targets_own(tree):
    classes = kept(tree)
    assert "brgemm_matmul_t<sve_256>" in classes
    assert having("avx|sse41|x64|acl", classes) == set()
    added = kept(tree, compute_library="acl") - classes
    assert "acl_matmul_t" in added
    assert having("acl_", added) == added


@pytest.mark.parametrize(
    ("top", "above"), [("asimd", "sve"), ("sve128", "sve_(256|512)"), ("sve256", "sve_512")]
)
def test_the_ladder_filters_every_list(tree, top, above):
    assert kept(tree, cpu_isa=top) == kept(tree) - having(above, kept(tree))


def test_a_minimum_drops_only_narrower_kernels(tree):
    gone = kept(tree) - kept(tree, min_cpu_isa="sve256")
    assert "jit_uni_batch_normalization_fwd_t<asimd>" in gone
    assert having("asimd|sve_128", gone) == gone


def test_types_and_names_trim(tree):
    assert having("x8s8s32x", kept(tree, dtypes="f32")) == set()
    classes = kept(tree, primitives="conv", **asked({"conv": ["jit_1x1:sve_256"]}, ARM_STEPS))
    assert having("jit_sve_1x1_convolution_fwd.*sve_512", classes)
    # Without this wider kernel, a CPU with SVE-512 would go on to the kept one for SVE-256.
    assert having("brgemm_conv", classes) == {"brgemm_convolution_fwd_t<sve_512>"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ((*ARM, "--cpu-isa", "avx2"), "Linux on AArch64 has no avx2"),
        (("--min-cpu-isa", "SVE-256"), "or add --target linux-aarch64"),
        ((*ARM, "--cpu-isa", "neon", "--min-cpu-isa", "sve128"), "is above the highest"),
        (("--compute-library", "acl"), "does not run on Linux on x86-64"),
        (("--target", "windows", "--soname", "libx.so"), "is called dnnl.dll"),
        (("--target", "linux-arch64"), "linux-aarch64"),
    ],
)
def test_what_a_target_lacks_is_refused(cli, flags, message):
    assert message in cli("resolve", *flags, code=2).stderr


def test_json_follows_the_target(cli):
    def shown(*flags):
        data = json.loads(cli("resolve", *flags, "--format", "json").stdout)
        return data["target"], data["min_cpu_isa"], data["soname"]

    assert shown() == ("linux-x86_64", "sse41", "libdnnl.so.3")
    assert shown("--preset", "inference-aarch64") == ("linux-aarch64", "asimd", "libdnnl.so.3")
    assert shown("--target", "Windows-x86_64") == ("windows-x86_64", "sse41", "dnnl.dll")


@pytest.mark.parametrize("form", ["cmake", "args"])
def test_flags_for_stock_onednn_import_as_the_same_target(cli, tmp_path, form):
    flags = cli("resolve", *ARM, "--compute-library", "acl", "--format", form).stdout
    (file := tmp_path / "flags.txt").write_text(flags)
    imported = import_files([file])
    assert (imported.selection.target, imported.selection.compute_library) == (ARM[1], "acl")
    assert "edited" not in " ".join(imported.notes)


def test_the_menu_drops_what_only_the_old_target_has():
    rows = {row.key: row for row in editing.rows.rows_for(api.select())}
    before = api.resolve(api.select(cpu_isa="avx512", min_cpu_isa="avx2"))
    with pytest.raises(InputError, match="not on x86-64"):
        editing.changes.turned(before, rows["cpu_isa:sve256"], True)
    after = editing.changes.turned(before, rows["target:linux-aarch64"], True)
    assert after.selection == api.select(target="linux-aarch64")
    assert editing.marks.mark_of(rows["min_cpu_isa:asimd"], after).is_on
    assert not editing.marks.mark_of(rows["min_cpu_isa:sse41"], after).is_on


def log(folder, isa, name):
    (file := folder / f"{isa[:5]}.log").write_text(
        f"onednn_verbose,v1,info,cpu,isa:{isa}\n"
        f"onednn_verbose,v1,primitive,exec,cpu,matmul,{name},undef,src:f32::blocked:ab::f0,,,2x2:2x2,1\n"
    )
    return file


def test_a_log_brings_its_architecture(tmp_path):
    arm = log(tmp_path, "AArch64 SVE (256 bits)", "gemm:acl")
    imported = import_files([arm], trim=True)
    selection = imported.selection
    assert (selection.target, selection.compute_library) == ("linux-aarch64", "acl")
    assert selection.recorded("cpu") == {"matmul": ("gemm:acl",)}
    assert "--min-cpu-isa sve256" in " ".join(imported.notes)
    moved = import_files([arm], trim=True, target="linux-x86_64").selection
    assert (moved.implementations, moved.compute_library) == ((), "none")
    with pytest.raises(InputError, match="different architectures"):
        import_files([arm, log(tmp_path, "Intel AVX2", "brg_matmul:avx2")], trim=True)


def test_a_source_that_reads_acls_headers_is_compiled_alone(tree):
    """They do not compile after another source's `using namespace`."""
    path, wanted = "src/cpu/aarch64/acl_pooling.cpp", "src/common/eltwise.cpp"
    index = Index(tree.root, {path, wanted}, ["include", "src"], {}, frozenset(), frozenset())
    describer = describer_of(index, target.LINUX_AARCH64, {})
    cells = [describer.scanned(Command(each, ()), "", ("all",)).cell for each in (path, wanted)]
    assert cells == [(path,), ("all",)]


def test_a_fall_from_acl_is_slower():
    assert verdicts.slowdown("gemm:acl", "ref:any")
    assert verdicts.slowdown("indirect_gemm:acl", "gemm:ref")
    assert not verdicts.slowdown("gemm:acl", "brg:sve_256")


@pytest.mark.parametrize(
    "each", [target.LINUX_AARCH64, target.WINDOWS_X86_64], ids=lambda t: t.name
)
def test_missing_tools_are_named_with_their_packages(cli, monkeypatch, tmp_path, each):
    flags = "--target", each.name, "--out", tmp_path / "out"
    refusal = cli(*flags, env=os.environ | {"PATH": str(tmp_path)}, code=2).stderr
    assert f"apt-get install {each.cross_packages[0]}" in refusal
    assert (
        f"compile for {each.title}" in cli(*flags, env=os.environ | {"CXX": "g++"}, code=2).stderr
    )
    monkeypatch.setattr("shutil.which", lambda name: None)
    with pytest.raises(InputError, match=f"apt-get install {each.emulator.package}"):
        emulation.require_emulator(each)


@pytest.fixture(scope="module")
def bridged(tmp_path_factory):
    """This machine, reached as an emulated one is."""
    program = tmp_path_factory.mktemp("bridge") / "bridge"
    subprocess.run(["gcc", paths.PACKAGE_DIR / "verify/loader/bridge.c", "-o", program], check=True)
    return Machine(emulator=("env",), bridge=str(program))


@pytest.mark.compiles
def test_the_bridge_finds_what_a_direct_run_finds(built, bridged, monkeypatch):
    folder = built("--preset", "inference-matmul")
    direct = verify(folder)
    monkeypatch.setattr(emulation, "HERE", bridged)
    assert verify(folder) == direct
    assert manifest.read(folder).extra["runtime_libraries"].count("libgomp.so.1") == 1


def steps(job):
    from onednn_config.verify.loader.capi import load

    there = load(job)

    def call(name, floats, *arguments):
        return "ok", str(there.function(there.find(name), floats)(*arguments) % 2**32), ""

    return [
        child.Step("float", lambda: call("lroundf", [True], 41.7)),
        child.Step("crash", lambda: call("strlen", [False], None)),
        child.Step("text", lambda: call("strlen", [False], b"four")),
    ]


@pytest.mark.parametrize("is_bridged", [False, True])
def test_a_crash_behind_the_bridge_is_a_finding_too(bridged, is_bridged):
    job = {"library": "libm.so.6", **(bridged.job if is_bridged else {})}
    details = [finding.detail for finding in child.run(__name__, job, patience=30)]
    assert details == ["42", "crashed (Segmentation fault)", "4"]
    (finding,) = child.run(__name__, job | {"library": "libabsent.so"}, patience=30)
    assert (finding.name, "libabsent.so" in finding.detail) == (child.LOADING, True)
