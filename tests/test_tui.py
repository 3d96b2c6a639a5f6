"""The menu, driven through Textual's Pilot."""

import asyncio
import random
import time
from contextlib import asynccontextmanager
from dataclasses import replace
from types import SimpleNamespace

import pytest
from textual import events

from onednn_config import paths, presets
from onednn_config.editing import Editor
from onednn_config.editing.documents import open_document
from onednn_config.editing.verdict import Verdict
from onednn_config.errors import CancelledError, Error, FailedError, InputError
from onednn_config.model import Progress
from onednn_config.resolve import resolve
from onednn_config.tui.app import MenuApp
from onednn_config.tui.background import in_child
from onednn_config.tui.services import Services

SMALL, LARGE = (80, 24), (200, 50)


async def count_primitives(resolution, given):
    return Verdict("passed", f"checked {len(resolution.primitives)} primitives")


async def never_fetch(release, given):
    raise InputError("tests download nothing")


def never_build(selection, options, report, cancel):
    raise FailedError("tests compile nothing")


QUICK = Services(
    check=count_primitives, fetch=never_fetch, estimate=lambda _: None, build=never_build
)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NO_COLOR", raising=False)


class User:
    """Presses keys and reads the screen."""

    def __init__(self, pilot):
        self.pilot, self.app, self.editor = pilot, pilot.app, pilot.app.editor
        self.press = pilot.press

    @property
    def lines(self):
        return self.app.screen._compositor.render_strips()

    @property
    def screen(self):
        return "\n".join(line.text for line in self.lines)

    async def type(self, text):
        """Paste a line into a dialog, which is much quicker than pressing each key."""
        self.app.focused.value = text
        await self.pilot.pause()
        await self.press("enter")

    async def go_to(self, name):
        await self.press("/")
        await self.type(name)

    async def until(self, condition, seconds=30):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, self.screen
            await asyncio.sleep(0.05)

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.screen for text in texts))


@asynccontextmanager
async def menu(preset="inference-matmul", size=SMALL, **services):
    app = MenuApp(Editor(open_document(preset)), replace(QUICK, **services))
    async with app.run_test(size=size) as pilot:
        yield User(pilot)


async def test_choosing_deconvolution_shows_what_comes_with_it():
    async with menu() as user:
        await user.sees("$ onednn-config build --preset inference-matmul", "checked 2 primitives")
        await user.press("/", *"deconv", "enter", "space")
        await user.sees(
            "[*] deconvolution",
            "-*- convolution",
            "[+] inner_product",
            "Forced: backward data, convolution",
            "» BUILD_DECONVOLUTION",
            "REG_DECONV_P keeps",
            "Needs convolution",
            "(modified)",
            "checked 5 primitives",
        )
        await user.press("k", "n")
        await user.sees("convolution is forced by deconvolution")
        await user.press("u")
        await user.sees("[ ] convolution", "Undid deconvolution on")
        await user.press("ctrl+r")
        await user.sees("-*- convolution")


async def test_a_missing_choice_offers_to_switch_release(tmp_path):
    async with menu() as user:
        await user.go_to("xe3p")
        await user.sees("Xe3P   arrives in 3.12", "Lunar Lake, Battlemage")
        await user.press("space")
        await user.sees("Switch to oneDNN 3.13.4")
        await user.press("n")
        assert not user.editor.is_modified
        await user.press("y", "y")
        await user.sees("[*] Xe3P", "oneDNN 3.13.4", "dropped in 3.9")
        await user.press("q", "n")
        await user.until(lambda: user.app.return_code == 0)
    assert not list(tmp_path.iterdir())


async def test_the_mouse_and_the_palette():
    async with menu(size=LARGE) as user:
        await user.sees("checked 2")
        down, line = next((y, s.text) for y, s in enumerate(user.lines) if "[ ] Xe2" in s.text)
        await user.pilot.click(offset=(line.index("Xe2") + 1, down))
        await user.sees("REG_XE2_ISA")
        assert not user.editor.is_modified
        await user.pilot.click(offset=(line.index("[ ] Xe2") + 1, down))
        await user.sees("[*] Xe2", "[*] GPU")
        await user.press("ctrl+p", *"undo")
        await user.until(lambda: "Take back" in user.screen and "Find a row" not in user.screen)
        await user.press("enter")
        await user.sees("Undid Xe2 on")


