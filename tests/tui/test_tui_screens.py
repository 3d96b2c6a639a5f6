"""Every screen of the menu as text, at 80 by 24 and at 160 by 50.

After a change to what the menu shows, run `pytest tests/tui/test_tui_screens.py --snapshot-update`,
and read the difference in tests/tui/__snapshots__.
"""

import platform
from itertools import groupby
from pathlib import Path
from types import SimpleNamespace

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from fake_source import fake_source
from menu_user import LARGE, SMALL, builder, menu
from onednn_config.size.estimates import Estimate
from onednn_config.tui.editing.submenus import SUBMENUS
from onednn_config.tui.editing.verdict import Verdict
from onednn_config.tui.screens import build_screen
from onednn_config.tui.widgets import dashboard
from onednn_config.upstream import catalog
from onednn_config.util import process
from onednn_config.util.errors import FailedError, InputError


class Screens(SingleFileSnapshotExtension):
    file_extension = "txt"
    _write_mode = WriteMode.TEXT


@pytest.fixture(autouse=True)
def on_any_machine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setattr(process, "cores", lambda: 4)
    monkeypatch.setattr(platform, "system", lambda: "Linux")
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    monkeypatch.setattr(build_screen, "time", SimpleNamespace(monotonic=lambda: 0))
    monkeypatch.setattr(build_screen, "_SECONDS_BETWEEN_POLLS", 0.01)
    monkeypatch.setattr(dashboard, "_SECONDS_BEFORE_CHECK", 0)


def estimate(resolution):
    """Round figures, so that measuring the sizes again changes no snapshot."""
    stand_in = catalog.DEFAULT_RELEASE * (resolution.onednn != catalog.DEFAULT_RELEASE)
    size = len(resolution.primitives) + 2 * len(resolution.gpu_isa)
    return Estimate(size * 10**6, size * 60, stand_in=stand_in)


async def check(resolution, given):
    if resolution.onednn != catalog.DEFAULT_RELEASE:
        return Verdict("no source", f"oneDNN {resolution.onednn}'s source is not here yet")
    return Verdict("passed", "oneDNN 3.7.2 agrees with the selection", "(the check's report)")


async def fetch(release, given):
    raise InputError(f"cannot download oneDNN {release}:\n  upstream: no network", "--source DIR")


BUILT = SimpleNamespace(
    path="dist/inference-matmul",
    library="dist/inference-matmul/lib/libdnnl.so.3",
    size_bytes=2_000_000,
    seconds=200,
    log="build.log",
    verification="2 primitives run",
    needs="needs glibc 2.34",
)
MATMUL = "inference-matmul"

SCENES = {
    "start": (None, ""),
    **{each.name: (None, "j " * place + "enter") for place, each in enumerate(SUBMENUS)},
    "chosen": (MATMUL, "/sdpa space /xe2 space j j space escape"),
    "primitives-forced": (MATMUL, "/deconv space"),
    "primitives-end": (None, "j enter end"),
    "gpu-xe3p": ("inference-xe2", "/xe3p space"),
    "cpu-aarch64": ("inference-aarch64", "/asimd"),
    "advanced-options": ("openvino-cpu", "/concurrent"),
    "why-sdpa": (None, "/sdpa w"),
    "why-convolution": (MATMUL, "/sdpa space /xe2 space /conv w"),
    "ask-choose": (MATMUL, "/deconv space k space"),
    "ask-turn-off": (None, "/conv space"),
    "ask-release": ("inference-xe3p", "/gen9 space"),
    "ask-quit": (MATMUL, "/lrn space q"),
    "defines": (MATMUL, "d"),
    "help": (None, "?"),
    "search": (None, "/ s v e"),
    "open": (None, "o"),
    "save": (MATMUL, "s"),
    "source": (None, "/source enter"),
    "source-failed": ("inference-xe3p", "g"),
    "jobs": (None, "/jobs enter"),
    "building": (MATMUL, "b"),
    "built": (MATMUL, "b"),
    "build-failed": (MATMUL, "b"),
}
"""The preset to start from, and the keys. `/name` searches for a row and goes to it."""


def picture(user):
    """The screen, or a dialog's frame alone. A run of equal lines is written once."""
    lines, place = user.lines, "the whole screen"
    if frames := user.app.screen.query(".frame"):
        x, y, width, height = frames.first().region
        lines = [line.crop(x, x + width) for line in lines[y : y + height]]
        place = f"a dialog at column {x}, line {y}"
    shown = [f"({place})"]
    for text, run in groupby(line.text.rstrip() for line in lines):
        count = len(list(run))
        shown += [text] * count if count < 3 else [text, f"({count - 1} more like that)"]
    return "\n".join(shown) + "\n"


async def looks_at(scene, look):
    """What `look` makes of the scene, by the screen's size."""
    preset, keys = SCENES[scene]
    fake_source(Path("oneDNN"), "3.13.1")
    build = builder(BUILT if scene == "built" else FailedError("the link failed", "Read the log."))
    build.go = scene != "building"
    services = {"estimate": estimate, "check": check, "fetch": fetch, "build": build}
    seen = {}
    async with menu(preset, SMALL, **services) as user:
        await user.settle()
        for key in keys.split():
            if key[0] == "/" and key[1:]:
                await user.go_to(key[1:])
                await user.at_rest(picture)
            else:
                await user.press(key)
        if keys == "b":
            await user.sees("matmul.cpp", "Enter closes" if build.go else "50%")
        for size in (SMALL, LARGE):
            await user.pilot.resize_terminal(*size)
            await user.settle()
            seen[f"{size[0]}x{size[1]}"] = await user.at_rest(look)
    return seen


@pytest.mark.parametrize("scene", SCENES)
async def test_screen(snapshot, scene):
    for size, seen in (await looks_at(scene, picture)).items():
        assert seen == snapshot(name=size, extension_class=Screens)
