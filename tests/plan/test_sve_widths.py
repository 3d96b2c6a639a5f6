"""On AArch64, a kernel for narrow SVE vectors must never run on a CPU with wider ones."""

import os
import re
import subprocess

import pytest

from onednn_config import api
from onednn_config.check import Entry
from onednn_config.machine.target import LINUX_AARCH64
from onednn_config.plan import rewrites
from onednn_config.plan.trim import families, ladder, trim
from onednn_config.selection import manifest
from onednn_config.upstream.source import Tree
from onednn_config.verify.loader import emulation
from places import PROGRAMS
from selections import ARM_STEPS, ELTWISE, asked

PROGRAM = PROGRAMS / "guarded_eltwise.cpp"
ARM = "--target", "linux-aarch64"


def entries(*classes):
    return [Entry(cls, (), place, place) for place, cls in enumerate(classes)]


@pytest.mark.parametrize(
    ("top", "cut"),
    [("asimd", "sme sve_256 sve"), ("sve128", "sme sve_256"), ("sve512", "sme"), ("all", "")],
)
def test_the_classes_of_no_width_are_held_to_the_ceiling(top, cut):
    listed = entries(*(f"kernel_t<{isa}, f32>" for isa in ("sme", "sve_256", "sve", "asimd")))
    gone = {entry.cls for entry in ladder.above(listed, top)}
    assert gone == {f"kernel_t<{isa}, f32>" for isa in cut.split()}


def test_only_wider_kernels_that_stand_ahead_are_needed():
    ahead, same, kept, behind = listed = entries(
        "a_t<sve_512>", "b_t<sve_256>", "c_t<sve_256>", "d_t<sve_512>"
    )
    assert ladder.wider_ahead_of({kept}, listed) == {ahead}
    assert ladder.wider_ahead_of({same, ahead, behind}, listed) == set()


@pytest.mark.parametrize("name", ["jit:sve_256", "brgconv:sve_256", "jit_dw:sve_256"])
def test_a_trim_by_name_keeps_every_wider_kernel_ahead_of_a_narrow_one(tree, name):
    selection = api.select("inference-aarch64", **asked({"convolution": [name]}, ARM_STEPS))
    lists = api.check(selection).lists
    (whole,) = (each for each in lists if each.primitive == "convolution")
    kept = trim(lists, api.resolve(selection), tree)[1].entries[whole.path]
    widths = {
        entry: int(width[1])
        for entry in whole.entries
        if (width := re.fullmatch(r"sve_(\d+)", families.isa(entry) or ""))
    }
    narrow = [entry for entry in kept if widths.get(entry, 512) < 512]
    assert narrow and len(kept) < len(whole.entries)
    for entry in narrow:
        ahead = [e for e in widths if e.key == entry.key and e.start < entry.start]
        assert [e.cls for e in ahead if widths[e] > widths[entry] and e not in kept] == []


def test_a_source_that_cannot_be_given_the_ceiling_is_refused(tmp_path):
    resolution = api.resolve(api.select(target="linux-aarch64", cpu_isa="sve256"))
    with pytest.raises(api.InputError, match="vector width ceiling"):
        rewrites.apply(Tree(tmp_path, "9.0", "", "folder"), resolution)


def guarded_runs(folder, work):
    """By emulated CPU: the implementation, then any faults, then our lines on stderr."""
    program, runs = work / "guarded", {}
    flags = [f"-I{folder}/include", manifest.read(folder).library, f"-Wl,-rpath,{folder}/lib"]
    subprocess.run([LINUX_AARCH64.cross_compiler, PROGRAM, "-o", program, *flags], check=True)
    with emulation.machines(LINUX_AARCH64) as machines:
        for each in machines:
            env = os.environ | dict(each.variables) | {"OMP_NUM_THREADS": "1"}
            options = {"env": env, "capture_output": True, "text": True, "check": True}
            done = subprocess.run([*each.emulator, program], **options)
            # oneDNN's assembler complains too, of a file that QEMU lacks.
            said = re.findall("^onednn-config: .*", done.stderr, re.M)
            runs[each.isa] = [*done.stdout.splitlines(), *said]
    return runs


@pytest.mark.compiles
@pytest.mark.parametrize("top", ["sve128", pytest.param("sve256", marks=pytest.mark.long)])
def test_every_width_gets_right_numbers_and_a_wider_one_is_told(built, tmp_path, top):
    runs = guarded_runs(built(*ELTWISE, *ARM, "--cpu-isa", top), tmp_path)
    steps = LINUX_AARCH64.architecture.ladder
    for isa in steps[1 : steps.index(top) + 1]:
        assert runs[isa] == [f"jit:{isa.replace('sve', 'sve_')}"]
    assert runs["asimd"] == ["ref:any"]
    for isa in steps[steps.index(top) + 1 :]:
        implementation, said = runs[isa]
        assert implementation == "ref:any"
        assert said.endswith(f"without the ISAs above {top}. Add `--cpu-isa all`.")


@pytest.mark.compiles
def test_a_cpu_above_the_ceiling_is_not_taken_for_one_below_the_floor(cli, built):
    folder = built(*ELTWISE, *ARM, "--cpu-isa", "sve128", "--min-cpu-isa", "sve128")
    report = cli("verify", folder).stdout
    assert re.search(r"ok +a CPU below the minimum on asimd", report)
    for bits in (128, 256, 512):
        assert re.search(rf"ok +cpu eltwise on sve{bits} +right numbers", report)
    older = cli("verify", folder, env=os.environ | {"QEMU_CPU": "cortex-a72"}).stdout
    assert older.splitlines()[-1].startswith("not verified")
