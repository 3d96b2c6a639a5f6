"""GPU libraries, really compiled, beside the untrimmed one on simulated devices."""

import functools
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

import debian_onednn
import gpu_problems
import untrimmed
from exported import PARENT, SUBDIRECTORY, flags_of_upstream_alone
from onednn_config import api
from onednn_config.selection import manifest, presets
from onednn_config.selection.importers.verbose import problems
from onednn_config.upstream import catalog, releases
from onednn_config.util import paths, process
from onednn_config.verify import gpu_evidence
from onednn_config.verify.loader import child
from onednn_config.verify.loader.loadable import stock
from onednn_config.verify.simulation import simulators
from onednn_config.verify.verifier import simulate

pytestmark = [pytest.mark.compiles, pytest.mark.long]

ISAS = [isa for isa in catalog.GPU_ISAS if releases.named(catalog.DEFAULT_RELEASE).has(isa)]
SIMULATED = simulators.for_isas(isa.name for isa in ISAS)
PRESETS = [n for n in presets.shipped() if presets.load(n).gpu_isa and not presets.load(n).onednn]
(BMG,) = simulators.for_isas(["xe2"])
XE2 = "--preset", "inference-xe2"


@pytest.fixture(scope="module", autouse=True)
def driver(cli):
    cli("cache", "fetch-driver")


@pytest.fixture(scope="module")
def seeded(tmp_path_factory):
    (log := tmp_path_factory.mktemp("seeded") / "gpu.log").write_text(gpu_problems.log(0))
    return list(problems(log))


def kernels(library, device, some, attention=()):
    job = {**stock(library), "problems": [vars(each) for each in some], "attention": attention}
    where = simulators.start(device).surroundings
    return child.run("gpu_problems", job, patience=300, surroundings=where)


@pytest.fixture(scope="module")
def upstreams(seeded):
    library = untrimmed.gpu_library()
    return functools.cache(lambda device: kernels(library, device, seeded, gpu_problems.ATTENTION))


def assert_proved(folder):
    """Each device of the selection has picked what the untrimmed library does."""
    built, report = manifest.read(folder), simulate(folder)
    assert (report.ok, built.extra["notes"]) == (True, [])
    details = {finding.name: finding.detail for finding in report.findings}
    for device in simulators.for_isas(built.resolution.gpu_isa):
        assert details[f"{device.name} matmul"] == "created, as by the untrimmed library"


def test_the_recorded_picks_are_the_untrimmed_librarys():
    recorded = json.loads((paths.data_dir() / gpu_evidence.PICKS).read_text())
    fresh = {device.name: untrimmed.picks(device) for device in untrimmed.devices()}
    assert recorded == {catalog.DEFAULT_RELEASE: fresh}


@pytest.mark.parametrize("name", PRESETS)
def test_gpu_presets(built, name):
    assert_proved(built("--preset", name))


def test_attention_on_both_engines_has_convolution_on_the_gpu_only(cli, built):
    folder = built("--primitives", "sdpa,matmul", "--workload", "inference", "--gpu-isa", "xe2")
    assert_proved(folder)
    report = cli("verify", folder).stdout
    assert re.search(r"out +cpu convolution +unimplemented", report)
    assert re.search(r"ok +bmg convolution +created, as by the untrimmed library", report)
    assert manifest.read(folder).library.stat().st_size <= 11_000_000
    cli("verify", folder, "--against", debian_onednn.library())


@pytest.mark.parametrize("isa", ISAS, ids=lambda isa: isa.name)
def test_each_isa_alone(cli, built, isa):
    folder = built(*XE2, "--gpu-isa", isa.name)
    extra = manifest.read(folder).extra
    cores = filter(None, extra["gpu_cores"])
    compiled = map(releases.named(catalog.DEFAULT_RELEASE).isa_of_core, cores)
    assert ([*compiled], extra["notes"]) == ([isa.name], [])
    if not simulators.for_isas([isa.name]):
        assert "its kernels are not proved" in cli("verify", folder).stdout
    other = "xelp" if isa.name == "xe2" else "bmg"
    report = cli("verify", folder, "--simulate", other, code=1).stdout
    assert f"the library is built for {isa.title}, not" in report
    assert re.search(r"noted +\w+ matmul .*\[ocl:ref:any\]", report)


@pytest.mark.parametrize("device", SIMULATED, ids=lambda device: device.isa)
def test_the_same_kernels_as_upstream(built, seeded, upstreams, device):
    library = manifest.read(built(*XE2, "--gpu-isa", device.isa)).library
    ours = kernels(library, device, seeded, gpu_problems.ATTENTION)
    assert ours == upstreams(device)
    generated = {finding.detail for finding in ours if "jit" in finding.implementation}
    print(f"{device.title}: {len(ours)} problems, {len(generated)} distinct generated kernels")
    assert len(generated) > 100
    assert [finding for finding in ours if finding.status == child.FAILED] == []


def test_kept_types_get_the_same_kernels_and_cut_ones_the_reference(built, seeded, upstreams):
    whole, f16 = (manifest.read(built(*XE2, *more)) for more in ((), ("--dtypes", "f16")))
    assert f16.library.stat().st_size < whole.library.stat().st_size - 30_000
    fallen = set()
    both = seeded, kernels(f16.library, BMG, seeded), upstreams(BMG)
    for problem, ours, theirs in zip(*both, strict=False):
        if {*re.findall(r"[a-z]:([a-z]+\d\w*):", problem.memory)} <= {"f16", "f32"}:
            assert ours == theirs
        elif ours != theirs:
            fallen.add(ours.implementation or ours.status)
    assert {"ocl:ref:any"} <= fallen <= {"ocl:ref:any", "ocl:gemm_with_po:any", "unimplemented"}


