"""The menu, driven through Textual's Pilot."""

import asyncio
import random
import re
import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from textual import events

from fake_source import fake_source
from menu_user import LARGE, SMALL, builder, count_primitives, menu
from onednn_config.selection import presets
from onednn_config.selection.resolver import resolve
from onednn_config.size.estimates import Estimate
from onednn_config.tui import theme
from onednn_config.tui.background import in_child
from onednn_config.tui.editing.local_source import LocalSource
from onednn_config.tui.editing.submenus import SUBMENUS
from onednn_config.tui.services import Services
from onednn_config.upstream import releases
from onednn_config.util import paths
from onednn_config.util.errors import Error, FailedError


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NO_COLOR", raising=False)


def has_red(user):
    styles = (segment.style for line in user.lines for segment in line)
    return any(style and style.color and style.color.name == theme.RED for style in styles)


async def test_attention_on_two_gpus_is_chosen_and_saved_in_forty_keys(tmp_path):
    """As a newcomer does it: no search and no short cut, and each row is found on the screen."""
    pressed = []
    async with menu(None, SMALL, estimate=Services().estimate) as user:

        async def press(key):
            pressed.append(key)
            await user.press(key)

        async def select(title):
            def line_of(pattern):
                return next(y for y, s in enumerate(user.lines) if re.search(pattern, s.text[:45]))

            while steps := line_of(rf"^│. (... )?{title} ") - line_of("▸"):
                await press("down" if steps > 0 else "up")
            await press("enter")

        for title in ("Workload", "inference", "Primitives", "every primitive", "matmul", "sdpa"):
            await select(title)
        await press("escape")
        for title in ("GPU ISAs", "Xe2", "Xe3P"):
            await select(title)
        await user.sees("The release is now 3.14.2", " MB ", "(rough, by 3.7.2)")
        await press("s")
        await press("enter")
        await user.sees("Saved custom.toml", "$ onednn-config build --preset custom.toml")
    assert len(pressed) <= 40, pressed
    saved = presets.load(tmp_path / "custom.toml")
    assert (saved.workload, saved.gpu_isa) == ("inference", ("xe2", "xe3p"))
    assert saved.primitives == ("matmul", "reorder", "sdpa")
    assert resolve(saved).onednn == "3.14.2"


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
            "--preset inference-matmul --with deconvolution",
        )
        await user.press("u")
        await user.sees("[ ] convolution", "Undid deconvolution on")
        await user.press("ctrl+r")
        await user.sees("-*- convolution")


async def test_a_forced_row_offers_a_way_on_and_is_no_error():
    async with menu() as user:
        await user.go_to("deconv")
        await user.press("space", "k", "space")
        await user.sees("Choose it too")
        assert not has_red(user)
        await user.press("y")
        assert "convolution" in user.editor.selection.primitives
        await user.press("space")
        await user.sees("Turn it off, and with it deconvolution")
        await user.press("y")
        assert not user.editor.is_modified
        await user.go_to("f32")
        await user.press("space")
        await user.sees("f32 is forced by every build")
        assert not has_red(user)


async def test_a_switch_of_release_asks_only_if_a_choice_would_be_lost(tmp_path):
    async with menu() as user:
        await user.go_to("gen9")
        await user.press("space")
        await user.go_to("xe3p")
        await user.press("space")
        await user.sees("has no Gen9", "Switch to oneDNN 3.14.2")
        await user.press("n")
        assert user.editor.resolution.gpu_isa == ("gen9",)
        await user.press("y", "y")
        await user.sees("▸ [*] Xe3P", "The release is now 3.14.2", "Not in this release:", "Gen9.")
        assert "[ ] Gen" not in user.screen
        await user.press("q", "n")
        await user.until(lambda: user.app.return_code == 0)
    assert not list(tmp_path.iterdir())


async def test_search_reaches_a_hidden_row_which_says_why_it_is_hidden():
    async with menu() as user:
        await user.go_to("sve256")
        await user.press("space")
        await user.sees("▸ ( ) SVE-256  not on x86-64", "choose another target first")
        await user.press("left", "right")
        await user.sees("AVX-512")
        assert "( ) SVE" not in user.screen