async def test_the_cursor_stays_in_sight_through_resizes():
    async with menu() as user:
        await user.press("end")
        for size in (LARGE, (160, 30), (20, 6), SMALL):
            await user.pilot.resize_terminal(*size)
            if size[0] >= SMALL[0]:
                await user.sees("▸ ( ) reference", "Defines", "pcpp", "q quit")
        await user.press("right")
        await user.sees("▸ (*) inference")


async def test_no_color_uses_none_and_still_shows_the_cursor(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with menu() as user:
        await user.sees("▸ (*) inference")
        segments = [segment for line in user.lines for segment in line if segment.style]
        colours = {colour for s in segments for colour in (s.style.color, s.style.bgcolor)}
        assert all(colour is None or colour.is_default for colour in colours)
        assert "inference" in "".join(s.text for s in segments if s.style.reverse)


async def test_a_presets_text_is_never_markup(tmp_path):
    (tmp_path / "[b]x.toml").write_text(
        'description = "[/] [red]hi \\u001b[2J"\n[options]\nX = "[/b][@click=quit]"\n'
        '[implementations]\nmatmul = ["[/i]"]\n'
    )
    async with menu(size=LARGE) as user:
        await user.press("o")
        await user.type("[b]x.toml")
        await user.sees("[b]x.toml  [/] [red]hi", "1 option, 1 trim")
        await user.press("end")
        await user.sees("= [/b]", "only [/i]")
        await user.go_to("ONEDNN_X")
        for key, text in (("i", "[/b][@click=quit]"), ("d", "[red]hi"), ("s", "[red]hi")):
            await user.press(key)
            await user.sees(text, "Esc closes")
            assert "\x1b" not in user.screen
            await user.press("escape")


async def test_saving_keeps_comments_order_and_options(tmp_path):
    file = tmp_path / "mine.toml"
    file.write_text(
        '# ours\nprimitives = ["matmul"]\nworkload = "inference"  # why\n'
        "[options]\nONEDNN_VERBOSE = false\n"
    )
    async with menu("mine.toml") as user:
        await user.go_to("softmax")
        await user.press("y", "s", "enter")
        await user.sees("Saved mine.toml")
        await user.press("q")
        assert user.app.return_code == 0
    text = file.read_text()
    assert text.index("# ours") < text.index("softmax") < text.index("# why")
    assert presets.load(file).options == (("ONEDNN_VERBOSE", "OFF"),)


async def test_quitting_asks_and_a_failed_save_loses_nothing(tmp_path):
    (tmp_path / "taken.toml").write_text('workload = "training"\n')
    async with menu() as user:
        await user.press("j", "space", "q")
        await user.sees("Save it before quitting?")
        await user.press("escape", "ctrl+q", "y")
        await user.sees("Save as a preset")
        await user.type("absent/mine.toml")
        await user.sees("cannot write absent/mine.toml")
        await user.type("taken.toml")
        await user.sees("taken.toml exists")
        await user.press("n")
        assert user.app.return_code is None
        await user.type("mine")
        await user.until(lambda: user.app.return_code == 0)
    assert presets.load(tmp_path / "mine.toml") == user.editor.selection
    assert (tmp_path / "taken.toml").read_text() == 'workload = "training"\n'


async def test_opening_a_log_after_a_broken_preset(tmp_path):
    (tmp_path / "broken.toml").write_text("primitives = [")
    (tmp_path / "run.log").write_text(
        "onednn_verbose,v1,primitive,exec,cpu,softmax,jit:avx2,forward_inference,"
        "src:f32::blocked:ab::f0 dst:f32::blocked:ab::f0,,alg:softmax_accurate axis:1,2x8,0.01\n"
    )
    async with menu() as user:
        await user.press("o")
        await user.type("broken.toml")
        await user.sees("broken TOML")
        await user.press("ctrl+t")
        await user.type("run.log")
        await user.until(lambda: user.editor.document.name == "run")
        assert "softmax" in user.editor.resolution.primitives
        assert user.editor.selection.implementations == (("softmax", ("jit:avx2",)),)


async def test_a_log_of_an_unknown_gpu_asks_for_its_isa(tmp_path):
    (tmp_path / "gpu.log").write_text(
        "onednn_verbose,v1,info,gpu,engine,0,name:Unheard Of,driver_version:1.0\n"
        "onednn_verbose,v1,primitive,exec,gpu,softmax,ocl:simple:any,forward_inference,"
        "src:f32::blocked:ab::f0 dst:f32::blocked:ab::f0,,alg:softmax_accurate axis:1,2x8,0.01\n"
    )
    async with menu() as user:
        await user.press("o")
        await user.type("gpu.log")
        await user.sees("Unheard Of", "the GPU's ISA, such as xe2")
        await user.type("xehpg")
        await user.until(lambda: user.editor.resolution.gpu_isa == ("xehpg",))


async def test_estimates_show_only_where_they_are_known():
    def estimate(resolution):
        size = len(resolution.primitives) * 10**6
        return (
            None
            if resolution.has_gpu
            else SimpleNamespace(size_bytes=size, cpu_seconds=1, at_most=False)
        )

    async with menu(size=LARGE, estimate=estimate) as user:
        await user.sees("~2.0 MB", "+3.0 MB")
        assert "+3.0 MB" in next(s.text for s in user.lines if "[ ] deconvolution" in s.text)
        await user.go_to("xe2")
        await user.press("space")
        await user.until(lambda: " MB" not in user.screen)


async def test_with_no_source_it_offers_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setenv(paths.CACHE_VARIABLE, str(tmp_path / "cache"))
    fetched = []

    async def check(resolution, given):
        return await (count_primitives if fetched else Services().check)(resolution, given)

    async def fetch(release, given):
        fetched.append(release)

    async with menu(check=check, fetch=fetch) as user:
        await user.sees("no oneDNN 3.7.2 source yet: press g to get it")
        await user.press("g")
        await user.sees("✓ pcpp checked 2")
    assert fetched == ["3.7.2"]


async def test_the_verdict_comes_from_the_real_check(tree):
    async with menu(check=Services().check) as user:
        await user.sees("✓ pcpp")
        await user.press("d")
        await user.sees("Command line")
        assert "matmul" in user.app.main.dashboard.verdict.details


async def test_a_child_gives_its_error_and_ends_when_cancelled():
    import psutil

    with pytest.raises(Error, match="unknown preset"):
        await in_child(presets.load, "nope")
    others = set(psutil.Process().children())
    sleeper = asyncio.create_task(in_child(time.sleep, 600))
    while not (started := set(psutil.Process().children()) - others):
        await asyncio.sleep(0.01)
    sleeper.cancel()
    await asyncio.wait([sleeper])
    assert not psutil.wait_procs(started, timeout=10)[1]


def builder(ending):
    """Reports half-way, then waits for `build.go` or a cancel."""

    def build(selection, options, report, cancel):
        build.asked = selection, options
        report(Progress("compiling", 0.5, 180))
        report(Progress("compiling", line="more than a screenful\n" * 100))
        report(Progress("compiling", line="[1/2] [bold]matmul.cpp"))
        while not build.go:
            if cancel.wait(0.01):
                build.was_cancelled = True
                raise CancelledError("cancelled")
        if isinstance(ending, Exception):
            raise ending
        return ending

    build.go = build.was_cancelled = False
    return build


async def test_a_build_shows_progress_then_its_result():
    build = builder(
        SimpleNamespace(
            path="dist/x",
            library="dist/x/lib/libdnnl.so.3",
            size_bytes=12_340_000,
            seconds=200,
            log="build.log",
            verification="2 primitives run",
            needs="needs glibc 2.34",
        )
    )
    async with menu(build=build) as user:
        await user.press("b")
        await user.sees("compiling", "50%", "about 3 min left", "[1/2] [bold]matmul.cpp")
        build.go = True
        await user.sees("12.3 MB", "2 primitives run", "glibc 2.34", "dist/x/lib/libdnnl.so.3")
        await user.press("enter")
        await user.sees("Built 12.3 MB", "Choices")
    assert build.asked[0] == user.editor.selection
    assert build.asked[1].name == "inference-matmul"


async def test_an_export_says_where_it_went(tree, tmp_path):
    async with menu(size=LARGE) as user:
        await user.press("e")
        await user.until(lambda: "Enter closes" in user.screen, seconds=300)
        assert "✓ Exported" in user.screen, user.screen
    saved = presets.load(tmp_path / "dist/inference-matmul-source/preset.toml")
    assert saved.primitives == user.editor.selection.primitives


async def test_a_build_fails_is_cancelled_and_ends_with_the_app():
    build = builder(FailedError("the link failed", "Read the log."))
    async with menu(build=build) as user:
        await user.press("b", "escape")
        await user.sees("The build was cancelled")
        assert build.was_cancelled
        build.go = True
        await user.press("enter", "b")
        await user.sees("the link failed", "Read the log.")
        build.go = build.was_cancelled = False
        await user.press("escape", "b")
        await user.sees("50%")
    assert build.was_cancelled


@pytest.mark.compiles
async def test_a_real_build(built, tmp_path):
    from onednn_config.verify import verify

    built("--preset", "inference-matmul")  # Warms the object cache, which this build then uses.
    async with menu(size=LARGE, build=Services().build) as user:
        await user.press("b")
        await user.until(lambda: "Enter closes" in user.screen, seconds=3600)
        assert "✓ Built" in user.screen, user.screen
        folder = tmp_path / "dist/inference-matmul"
        size = (folder / "lib/libdnnl.so.3").stat().st_size
        assert f"{size / 1e6:.1f} MB" in user.screen
    assert verify(folder).ok


KEYS = [
    *["space", "y", "n", "j"] * 6,
    *["pagedown", "right", "escape", "enter"] * 3,
    *["k", "left", "home", "end", "u", "ctrl+r", "/", "?", "i", "d", "o", "s", "c", "g"],
]


@pytest.mark.parametrize("seed", range(2))
async def test_any_keys_leave_a_state_that_saves_and_reloads(seed, tmp_path):
    chance = random.Random(seed)
    async with menu(
        chance.choice(sorted(presets.shipped())), chance.choice([SMALL, LARGE])
    ) as user:
        for key in chance.choices(KEYS, k=40):
            await user.press(key)
        while user.app.screen is not user.app.main:
            await user.press("escape")
        await user.press("s")
        await user.type("after.toml")
        await user.sees("Saved after.toml")
    assert resolve(presets.load(tmp_path / "after.toml")) == user.editor.resolution


def test_without_a_terminal_menu_says_so(cli):
    assert "needs a terminal" in cli("menu", code=2, input="").stderr


TINY = (60, 15)
LONG_PATH = "/no/such/folder" * 9 + "/the-end.log"


@pytest.mark.parametrize("size", [SMALL, TINY])
async def test_long_text_stays_in_sight(size):
    async with menu(size=size) as user:
        await user.sees("forward passes only", "? help", "q quit")
        for key, answer in (("/", "nothing matches"), ("o", "Check the path"), ("s", "write to.")):
            await user.press(key)
            user.app.post_message(events.Paste(LONG_PATH))
            await user.sees("/the-end.log")
            await user.press("enter")
            await user.sees(answer)
            await user.press("escape")


async def test_a_long_name_does_not_hide_that_it_is_modified(tmp_path):
    preset = tmp_path / f"{'long-' * 30}.toml"
    preset.write_text('workload = "training"\n')
    async with menu(str(preset), size=TINY) as user:
        await user.press("space")
        await user.sees(".toml (modified)")


async def test_releases_say_what_they_change_on_a_large_screen():
    async with menu(size=LARGE) as user:
        await user.sees("the default; adds Xe3", "drops Gen9, Gen11", "the newest")
        await user.sees("Workload", "[ ] blas", "3.13.4", "windows-x86_64", "Exported symbols")
        await user.go_to("sdpa")
        await user.sees("backward on a GPU")