def test_a_log_trims_builds_and_replays(cli, built, seeded, upstreams, tmp_path):
    def logged(*primitives):
        return "".join(
            f"onednn_verbose,v1,primitive,exec,gpu,{p.primitive},{found.implementation},"
            f"{p.prop_kind},{p.memory},{p.attributes},{p.auxiliary},{p.problem},0.1\n"
            for p, found in zip(seeded, upstreams(BMG), strict=False)
            if p.primitive in primitives and found.implementation[:8] in ("jit:gemm", "jit:ir")
        )

    (log := tmp_path / "run.log").write_text(logged("matmul"))
    cli("import", "--trim", log, "--gpu-isa", "xe2", "--out", preset := tmp_path / "mine.toml")
    folder = built("--preset", preset)
    report = cli("verify", folder, "--replay", log).stdout
    assert re.search(r"replay passed: (\d{3}) distinct problems: \1 created; .*bmg", report)
    assert manifest.read(folder).library.stat().st_size < 4_000_000
    # Convolution is in only for reorder's sake, so it keeps its reference alone.
    log.write_text(logged("convolution").partition("\n")[0] + "\n")
    assert "1 slower" in cli("verify", folder, "--replay", log).stdout


@pytest.fixture(scope="module")
def dpcpp():
    prefix = Path(tempfile.gettempdir(), "onednn-config-tests/dpcpp")
    if not (prefix / "bin/icpx").exists():
        if not shutil.which("micromamba"):
            pytest.skip("needs micromamba, to get conda-forge's DPC++")
        create = ["micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge"]
        subprocess.run([*create, "dpcpp_linux-64"], check=True)
    compilers = {"CXX": f"{prefix}/bin/icpx", "CC": f"{prefix}/bin/icx"}
    return os.environ | compilers | {"PATH": process.search_path()}


@pytest.mark.parametrize(
    "gpu", [{}, {"gpu_isa": "xe2", "gpu_runtime": "sycl"}], ids=["cpu", "sycl"]
)
def test_intels_compiler_gets_every_flag_that_upstream_gives_it(dpcpp, monkeypatch, gpu):
    for name in ("CC", "CXX"):
        monkeypatch.setenv(name, dpcpp[name])
    selection = api.select(primitives="eltwise", threading="sequential", **gpu)
    assert flags_of_upstream_alone(selection, {"clang", "intel"}) == []


def test_sycl_builds_and_is_simulated(cli, dpcpp, tmp_path):
    cli(*XE2, "--gpu-runtime", "sycl", "--out", tmp_path, env=dpcpp)
    assert manifest.read(tmp_path).extra["notes"] == []
    report = cli("verify", tmp_path, env=dpcpp).stdout
    assert "GPU SYCL" in report
    assert re.search(r"ok +bmg matmul +created, as by the untrimmed library +\[jit:", report)


def test_a_sycl_export_links_into_a_sycl_program(cli, tree, dpcpp, tmp_path):
    selection = "--primitives", "eltwise", "--workload", "inference", "--cpu-isa", "none"
    on_gpu = "--gpu-isa", "xe2", "--gpu-runtime", "sycl"
    cli("export", *selection, *on_gpu, "--out", export := tmp_path / "export", env=dpcpp)
    embedding = f"{SUBDIRECTORY}\nadd_compile_options(-fsycl)"
    (tmp_path / "CMakeLists.txt").write_text(PARENT.format(embedding=embedding))
    examples = tree.root / "examples"
    values = f"-DONEDNN={export}", f"-DEXAMPLES={examples}", "-DCMAKE_BUILD_TYPE=Release"
    program = f"-DPROGRAMS={examples}/sycl_interop_usm.cpp"
    for words in (("-Bb", "-GNinja", *values, program), ("--build", "b", "-j2")):
        subprocess.run(["cmake", *words], cwd=tmp_path, env=dpcpp, check=True)
    assert (tmp_path / "b/sycl_interop_usm").is_file()
    report = cli("verify", tmp_path / "b/onednn/src/libdnnl.so.3", env=dpcpp).stdout
    assert re.search(r"ok +bmg eltwise +created", report)


def test_gxx_links_a_sycl_export_that_names_it_as_the_host_compiler(cli, dpcpp, tmp_path):
    selection = "--primitives", "eltwise", "--workload", "inference", "--cpu-isa", "none"
    on_gpu = "--gpu-isa", "xe2", "--gpu-runtime", "sycl"
    cli("export", *selection, *on_gpu, "--out", tmp_path / "export", env=dpcpp)
    values = "-DCMAKE_BUILD_TYPE=Release", "-DDNNL_LIBRARY_TYPE=STATIC"
    host = "-DDNNL_DPCPP_HOST_COMPILER=g++"
    for words in (("-Sexport", "-Bb", "-GNinja", *values, host), ("--build", "b")):
        subprocess.run(["cmake", *words], cwd=tmp_path, env=dpcpp, check=True)
    runtime = Path(dpcpp["CXX"]).parents[1] / "lib"
    linking = "b/src/libdnnl.a", "-Wl,--gc-sections", f"-Wl,-rpath,{runtime}", "-lOpenCL"
    (tmp_path / "main.cpp").write_text(
        '#include "dnnl.h"\nint main() { return dnnl_engine_get_count(dnnl_cpu); }'
    )
    every = "-Wl,-u,dnnl_engine_create,-u,dnnl_primitive_create"
    command = ["g++", "main.cpp", "-Iexport/include", every, *linking, runtime / "libsycl.so"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "a.out"]).returncode == 0