async def test_the_mouse_and_the_palette():
    async with menu(size=LARGE) as user:
        await user.sees("checked 2")
        await user.click_on("GPU ISAs")
        await user.click_on("Xe2")
        await user.sees("REG_XE2_ISA")
        assert not user.editor.is_modified
        await user.click_on("[ ] Xe2")
        await user.sees("[*] Xe2", "[*] GPU")
        await user.click_on("Xe3 ", times=2)
        await user.sees("[*] Xe3", "Xe2, Xe3")
        await user.press("ctrl+p", *"undo")
        await user.until(lambda: "Take back" in user.screen and "Find a row" not in user.screen)
        await user.press("enter")
        await user.sees("Undid Xe3 on")


async def test_a_double_click_on_a_submenu_only_opens_it():
    async with menu() as user:
        await user.click_on("Primitives", times=2)
        await user.sees("every primitive")
        assert not user.editor.is_modified


async def test_the_cursor_stays_in_sight_through_resizes():
    async with menu() as user:
        await user.press("j", "enter", "end")
        for size in (LARGE, (160, 24), (110, 30), (20, 6), SMALL):
            await user.pilot.resize_terminal(*size)
            if size[0] >= SMALL[0]:
                await user.sees("▸ [ ] shuffle", "Defines", "w why", "d defines", "q quit")
            if size[0] == LARGE[0]:
                await user.sees("Workload", "Source and jobs")
        await user.press("tab")
        await user.sees("▸ [ ] every primitive")


