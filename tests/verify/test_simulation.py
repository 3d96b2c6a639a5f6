"""Judging what a simulated device says. test_gpu_builds.py runs the real driver."""

import os
from types import SimpleNamespace

import pytest

import untrimmed
from library_folders import promise
from onednn_config.selection import manifest
from onednn_config.upstream import catalog
from onednn_config.upstream.source import debian
from onednn_config.util import cache, paths
from onednn_config.util.errors import InputError
from onednn_config.verify import gpu_evidence, simulated_gpus
from onednn_config.verify.loader import child, gpus
from onednn_config.verify.loader.child import Finding
from onednn_config.verify.simulation import driver, simulators
from places import ROOT

NEW, OLD = "26.27.039122", "22.43.24595"


@pytest.fixture
def simulated(tmp_path, monkeypatch):
    """The findings of a verification, where each device gives `said[its name]`."""

    def run(said, named=None, version=NEW, **selection):
        def start(device):
            if device.name not in said:
                raise simulators.UnavailableError("no driver")
            return simulators.Simulator(device, version, child.Surroundings())

        def probe(simulator):
            return said[simulator.device.name]

        monkeypatch.setattr(simulators, "start", start)
        built = manifest.read(promise(tmp_path, **{"gpu_isa": "xehpg", **selection}))
        if named:
            found = simulated_gpus.on_named(built, simulators.chosen(named, ()).device, probe)
        else:
            found = simulated_gpus.on_all(built, probe)
        return {finding.name: finding.status for finding in found}

    return run


def made(implementation, primitive="matmul"):
    return [Finding(f"gpu {primitive}", "ok", "created", implementation)]


@pytest.mark.parametrize(
    ("said", "status"), [("aub_command_stream_receiver_hw_base.inl", "not run"), ("", "failed")]
)
def test_only_the_simulations_own_abort_is_no_failure(simulated, said, status):
    crash = [Finding("gpu eltwise", "failed", f"crashed (Aborted): {said}")]
    assert simulated({"dg2": crash}, "dg2") == {"dg2 eltwise": status}


@pytest.mark.parametrize(
    ("primitive", "implementation", "selection", "status"),
    [
        ("matmul", "jit:gemm:any", {}, "ok"),
        ("matmul", "jit:xe_hp:gemm:any", {}, "failed"),
        ("softmax", "ocl:simple:any", {}, "failed"),
        ("softmax", "ocl:simple:any", {"gpu_implementations": {"softmax": ["ocl:gen9"]}}, "noted"),
        ("binary", "ocl:gen9", {"primitives": "binary", "without": "reorder"}, "noted"),
        ("matmul", "jit:xe_hp:gemm:any", {"onednn": "3.13.4"}, "ok"),
        ("matmul", "ocl:ref:any", {"onednn": "3.13.4"}, "failed"),
    ],
)
def test_a_selected_isa_picks_what_upstream_does(
    simulated, primitive, implementation, selection, status
):
    found = simulated({"dg2": made(implementation, primitive)}, **selection)
    assert found[f"dg2 {primitive}"] == status
    assert found.get("dg2 picks") == ("not run" if "onednn" in selection else None)


def test_another_isa_is_shown_and_fails_only_when_it_is_asked_for(simulated):
    said = {"dg2": made("jit:gemm:any"), "ptl": made("ocl:ref:any"), "bmg": made("jit:gemm:any")}
    assert simulated(said) == {"dg2 matmul": "ok", "ptl matmul": "noted"}
    assert simulated(said, "Xe3") == {"ptl ISA": "failed", "ptl matmul": "noted"}
    assert simulated(said, "BMG")["bmg matmul"] == "failed"


@pytest.mark.parametrize(("version", "status"), [(OLD, "not run"), (NEW, "failed")])
def test_only_an_old_driver_excuses_a_failed_trial_kernel(simulated, version, status):
    said = {"dg2": [Finding("gpu JIT kernels", "not run", ""), *made("ocl:ref:any")]}
    found = simulated(said, "dg2", version)
    assert found == {"dg2 JIT kernels": status, "dg2 matmul": "ok"}


def test_each_isa_that_is_not_proved_is_named(simulated):
    found = simulated({}, gpu_isa="gen9,xe2")
    assert found == {"simulated Gen9": "not run", "simulated Xe2": "not run"}


def test_a_library_that_cannot_be_asked_about_the_trial_kernel_has_not_passed_it():
    assert gpus.takes_generated_kernels(SimpleNamespace(address=lambda name: None)) is None


def test_devices_are_known_by_their_ip_version():
    simulated = {0xC0000: "xelp", 0xC0701: "xehpg", 0xC0801: "xehpc", 0: None}
    current = {(12, 55): "xehpg", (12, 60): "xehpc", (12, 71): "xehpg", (20, 1): "xe2"}
    versions = simulated | {a << 22 | b << 14 | 4: isa for (a, b), isa in current.items()}
    assert {version: gpus.isa_of(version) for version in versions} == versions


def test_simulation_refuses_what_it_cannot_do(cli, tmp_path):
    (nothing := tmp_path / "nothing").mkdir()
    env = os.environ | {paths.CACHE_VARIABLE: str(nothing), "OCL_ICD_VENDORS": str(nothing)}

    def refusal(*words):
        return cli("verify", *words, code=2, env=env).stderr

    assert "no GPU engine" in refusal(promise(tmp_path), "--simulate")
    promise(tmp_path, gpu_isa="xehp")
    assert "no simulated device for xehp" in refusal("--simulate", tmp_path)
    assert "'dg2'?" in refusal(tmp_path, "--simulate", "dg3")
    assert "cache fetch-driver" in refusal(tmp_path, "--simulate", "xe2")


def test_a_fetch_that_fails_leaves_no_driver_and_the_next_one_starts_afresh(tmp_path, monkeypatch):
    def unpack(suite, root, package, *others):
        (libraries := root / "usr/lib/x86_64-linux-gnu").mkdir(parents=True)
        (libraries / "libze_loader.so.1").touch()
        if not attempts:
            attempts.append(suite)
            raise OSError("no route")
        return {package: "26.27"}

    attempts = []
    monkeypatch.setenv(paths.CACHE_VARIABLE, str(tmp_path))
    monkeypatch.setattr(debian, "unpack", unpack)
    with pytest.raises(InputError, match="no route"):
        driver.fetch()
    assert driver.fetched() is None
    assert driver.fetch() == "26.27"
    assert driver.fetched().loader.startswith(str(tmp_path))
    cache.clean()
    assert list(tmp_path.iterdir()) == []


def test_the_docs_show_the_recorded_picks():
    recorded = gpu_evidence._recorded()[catalog.DEFAULT_RELEASE]
    assert untrimmed.table(recorded) in (ROOT / "docs/reference/gpu.md").read_text()


def test_a_child_runs_with_onednns_error_messages_off(tmp_path, monkeypatch):
    """Printing that Level Zero is absent makes a library for it hang."""
    (tmp_path / "says_level.py").write_text(
        "import os\nfrom onednn_config.verify.loader.child import Step\n"
        "steps = lambda job: [Step('', lambda: (os.environ['ONEDNN_VERBOSE'], '', ''))]"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("ONEDNN_VERBOSE", "1")
    assert child.run("says_level", {"library": "libc.so.6"}, patience=60)[0].status == "0"
