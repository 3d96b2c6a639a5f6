"""A library on a simulated CPU picks what it would on the real one."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

import debian_onednn
from library_folders import promise
from onednn_config import api
from onednn_config.selection.importers.verbose import problems
from onednn_config.verify.against import probe
from onednn_config.verify.against.places import Place
from onednn_config.verify.loader import identity
from onednn_config.verify.loader.emulation import Machine
from onednn_config.verify.loader.headers import Headers
from onednn_config.verify.loader.loadable import stock
from onednn_config.verify.simulation import cpus, trapped_copy
from replay_lines import line, md, seeded

BF16 = [md("src", "ab", "bf16"), md("wei", "any", "bf16"), md("dst", "ab", "bf16")]


@pytest.fixture(scope="module")
def whole():
    return stock(debian_onednn.library())


@pytest.fixture(scope="module")
def trapped(whole):
    with trapped_copy.of(whole) as files:
        yield files


@pytest.mark.parametrize("cpu", cpus.CPUS, ids=lambda cpu: cpu.name)
def test_onednn_takes_each_for_what_it_is(trapped, cpu, monkeypatch):
    monkeypatch.setenv(cpus.LIMIT, "SSE41")
    headers = Headers(Path(trapped["include"]))
    older = {"avx10.2": "avx512-fp16", "amx-2": "amx-fp16"}  # The default release lacks AVX10.2.
    seen = identity.ask(trapped | cpu.machine.job, dict(cpu.machine.variables))
    assert seen.isa == cpus.named(older.get(cpu.name, cpu.name)).number_in(headers)


def test_exactly_the_instructions_that_objdump_finds_are_replaced(tmp_path):
    code = """
    unsigned ask(unsigned a) { __asm__("cpuid" : "+a"(a) : : "rbx", "rcx", "rdx"); return a; }
    unsigned state(void) { unsigned a; __asm__("xgetbv" : "=a"(a) : "c"(0) : "rdx"); return a; }
    unsigned decoy(void) { return 0xa20f; }
    unsigned other_decoy(void) { return 0xd0010f; }
    """
    command = ["cc", "-O1", "-s", "-shared", "-x", "c", "-", "-o", library := tmp_path / "lib.so"]
    subprocess.run(command, input=code, text=True, check=True)
    listing = subprocess.check_output(["objdump", "-d", library], text=True)
    found = re.findall(r"^ *(\w+):\s+((?:\w\w )+)\s*(?:cpuid|xgetbv)", listing, re.M)
    wanted = {int(at, 16) + n for at, words in found for n in range(len(words.split()))}
    with trapped_copy.of({"library": str(library)}) as files:
        pairs = zip(library.read_bytes(), Path(files["library"]).read_bytes(), strict=True)
    assert {at for at, (before, after) in enumerate(pairs) if before != after} == wanted
    assert len(wanted) == 5


@pytest.mark.parametrize("name", ["sse41", "avx2"])
def test_it_picks_as_the_real_cpu_does_under_a_limit(whole, trapped, tmp_path, name):
    kinds = "convolution", "matmul", "pooling", "softmax", "reorder"
    (log := tmp_path / "run.log").write_text("".join(seeded(5, 40, *kinds, dtypes=("s8", "u8"))))
    limited = Machine(variables=((cpus.LIMIT, name),))

    def picks(files, machine):
        place = Place(name, files, files, 1, probe.PICK, machine=machine)
        return [ours.implementation for ours, _ in place.answers(problems(log))]

    real = picks(whole, limited)
    assert picks(trapped, cpus.named(name).machine) == real
    assert sum(name in pick for pick in real) > 20


@pytest.mark.parametrize(
    ("cpu", "pick"),
    [("avx512-bf16", "brg_matmul:avx512_core_bf16"), ("AMX", "brg_matmul:avx10_1_512_amx")],
)
def test_a_replay_shows_what_that_cpu_would_get(cli, tmp_path, cpu, pick):
    (log := tmp_path / "run.log").write_text(line("matmul", BF16, "64x256:256x256"))
    report = cli("verify", debian_onednn.library(), "--replay", log, "--simulate", cpu).stdout
    assert f"1 x matmul  [{pick}]" in report
    assert report.endswith(f"the CPU is a simulated {cpu.lower()}, which computes nothing\n")


def test_what_cannot_be_simulated_is_refused(cli, tmp_path):
    (log := tmp_path / "run.log").write_text(line("matmul", BF16, "4x8:8x16"))

    def refusal(library, cpu, *more):
        return cli("verify", library, "--simulate", cpu, *more, code=2).stderr

    whole = debian_onednn.library()
    assert "Add --replay" in refusal(promise(tmp_path / "built"), "amx")
    assert "does not know avx10.2" in refusal(whole, "avx10.2", "--replay", log)
    assert "Did you mean 'avx512'" in refusal(whole, "avx521", "--replay", log)
    shutil.copytree(stock(whole)["include"] + "/oneapi", tmp_path / "include/oneapi")
    (tmp_path / "lib").mkdir()
    with whole.open("rb") as real:
        (cut := tmp_path / "lib/libdnnl.so").write_bytes(real.read(whole.stat().st_size // 2))
    assert "is not a whole" in refusal(cut, "amx", "--replay", log)


@pytest.mark.parametrize(
    ("settings", "names"),
    [
        ({"cpu_isa": "sse41"}, "sse41"),
        ({"min_cpu_isa": "avx2", "cpu_isa": "avx2"}, "avx2 avx2-vnni avx2-vnni-2"),
        ({"min_cpu_isa": "amx"}, "amx amx-fp16 amx-2"),
    ],
)
def test_the_cpus_that_a_selection_serves(settings, names):
    assert [
        cpu.name for cpu in cpus.served_by(api.resolve(api.select(**settings)))
    ] == names.split()
