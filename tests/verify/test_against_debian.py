"""Every CPU preset, ISA step and trim beside Debian's whole library, on over 100,000 problems."""

import subprocess

import pytest

import debian_onednn
from onednn_config.verify.against import judge
from onednn_config.verify.against.comparer import compare
from places import ROOT
from selections import CPU_PRESETS, STEPS

pytestmark = [pytest.mark.compiles, pytest.mark.long]

LOGS = (
    *("resnet50", "encoder", "int8", "lstm", "upsampler", "upsampler-profile"),
    *("debian-torch-resnet18", "debian-ort-resnet18", "binary-scales"),
)


@pytest.fixture
def compared(request):
    """Gives the verdicts' counts. Each test has its name for a seed, and so its own problems."""

    def run(folder, count, *logs):
        seed = sum(at * ord(letter) for at, letter in enumerate(request.node.name))
        found = compare(folder, debian_onednn.library(), logs, count=count, seed=seed)
        print(found.text())
        assert found.ok
        return found.totals

    return run


def assert_is_as_the_whole(totals):
    assert totals[judge.EQUAL] > totals.total() / 2


@pytest.mark.parametrize("name", CPU_PRESETS)
def test_presets(built, compared, name):
    subprocess.run([ROOT / "scripts/setup", "--dev", "libtbb-dev"], check=True)
    assert_is_as_the_whole(compared(built("--preset", name), 600))


@pytest.mark.parametrize(
    "step",
    [
        *(("--cpu-isa", each) for each in STEPS[:-1]),
        *(("--min-cpu-isa", each) for each in STEPS[1:]),
    ],
    ids="=".join,
)
def test_isa_steps(built, compared, step):
    """The last ceiling and the first floor are the preset's own."""
    assert_is_as_the_whole(
        compared(built("--preset", "inference", "--without", "graph", *step), 900)
    )


@pytest.mark.parametrize("name", LOGS)
def test_trims(cli, shared, trim_of, compared, name):
    folder = trim_of(log := shared / f"logs/{name}.log")
    assert "replay passed" in cli("verify", folder, "--replay", log).stdout
    assert compared(folder, 0, log).keys() <= {judge.EQUAL, judge.NOT_COMPARED}
    compared(folder, 320, log)