async def test_no_color_uses_none_and_still_shows_the_cursor(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with menu() as user:
        await user.sees("▸ Workload")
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
        await user.go_to("ONEDNN_X")
        await user.press("down")
        await user.sees("= [/b]", "only [/i]")
        await user.press("up")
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
        await user.press("enter", "j", "space", "q")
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


async def test_estimates_show_and_say_when_they_are_rough():
    def estimate(resolution):
        stand_in = "3.7.2" * (resolution.onednn != "3.7.2")
        return Estimate(len(resolution.primitives) * 10**6, 1, stand_in=stand_in)

    async with menu(size=LARGE, estimate=estimate) as user:
        await user.press("j")
        await user.sees("~2.0 MB", "+3.0 MB")
        assert "+3.0 MB" in next(s.text for s in user.lines if "[ ] deconvolution" in s.text)
        await user.go_to("xe3p")
        await user.press("space")
        await user.sees("(rough, by 3.7.2)")


async def test_with_no_source_it_offers_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setenv(paths.CACHE_VARIABLE, str(tmp_path / "cache"))
    fetched = []

    async def check(resolution, given):
        return await (count_primitives if fetched else Services().check)(resolution, given)

    async def fetch(release, given):
        fetched.append(release)

    async with menu(check=check, fetch=fetch) as user:
        await user.sees("oneDNN 3.7.2's source is not here yet: press g to get it")
        await user.press("g")
        await user.sees("✓ checked 2")
    assert fetched == ["3.7.2"]


@pytest.mark.parametrize("key", ["g", "b", "e"])
async def test_a_source_that_cannot_be_downloaded_is_asked_for(key, tmp_path, monkeypatch):
    monkeypatch.setenv(paths.CACHE_VARIABLE, str(tmp_path / "cache"))
    fake_source(tmp_path / "oneDNN", "3.13.1")
    fake_source(tmp_path / "oneDNN-old", "3.5.3")
    # The real download fails for a release that is not pinned, and touches no network.
    (tmp_path / "mine.toml").write_text('onednn = "3.13.1"\nprimitives = ["eltwise"]\n')
    async with menu("mine.toml", fetch=Services().fetch, build=Services().build) as user:
        await user.sees("# Add --source")
        await user.press(key)
        await user.sees("cannot be downloaded", "Give the top folder", "oneDNN 3.5.3")
        assert "--source DIR" not in user.screen
        await user.type("mine.toml")
        await user.sees("not a tar or zip")
        await user.type("oneDNN")
        await user.sees(
            "Source: oneDNN.", "$ onednn-config build --preset mine.toml --source oneDNN"
        )
        assert "Add --source" not in user.screen


async def test_the_source_and_the_jobs_reach_the_check_and_the_build(tmp_path, monkeypatch):
    monkeypatch.setenv(paths.CACHE_VARIABLE, str(tmp_path / "cache"))
    shutil.make_archive("old", "gztar", fake_source(tmp_path / "tree", "3.5.1"))
    build, checked = builder(FailedError("the end")), []

    async def check(resolution, given):
        checked.append((resolution.onednn, given))
        return await count_primitives(resolution, given)

    async with menu(build=build, check=check) as user:
        await user.press("end", "enter", "enter")
        await user.type("old")
        await user.sees("The release is now 3.5.1")
        await user.press("j", "enter")
        for wrong in ("0", "-1", "many", "99999", "²"):
            await user.type(wrong)
            await user.sees(f"{wrong} jobs cannot be run")
        await user.type(" 3 ")
        await user.sees("--source old.tar.gz --jobs", "Jobs    3")
        await user.settle()
        await user.press("b")
        await user.sees("50%")
    assert checked[-1] == ("3.5.1", Path("old.tar.gz"))
    assert (build.asked[1].source, build.asked[1].jobs) == (Path("old.tar.gz"), 3)


async def test_a_source_that_lacks_a_choice_is_taken_only_on_a_yes():
    fake_source(Path("old"), "3.7.1")
    async with menu() as user:
        await user.go_to("xe3p")
        await user.press("space")
        await user.go_to("source")
        await user.press("enter")
        for answer, isas in (("n", ("xe3p",)), ("y", ())):
            await user.type("old")
            await user.sees("oneDNN 3.7.1 has no Xe3P")
            await user.press(answer)
            await user.settle()
            assert user.editor.resolution.gpu_isa == isas
        await user.sees("Now off: convolution, GPU engine. Not", "in this release: Xe3P")
        await user.press("enter")
        await user.sees("in use")
        await user.press("enter")
        await user.sees("Source: old.", "--source old")


async def test_xe3p_offers_to_give_up_a_source_that_lacks_it():
    async with menu(source=LocalSource(releases.named("3.7.2"), Path("tree"))) as user:
        await user.sees("--source tree")
        await user.go_to("xe3p")
        await user.press("space")
        await user.sees("Your source is oneDNN 3.7.2")
        await user.press("y")
        await user.sees("--onednn 3.14.2")
        assert "--source" not in user.screen
        await user.press("u")
        await user.sees("--source tree")


async def test_the_verdict_comes_from_the_real_check(tree):
    async with menu(check=Services().check) as user:
        await user.sees("✓", "agrees with the selection")
        await user.press("d")
        await user.sees("Defines that are 1")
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
        await user.sees("Built 12.3 MB", "Main menu")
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
    from onednn_config.verify.verifier import verify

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
    *["pagedown", "right", "escape", "enter", "tab"] * 3,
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


def test_a_wrong_job_count_is_refused_before_the_menu_opens(cli):
    assert "0 jobs cannot be run" in cli("menu", "--jobs", "0", code=2, input="").stderr


def test_without_a_terminal_menu_says_so(cli):
    assert "needs a terminal" in cli("menu", code=2, input="").stderr


TINY = (60, 15)
LONG_PATH = "/no/such/folder" * 9 + "/the-end.log"


@pytest.mark.parametrize("size", [SMALL, TINY])
async def test_long_text_stays_in_sight(size):
    async with menu(size=size) as user:
        await user.sees("GPU ISAs", "oneDNN release", "? help", "q quit")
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
        await user.press("space", "k", "space")
        await user.sees(".toml (modified)")


async def test_a_large_screen_shows_each_submenu_beside_the_main_menu_with_no_red():
    async with menu(None, LARGE) as user:
        for submenu in SUBMENUS:
            await user.sees(*(f" {row.title} " for row in user.editor.shown(submenu)))
            assert not has_red(user) and "not on" not in user.screen
            await user.press("j")
